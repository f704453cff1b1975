"""Telecast's own entries in beat's tables."""

from django.conf import settings
from django_celery_beat.models import CrontabSchedule, IntervalSchedule, PeriodicTask

from broadcasts.runtime import queues


def install() -> None:
    """Add the entries that are missing, and leave staff's edits to the others alone."""
    if not PeriodicTask.objects.filter(task=queues.SWEEP).exists():
        PeriodicTask.objects.create(
            name="Telecast: sweep",
            task=queues.SWEEP,
            interval=IntervalSchedule.objects.create(every=2, period=IntervalSchedule.SECONDS),
            expire_seconds=queues.WAKE_UP_SECONDS,
        )
    if not PeriodicTask.objects.filter(task=queues.CLEAN_UP).exists():
        # As a range, the hour escapes a filter in beat that can make it fire twice in a day.
        nightly = CrontabSchedule.objects.create(
            minute="0", hour="3-3", timezone=settings.TIME_ZONE
        )
        PeriodicTask.objects.create(
            name="Telecast: clean-up", task=queues.CLEAN_UP, crontab=nightly
        )
