from typing import Any

from django.core.management.commands import migrate

from broadcasts.maintenance import backup_mark, startup
from broadcasts.management import base
from broadcasts.runtime import interrupted_migrations, migrating


class Command(base.Command, migrate.Command):
    """Django's, which here also goes on after an interruption, and makes a restored backup safe."""

    requires_system_checks = "__all__"  # type: ignore[assignment]
    needs_current_database = False

    def handle(self, *args: Any, **options: Any) -> None:
        if options["plan"] or options["check_unapplied"]:
            super().handle(*args, **options)
            return
        interrupted_migrations.repair()
        backup_mark.install()
        super().handle(*args, **options)
        if not migrating.is_behind():
            startup.prepare()
