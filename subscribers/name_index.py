"""The index that finds any part of a name, on a PostgreSQL that has the `pg_trgm` extension."""

import logging

from django.db import DatabaseError, connection

from subscribers.models import Subscriber

logger = logging.getLogger(__name__)

NAME = "subscribers_by_name"


def install() -> None:
    """Tried at each `migrate`, and not once in a migration: the extension may come later."""
    if connection.vendor != "postgresql" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass(%s)", [NAME])
        if cursor.fetchone() == (True,):
            return
        try:
            cursor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            cursor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {NAME}")  # left by an interruption
            cursor.execute(
                f"CREATE INDEX CONCURRENTLY {NAME} ON {Subscriber._meta.db_table} "
                "USING gin (searched_names gin_trgm_ops)"
            )
        except DatabaseError as error:
            cause = str(error).partition("\n")[0]
            logger.warning("Search by name has no index, and will read every row: %s", cause)
