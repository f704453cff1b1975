"""`migrate` is killed in one migration after another, and each time started again."""

import io
import multiprocessing
import os
import signal
import tarfile
from itertools import count

from django.core.management import call_command
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor

from tests.harness import dumps
from tests.harness.processes import ROOT
from tests.harness.table import Finding

_WRITES = ("CREATE", "DROP", "ALTER", "INSERT", "UPDATE", "DELETE")


def kills(install):
    with tarfile.open(ROOT / f"tests/upgrades/release-1-{install.backend}.tar.gz") as archive:
        first_release = archive.extractfile("dump.sql").read().decode()
    # The later migrations are killed in the upgrade, where they have data to lose.
    later = _pending_in(install, first_release)
    _reset(install, "")
    call_command("migrate", "contenttypes", verbosity=0)  # an empty database takes no migrations
    begun = dumps.dump(install)
    earlier = _pending_in(install, begun) - later
    cases = (("a half-made install", begun, earlier), ("an upgrade", first_release, later))
    for name, sql, wanted in cases:
        _reset(install, sql)
        _migrate_quietly()
        whole = _contents()
        _reset(install, sql)

        notes, times = install.home / "kills", 0
        notes.write_text("")
        while (status := _migrate_apart(wanted, notes)) == -signal.SIGKILL:
            times += 1

        hit = {line.split()[0] for line in notes.read_text().splitlines()}
        yield Finding(
            f"{name}: {times} kills, in {len(hit)} of {len(wanted)} migrations",
            (status, hit) == (0, wanted),
        )
        found = _contents()
        differing = [table for table in whole | found if whole.get(table) != found.get(table)]
        yield Finding(f"tables that differ from an undisturbed one: {differing}", not differing)


def _migrate_quietly():
    call_command("migrate", verbosity=0, stderr=io.StringIO())  # where an upgrade lists its steps


def _reset(install, sql):
    dumps.drop_everything(install)
    dumps.load(install, sql)


def _pending_in(install, sql):
    _reset(install, sql)
    executor = MigrationExecutor(connection)
    return {str(each) for each, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())}


def _contents():
    """Each table's columns, indexes and constraints, and its number of rows."""
    look, found = connection.introspection, {}
    with connection.cursor() as cursor:
        for table in look.table_names():
            columns = {column.name for column in look.get_table_description(cursor, table)}
            rules = sorted(
                repr([rule[key] for key in ("columns", "unique", "foreign_key", "check", "index")])
                for rule in look.get_constraints(cursor, table).values()
            )
            cursor.execute(f"SELECT count(*) FROM {table}")
            found[table] = columns, rules, cursor.fetchone()
    return found


def _migrate_apart(wanted, notes):
    """In a fork, which need not load Django again."""
    connection.close()
    process = multiprocessing.get_context("fork").Process(target=_migrate, args=(wanted, notes))
    process.start()
    process.join()
    return process.exitcode


def _migrate(wanted, notes):
    """Dies at the first point at which it has not died before.

    A migration in one transaction has one such point, just before it is recorded. Any other also
    has one before each of its writes.
    """
    current, steps, apply = None, count(), Migration.apply
    passed = set(notes.read_text().splitlines())

    def noted(migration, *arguments):
        nonlocal current, steps
        current, steps = migration, count()
        return apply(migration, *arguments)

    def watch(execute, sql, *rest):
        if str(current) in wanted:
            is_record = sql.startswith('INSERT INTO "django_migrations"')
            if is_record or not current.atomic and sql.startswith(_WRITES):
                point = f"{current} {'record' if is_record else next(steps)}"
                if point not in passed and f"{current} record" not in passed:
                    notes.write_text("\n".join([*passed, point]))
                    os.kill(os.getpid(), signal.SIGKILL)
        return execute(sql, *rest)

    Migration.apply = noted
    with connection.execute_wrapper(watch):
        _migrate_quietly()
