"""Migration steps for the ledger, which can be too large to lock or to copy."""

from django.db import migrations, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor as Editor
from django.db.migrations.state import ProjectState as State
from django.db.models import UniqueConstraint


class AddColumn(migrations.AddField):
    """Adds a column with a constant `db_default`. Django would copy the whole table on SQLite."""

    def database_forwards(self, app_label: str, editor: Editor, old: State, new: State) -> None:
        model = new.apps.get_model(app_label, self.model_name)
        Editor.add_field(editor, model, model._meta.get_field(self.name))


class AddIndex(migrations.AddIndex):
    """An index that stops no writer on PostgreSQL. Its migration is repeatable, and not atomic."""

    def database_forwards(self, app_label: str, editor: Editor, old: State, new: State) -> None:
        model = new.apps.get_model(app_label, self.model_name)
        if editor.connection.vendor == "postgresql":
            editor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {self.index.name}")
            editor.execute(self.index.create_sql(model, editor, concurrently=True), None)
        else:
            editor.execute(f"DROP INDEX IF EXISTS {self.index.name}")
            editor.add_index(model, self.index)


class AddUnique(migrations.AddConstraint):
    """Adds a unique constraint as `AddIndex` adds an index."""

    def database_forwards(self, app_label: str, editor: Editor, old: State, new: State) -> None:
        if editor.connection.vendor != "postgresql":
            with transaction.atomic():  # SQLite copies the table
                super().database_forwards(app_label, editor, old, new)
            return
        assert isinstance(self.constraint, UniqueConstraint)
        meta, name = new.apps.get_model(app_label, self.model_name)._meta, self.constraint.name
        columns = ", ".join(meta.get_field(field).column for field in self.constraint.fields)
        editor.execute(f"ALTER TABLE {meta.db_table} DROP CONSTRAINT IF EXISTS {name}")
        editor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")
        editor.execute(f"CREATE UNIQUE INDEX CONCURRENTLY {name} ON {meta.db_table} ({columns})")
        editor.execute(
            f"ALTER TABLE {meta.db_table} ADD CONSTRAINT {name} UNIQUE USING INDEX {name}"
        )
