from django_celery_beat.schedulers import DatabaseScheduler


class Scheduler(DatabaseScheduler):
    def schedule_changed(self) -> bool:
        """Beat itself notices only a later change, and none after the clock was set back."""
        before = self._last_timestamp
        return super().schedule_changed() or before not in (None, self._last_timestamp)
