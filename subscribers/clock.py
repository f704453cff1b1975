import time
from datetime import datetime, timedelta

from django.db import connection
from django.utils import timezone


def now() -> datetime:
    """The database's time, so that machines whose clocks differ agree on leases and pace."""
    if connection.vendor == "sqlite":
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        return cursor.fetchone()[0]


class Running:
    """The database's time, asked for once and carried on by this machine's monotonic clock."""

    def __init__(self) -> None:
        self._read, self._read_at = now(), time.monotonic()

    def now(self) -> datetime:
        return self._read + timedelta(seconds=time.monotonic() - self._read_at)

    def as_monotonic(self, moment: datetime) -> float:
        return self._read_at + (moment - self._read).total_seconds()
