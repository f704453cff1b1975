"""A new database comes straight from the models, and must be the one that the migrations make."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from broadcasts.runtime import migrating
from tests.harness import dumps

_POSTGRESQL = """
    SELECT table_name, concat_ws(' ', column_name, udt_name, character_maximum_length,
        numeric_precision, numeric_scale, is_nullable, column_default, is_identity,
        collation_name, generation_expression)
    FROM information_schema.columns WHERE table_schema = 'public'
        -- Django's own migrations give the ids of its three link tables more bits than its models.
        AND NOT (column_name = 'id' AND table_name ~ '^auth_(user|group)_')
    UNION ALL SELECT tablename, indexdef FROM pg_indexes WHERE schemaname = 'public'
    UNION ALL SELECT conrelid::regclass::text, conname || ' ' || pg_get_constraintdef(oid)
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace
    UNION ALL SELECT tgname, pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
"""


def definitions(cursor):
    """Each column, key, index and trigger, in no order."""
    if connection.vendor == "postgresql":
        return set(cursor.execute(_POSTGRESQL).fetchall())
    found = set()
    for kind, name, sql in cursor.execute("SELECT type, name, sql FROM sqlite_master").fetchall():
        if kind == "table":
            found |= {(name, part.strip()) for part in sql.partition("(")[2][:-1].split(",")}
        elif sql:
            found.add((name, sql))
    return found


def contents():
    with connection.cursor() as cursor:
        sizes = {
            (table, cursor.execute(f"SELECT count(*) FROM {table}").fetchone())
            for table in connection.introspection.table_names()
        }
        return definitions(cursor) | sizes | set(MigrationRecorder(connection).applied_migrations())


def test_it_equals_one_that_took_every_migration(throwaway_db, install):
    dumps.drop_everything(install)
    call_command("migrate", "contenttypes", verbosity=0)
    assert migrating.is_behind() and len(migrating.pending()) > 80
    call_command("migrate", verbosity=0)
    migrated = contents()

    dumps.drop_everything(install)
    call_command("migrate", verbosity=0)

    assert sorted(map(str, contents() ^ migrated)) == []
    assert not migrating.is_behind() and not migrating.pending()


def test_an_interruption_leaves_it_empty(throwaway_db, install):
    def watch(execute, sql, *rest):
        if sql.startswith('CREATE INDEX "by_rank"'):  # after the tables and the records
            raise KeyboardInterrupt
        return execute(sql, *rest)

    def migrate_apart():
        with closing(connection), pytest.raises(SystemExit), connection.execute_wrapper(watch):
            call_command("migrate", verbosity=0)

    tables = connection.introspection.table_names()
    dumps.drop_everything(install)
    with ThreadPoolExecutor() as thread:  # whose connection is left unusable
        thread.submit(migrate_apart).result()
    assert connection.introspection.table_names() == ["django_migrations"] and migrating.is_empty()

    call_command("migrate", verbosity=0)

    assert connection.introspection.table_names() == tables and not migrating.is_behind()
