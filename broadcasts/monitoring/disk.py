"""Room on the disks that Telecast writes to."""

import shutil
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection, transaction

# SQLite's log grows by a few pages for each claim.
_FULL_BELOW_BYTES = 256 * 1024


def free_bytes() -> dict[Path, int]:
    """Free space by folder. PostgreSQL does not tell how much its own disk has."""
    folders = [settings.TELECAST_HOME]
    if connection.vendor == "sqlite":
        folders.append(Path(connection.settings_dict["NAME"]).parent)
    return {folder: shutil.disk_usage(folder).free for folder in folders if folder.exists()}


def where_full() -> str:
    for folder, free in free_bytes().items():
        if free < _FULL_BELOW_BYTES:
            return str(folder)
    if connection.vendor == "postgresql" and _postgresql_is_full():
        return "PostgreSQL"
    return ""


def _postgresql_is_full() -> bool:
    from psycopg.errors import DiskFull  # an install on SQLite need not load it

    # Changing a row may still fit into its page. A new table needs new room on the disk.
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("CREATE TEMPORARY TABLE probe AS SELECT generate_series(1, 2000)")
            transaction.set_rollback(True)
    except DatabaseError as error:
        return isinstance(error.__cause__, DiskFull)
    return False
