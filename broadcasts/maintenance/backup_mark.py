"""The mark by which a database knows that it came out of a backup, and is not yet safe.

A live database has a row in this table, and a backup leaves that row out. The table has no
migration, because the backup before an upgrade is of a database that is not yet migrated.
"""

from django.db import connection, transaction

TABLE = "telecast_live"


def install() -> None:
    if TABLE not in connection.introspection.table_names():
        with transaction.atomic():
            _execute(f"CREATE TABLE {TABLE} (id integer PRIMARY KEY)")
            clear()


def is_set() -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {TABLE}")
        return not cursor.fetchone()


def is_loaded() -> bool:
    """Whether all the copy's rows are there: pg_restore adds the primary keys after them."""
    with connection.cursor() as cursor:
        return bool(connection.introspection.get_primary_key_column(cursor, TABLE))


def lock() -> None:
    """The lock lasts until the transaction ends. On SQLite, a transaction has the only one."""
    if connection.vendor == "postgresql":
        _execute(f"LOCK TABLE {TABLE} IN EXCLUSIVE MODE")


def clear() -> None:
    _execute(f"INSERT INTO {TABLE} VALUES (1) ON CONFLICT DO NOTHING")


def _execute(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement)
