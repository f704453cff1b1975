"""The nightly clean-up when beat does not run, since the retention must hold without it."""

from datetime import timedelta

from django.db.models.functions import Coalesce
from django_celery_beat.models import PeriodicTask

from broadcasts.runtime import queues
from subscribers import clock

_MISSED_AFTER = timedelta(hours=26)  # a day, and the hour that clocks may go back


def wake_if_missed() -> None:
    now = clock.now()
    entries = PeriodicTask.objects.alias(last=Coalesce("last_run_at", "date_changed"))
    missed = entries.filter(task=queues.CLEAN_UP, enabled=True, last__lt=now - _MISSED_AFTER)
    if missed.exists() and missed.update(last_run_at=now):
        queues.publish(queues.CLEAN_UP)
