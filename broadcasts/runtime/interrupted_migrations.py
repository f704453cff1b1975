"""Mends what an interrupted `migrate` leaves, so that the next one can go on."""

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

_COPY = "new__"  # how Django names the copy of a table that it changes on SQLite


def repair() -> None:
    if connection.vendor == "sqlite":
        _settle_copies()
    _record_committed()


@transaction.atomic
def _settle_copies() -> None:
    """A copy whose original is gone is complete, and holds the only rows. Any other is waste.

    Its migration is then repeated, which gives the table its indexes again.
    """
    tables, quote = connection.introspection.table_names(), connection.ops.quote_name
    with connection.cursor() as cursor:
        for copy in (name for name in tables if name.startswith(_COPY)):
            if (original := copy.removeprefix(_COPY)) in tables:
                cursor.execute(f"DROP TABLE {quote(copy)}")
            else:
                cursor.execute(f"ALTER TABLE {quote(copy)} RENAME TO {quote(original)}")


def _record_committed() -> None:
    """Django records a migration that adds tables or columns only after it has committed it."""
    executor = MigrationExecutor(connection)
    if not executor.recorder.has_table():
        return
    loader, applied = executor.loader, executor.loader.applied_migrations
    for key, node in loader.graph.node_map.items():
        migration = loader.graph.nodes[key]
        is_next = key not in applied and all(parent.key in applied for parent in node.parents)
        if is_next and migration.atomic:
            before = loader.project_state(key, at_end=False)
            added = _columns(migration.mutate_state(before)) - _columns(before)
            if added and all(_exists(table, column) for table, column in added):
                executor.record_migration(migration)  # type: ignore[call-arg]


def _columns(state: ProjectState) -> set[tuple[str, str]]:
    return {
        (model._meta.db_table, str(field.column))
        for model in state.apps.get_models(include_auto_created=True)
        if model._meta.can_migrate(connection)
        for field in model._meta.local_concrete_fields
    }


def _exists(table: str, column: str) -> bool:
    if table not in connection.introspection.table_names():
        return False
    with connection.cursor() as cursor:
        described = connection.introspection.get_table_description(cursor, table)
    return column in {each.name for each in described}
