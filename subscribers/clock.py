from datetime import datetime

from django.db import connection
from django.utils import timezone


def now() -> datetime:
    """The database's time, so that machines whose clocks differ agree on leases and pace."""
    if connection.vendor == "sqlite":
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        return cursor.fetchone()[0]
