"""How the database's migrations compare with this code's."""

import pkgutil
from collections.abc import Iterable

from django.apps import apps
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from broadcasts.runtime import command_line
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_APPS = ("broadcasts", "subscribers")


def is_empty() -> bool:
    return not MigrationRecorder(connection).applied_migrations()


def pending() -> list[Migration]:
    executor = MigrationExecutor(connection)
    return [each for each, _back in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def is_behind() -> bool:
    """Whether the database lacks a migration that this code has."""
    return bool(on_disk() - set(MigrationRecorder(connection).applied_migrations()))


def on_disk() -> set[tuple[str, str]]:
    """Every app's migrations. It goes by file names, so that it loads none."""
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([f"{app.path}/migrations"])
    }


def are_newer(applied: Iterable[tuple[str, str]]) -> bool:
    """Whether this code lacks any of them."""
    known = on_disk()
    return any(app in _APPS and (app, name) not in known for app, name in applied)


def newer_problem() -> str:
    if not are_newer(MigrationRecorder(connection).applied_migrations()):
        return ""
    words = _(
        "The database is from a newer version of Telecast. Install that version again, or go "
        "back with “%s” and the backup from before the upgrade."
    )
    return words % command_line.of("restore")


def refuse_newer() -> None:
    if problem := newer_problem():
        raise Refusal(problem)


def require_current() -> None:
    refuse_newer()
    if is_behind():
        words = _("The database is from an older version: run “%s” first.")
        raise Refusal(words % command_line.of("migrate"))
