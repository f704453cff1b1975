"""What surrounds the migrations of an upgrade: taking turns, and the one backup before them."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from broadcasts.maintenance.backups import making
from broadcasts.models import Heartbeat
from broadcasts.runtime import backup_folder, command_line, home_locks, pooler
from broadcasts.runtime.backup_folder import Occasion
from subscribers.errors import Refusal

_ADVISORY_LOCK = 0x7E1ECA57


@contextmanager
def in_turn() -> Iterator[None]:
    """Processes that start together migrate one after another, so only the first has work."""
    if connection.vendor == "sqlite" or pooler.problem():  # a shared session would keep the lock
        with home_locks.in_turn("migrate"):
            yield
        return
    with closing(connection.copy()) as session, session.cursor() as cursor:
        # A statement that waited for the lock would hold up an index that is built concurrently.
        while cursor.execute("SELECT pg_try_advisory_lock(%s)", [_ADVISORY_LOCK]).fetchone() != (
            True,
        ):
            time.sleep(0.2)
        yield


def back_up_once(say: Callable[[str], object]) -> None:
    """An upgrade that was interrupted keeps its first backup, which is of the whole old version."""
    if not (path := _earlier_backup()):
        say(_("Backing up before the upgrade…"))
        _begun().write_text(timezone.now().isoformat())
        try:
            path = making.into_folder(Occasion.UPGRADE)
        except Refusal as problem:
            words = _(
                "Nothing was upgraded, because the backup before it failed. %(cause)s "
                "To upgrade without one, run “%(command)s”."
            )
            command = command_line.of("migrate --no-backup")
            raise Refusal(words % {"cause": problem, "command": command}) from None
    say(_("The backup from before the upgrade is %s.") % path)


def finish() -> None:
    _begun().unlink(missing_ok=True)


def _begun() -> Path:
    return settings.TELECAST_HOME / ".upgrade-begun"


def _earlier_backup() -> Path | None:
    if not (_begun().exists() and (began := _begun().read_text())):
        return None
    for backup in backup_folder.kept():
        made_at = backup.label.made_at
        if backup.label.occasion == Occasion.UPGRADE and made_at.isoformat() >= began:
            # Unless the operator went back to the old version for a while.
            has_run_since = Heartbeat.objects.filter(name="sweep", at__gt=made_at).exists()
            return None if has_run_since else backup.path
    return None
