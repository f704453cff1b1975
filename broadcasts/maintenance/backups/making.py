"""Makes a backup under a name of its own, and deletes those that have expired."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import count
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from broadcasts.maintenance import backup_mark
from broadcasts.maintenance.backups import archives
from broadcasts.models import Heartbeat
from broadcasts.runtime import backup_folder, home_locks, pooler
from broadcasts.runtime.backup_folder import Backup, Label, Occasion
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _


def has_data() -> bool:
    """A database whose first migrations were cut short has never been used."""
    first_tables = {Bot._meta.db_table, Heartbeat._meta.db_table}
    return first_tables <= set(connection.introspection.table_names())


def into_folder(occasion: Occasion, folder: Path | None = None) -> Path:
    folder = (folder or settings.TELECAST_BACKUP_DIR).resolve()
    with naming_failures(folder), home_locks.in_turn("backup"):
        stem = f"telecast-{timezone.now():%Y-%m-%d-%H%M%S}-{occasion}"
        paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.tar.gz" for n in count(1))
        path = next(path for path in paths if not path.exists())
        _write(path, occasion, name=path.name)
        if folder == settings.TELECAST_BACKUP_DIR.resolve():
            backup_folder.failure_note().unlink(missing_ok=True)
            # The backup that is being restored may be among them.
            if occasion != Occasion.RESTORE:
                _delete_expired(good=path)
    return path


def as_file(path: Path, may_overwrite: bool) -> None:
    with naming_failures(path), home_locks.in_turn("backup"):
        if path.exists() and not may_overwrite:
            raise Refusal(_("%s exists. Name a folder or a new file, or add --overwrite.") % path)
        _write(path.resolve(), Occasion.MANUAL, name="")


def expire() -> None:
    with home_locks.in_turn("backup"):
        if expired():
            whole = (backup.path for backup in backup_folder.kept() if backup.is_whole())
            _delete_expired(next(whole, None))


def expired() -> list[Backup]:
    """Each occasion has its own count, so that no backup by hand pushes a nightly one out."""
    limit = timezone.now() - timedelta(days=settings.TELECAST_BACKUP_DAYS)
    seen: Counter[Occasion] = Counter()
    found = []
    for backup in backup_folder.kept():
        seen[backup.label.occasion] += 1
        is_surplus = 0 < settings.TELECAST_BACKUPS_KEPT < seen[backup.label.occasion]
        is_old = settings.TELECAST_BACKUP_DAYS and backup.label.made_at < limit
        if (is_surplus or is_old) and seen.total() > 1:
            found.append(backup)
    return found


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = {"file": error.filename or path, "cause": error.strerror or error}
        raise Refusal(_("%(file)s cannot be used: %(cause)s.") % cause) from None


def _write(path: Path, occasion: Occasion, name: str) -> None:
    if not has_data():
        raise Refusal(_("There is nothing to back up in %s.") % settings.TELECAST_HOME)
    if path.is_relative_to(settings.MEDIA_ROOT.resolve()):
        raise Refusal(_("A backup cannot lie among the uploads, because it holds them."))
    if problem := pooler.problem():
        raise Refusal(problem)
    if name:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
    backup_mark.install()
    label = Label(
        install=backup_folder.install_id(),
        made_at=timezone.now(),
        occasion=occasion,
        version=settings.TELECAST_VERSION,
        name=name,
    )
    archives.write(path, label)
    with suppress(OSError):  # the home's disk may be full, and the backup is good all the same
        backup_folder.note_written(path)


def _delete_expired(good: Path | None) -> None:
    for backup in expired():
        if good and backup.path.name != good.name:
            backup.path.unlink(missing_ok=True)
