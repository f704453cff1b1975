from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from broadcasts.runtime import command_line
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


def is_empty() -> bool:
    return not MigrationRecorder(connection).applied_migrations()


def is_behind() -> bool:
    """Whether the database lacks a migration that this code has."""
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def require_current() -> None:
    if is_behind():
        words = _("The database is from an older version: run “%s” first.")
        raise Refusal(words % command_line.of("migrate"))
