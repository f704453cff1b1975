"""Finds a pooler, such as PgBouncer, that lends one PostgreSQL session to several clients.

A worker's session has the time limit that frees a frozen worker's locks, downloads keep cursors
in theirs, and pg_dump leaves its own without a search path. None of that may pass to another.
"""

from contextlib import closing

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils.translation import gettext as _

_LOOKS = 5


def problem() -> str:
    if connection.vendor != "postgresql" or not _shares_sessions():
        return ""
    return _(
        "A pooler shares the database's sessions among Telecast's processes, which is not safe. "
        "Set PgBouncer's pool_mode to session for this database, or give PostgreSQL's own "
        "address in DATABASE_URL."
    )


def _shares_sessions() -> bool:
    # A pooler greets its clients with a process id of its own making.
    if _session(connection) == connection.connection.info.backend_pid:
        return False
    with closing(connection.copy()) as other:
        seen = {(_session(connection), _session(other)) for _look in range(_LOOKS)}
    return len(seen) > 1 or any(first == second for first, second in seen)


def _session(client: BaseDatabaseWrapper) -> int:
    with client.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return cursor.fetchone()[0]
