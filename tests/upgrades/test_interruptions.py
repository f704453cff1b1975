"""Databases as an interrupted `migrate` leaves them. `make drill` kills it in every migration."""

import tarfile
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection, migrations
from django.db.migrations.recorder import MigrationRecorder

from broadcasts.models import ledger_changes
from tests.harness import dumps


class Interruption(BaseException):
    pass


@pytest.fixture
def first_release(throwaway_db, install):
    with tarfile.open(Path(__file__).with_name(f"release-1-{install.backend}.tar.gz")) as archive:
        sql = archive.extractfile("dump.sql").read().decode()
    dumps.drop_everything(install)
    dumps.load(install, sql)


def migrate(target):
    call_command("migrate", "broadcasts", target, verbosity=0)


def interrupt(target, before):
    def watch(execute, sql, *rest):
        if sql.startswith(before):
            raise Interruption
        return execute(sql, *rest)

    with pytest.raises(Interruption), connection.execute_wrapper(watch):
        migrate(target)
    connection.close()


def ledger():
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM broadcasts_delivery ORDER BY id")
        names = [column[0] for column in cursor.description]
        rows = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
        return rows, set(connection.introspection.get_constraints(cursor, "broadcasts_delivery"))


@pytest.mark.any_database
def test_a_ledger_that_was_left_half_copied_is_whole_again(first_release, monkeypatch):
    # The second release copied the table outside any transaction.
    copy = migrations.AddConstraint.database_forwards
    monkeypatch.setattr(ledger_changes.AddUnique, "database_forwards", copy)
    migrate("0013")
    rows, indexes = ledger()

    steps = ('INSERT INTO "new__', 'DROP TABLE "broadcasts_delivery"', 'ALTER TABLE "new__')
    for step in (*steps, 'CREATE INDEX "deliveries_by_state"'):
        interrupt("0014", before=step)
    migrate("0014")

    added = {"deliveries_by_message", "messages_in_line", "untold_outcomes", "each_delivered_once"}
    assert rows and ledger() == (rows, indexes | added)
    assert not [name for name in connection.introspection.table_names() if "new__" in name]


def test_a_migration_that_was_committed_but_not_recorded_is_not_repeated(first_release):
    migrate("0002")
    interrupt("0003", before='INSERT INTO "django_migrations"')
    assert "broadcasts_rolegrant" in connection.introspection.table_names()

    migrate("0003")

    assert ("broadcasts", "0003_role_grants") in MigrationRecorder(connection).applied_migrations()
