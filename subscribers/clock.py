import time
from datetime import datetime, timedelta

from django.db import connection
from django.utils import timezone

# A clock that was set back by less than this holds work up for too short a time to matter.
SLACK = timedelta(seconds=2)


def now() -> datetime:
    """The database's time, so that machines whose clocks differ agree on leases and pace."""
    if connection.vendor == "sqlite":
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        return cursor.fetchone()[0]


def is_ahead(stored: datetime) -> bool:
    """Whether something is said to have happened in the future: the clock was set back since."""
    return stored > now() + SLACK


def seconds_since(stored: datetime | None) -> float:
    """The age is without end for what never happened, and for a time that cannot be trusted."""
    if stored is None or is_ahead(stored):
        return float("inf")
    return (now() - stored).total_seconds()


class Running:
    """The database's time, asked for once and carried on by this machine's monotonic clock."""

    def __init__(self) -> None:
        self._read, self._read_at = now(), time.monotonic()

    def now(self) -> datetime:
        return self._read + timedelta(seconds=time.monotonic() - self._read_at)

    def as_monotonic(self, moment: datetime) -> float:
        return self._read_at + (moment - self._read).total_seconds()
