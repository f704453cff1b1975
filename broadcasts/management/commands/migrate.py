from argparse import ArgumentParser
from typing import Any

from django.core.management.commands import migrate
from django.db.migrations import Migration
from django.utils.translation import gettext as _

from broadcasts.maintenance import backup_mark, startup, upgrading
from broadcasts.maintenance.backups import making
from broadcasts.management import base
from broadcasts.runtime import interrupted_migrations, migrating, new_database


class Command(base.Command, migrate.Command):
    """Django's, which here also backs up first, and goes on after an interruption."""

    requires_system_checks = "__all__"  # type: ignore[assignment]
    needs_current_database = False
    stealth_options = ("is_restoring",)

    def add_arguments(self, parser: ArgumentParser) -> None:
        migrate.Command.add_arguments(self, parser)  # type: ignore[arg-type]
        parser.add_argument(
            "--no-backup", action="store_true", help="Upgrade without making a backup first."
        )

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.shares_home = not options.get("is_restoring")  # a restore has the home to itself
        return super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        self._steps: list[Migration] = []
        if options["plan"] or options["check_unapplied"]:
            super().handle(*args, **options)
            return
        with upgrading.in_turn():
            migrating.refuse_newer()
            interrupted_migrations.repair()
            if migrating.is_empty() and not (options["app_label"] or options["fake"]):
                new_database.create()
                if options["verbosity"]:
                    self.stdout.write(_("The database is made."))
                options["verbosity"] = 0  # Django would say that it found nothing to apply
            elif making.has_data():
                self._steps = migrating.pending()
            if self._steps and self.shares_home and not options["no_backup"]:
                upgrading.back_up_once(self._say)
            backup_mark.install()
            super().handle(*args, **options)
            if migrating.is_behind():
                return
            upgrading.finish()
        if self._steps:
            self._say(_("The database is upgraded to Telecast %s.") % self.get_version())
        if self.shares_home:
            startup.prepare()

    def migration_progress_callback(
        self, action: str, migration: Any = None, fake: bool = False
    ) -> None:
        if migration not in self._steps:
            super().migration_progress_callback(action, migration, fake)
        elif action == "apply_start":
            place = {"step": self._steps.index(migration) + 1, "steps": len(self._steps)}
            words = _("Upgrading the database, step %(step)d of %(steps)d: %(name)s")
            self._say(words % (place | {"name": migration}))

    def _say(self, text: str) -> None:
        """At any verbosity, because a start that is silent for minutes gets killed."""
        self.stderr.write(text, style_func=str)
        self.stderr.flush()
