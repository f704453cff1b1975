"""Makes an empty SQLite database's tables from the models, which is far quicker than migrating."""

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from broadcasts.runtime import migrating


def create() -> None:
    """`migrate` must follow. It finds nothing to apply, and adds the roles and periodic tasks."""
    if connection.vendor != "sqlite" or not migrating.is_empty():
        return
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        call_command("createcachetable", verbosity=0)
        for key, migration in MigrationLoader(None).disk_migrations.items():
            for app, name in (key, *migration.replaces):
                recorder.migration_qs.get_or_create(app=app, name=name)
