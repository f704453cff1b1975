"""Makes an empty database's tables from the models, which is far quicker than migrating.

A test compares the result with that of the migrations, rows included.
"""

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from broadcasts.runtime import migrating


def create() -> None:
    """One transaction makes the tables and records the migrations, so a kill leaves neither."""
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        call_command("createcachetable", verbosity=0)
        for app, name in sorted(migrating.on_disk()):
            recorder.record_applied(app, name)
