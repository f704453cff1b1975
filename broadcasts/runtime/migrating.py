from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder


def is_empty() -> bool:
    return not MigrationRecorder(connection).applied_migrations()


def is_behind() -> bool:
    """Whether the database lacks a migration that this code has."""
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
