"""Telecast's own entries in beat's tables."""

from django_celery_beat.models import IntervalSchedule, PeriodicTask

from broadcasts import queues


def install() -> None:
    """Add the entries that are missing, and leave staff's edits to the others alone."""
    if not PeriodicTask.objects.filter(task=queues.SWEEP).exists():
        PeriodicTask.objects.create(
            name="Telecast: sweep",
            task=queues.SWEEP,
            interval=IntervalSchedule.objects.create(every=2, period=IntervalSchedule.SECONDS),
            expire_seconds=queues.WAKE_UP_SECONDS,
        )
