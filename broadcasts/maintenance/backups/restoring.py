"""Replaces an install's database, uploads and keys with a backup's.

Nothing is changed until the whole archive has been read, and the present state has been backed up.
A failure after that puts the present state back. If the process is killed, a file in the home keeps
everything else from starting, and holds what the next try must carry over.
"""

import os
import re
import shlex
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel

from broadcasts.maintenance import backup_mark, restored_backups, upgrading
from broadcasts.maintenance.backups import (
    archives,
    later_access,
    later_choices,
    later_deliveries,
    later_sending,
    making,
    snapshots,
)
from broadcasts.maintenance.backups.later_access import Access
from broadcasts.maintenance.backups.later_choices import Choices
from broadcasts.maintenance.backups.later_deliveries import Deliveries
from broadcasts.maintenance.backups.later_sending import Sending
from broadcasts.runtime import encryption_key, home_locks, migrating, pooler, signing_key
from broadcasts.runtime.backup_folder import LABEL, Label, Occasion
from broadcasts.team import descriptions
from subscribers.errors import Refusal

T = TypeVar("T")
Say = Callable[[str], object]

_MARGIN = timedelta(hours=1)  # for long transactions, and for clocks that differ


class _Since(BaseModel):
    """What the database that is replaced knows of the time since the backup."""

    choices: Choices
    sending: Sending
    deliveries: Deliveries
    access: Access


def restore(path: Path, say: Say, backs_up: bool = True) -> None:
    with (
        making.naming_failures(path),
        home_locks.alone(),
        archives.scratch(settings.TELECAST_HOME / ".restoring") as scratch,
    ):
        say(_("Checking %s…") % path)
        home = scratch / "backup"
        archives.unpack(path, home)
        _require_usable(path, home)
        journal = home_locks.unfinished_restore()
        is_repeat = journal.exists()
        since = _Since.model_validate_json(journal.read_bytes()) if is_repeat else _read(home, say)
        is_live = not is_repeat and _unless_damaged(making.has_data)
        before = _back_up(say) if is_live and backs_up else None
        was_marked = bool(before) and backup_mark.is_set()

        _write(journal, since.model_dump_json())
        try:
            say(_("Loading the backup…"))
            _load(home, say)
        except Refusal:  # the database is as it was
            if not is_repeat:
                journal.unlink()
            raise
        try:
            _take_keys(home)
            _take_uploads(home)
            _finish(since, say)
        except Exception:
            if before:
                _go_back(before, scratch / "before", was_marked)
                journal.unlink()
                say(_("The restore failed, and the install is as it was."))
            raise
        _take_settings(home, say)
        upgrading.finish()
        journal.unlink()


def _require_usable(path: Path, home: Path) -> None:
    database = snapshots.of_this_install()
    if not (file := home / database.file_name).exists():
        for other in (snapshots.SQLite, snapshots.PostgreSQL):
            if (home / other.file_name).exists():
                words = _("This is a backup of %(its)s, and DATABASE_URL chooses %(ours)s.")
                raise Refusal(words % {"its": other.title, "ours": database.title})
        raise Refusal(_("%s is not a backup of Telecast.") % path)
    if problem := pooler.problem():
        raise Refusal(problem)
    database.verify(file)
    if migrating.are_newer(database.migrations(file)):
        raise Refusal(_("The backup is from a newer version of Telecast. Install that one first."))
    for name in ("signing.key", "encryption.key"):
        variable = archives.KEYS[name]
        given = os.environ.get(variable, "").replace(",", " ").split()
        if given and (home / name).exists() and set((home / name).read_text().split()) - set(given):
            words = _("%s is not the backup's key. Unset it, and the backup's is used.")
            raise Refusal(words % variable)


def _read(home: Path, say: Say) -> _Since:
    begun, ended = _made_between(home)
    choices = sending = deliveries = access = None
    if _unless_damaged(making.has_data):
        choices = _unless_damaged(later_choices.read)
        sending = _unless_damaged(lambda: later_sending.read(begun))
        deliveries = _unless_damaged(lambda: later_deliveries.read(begun, ended))
        access = _unless_damaged(lambda: later_access.read(begun))
    if not choices:
        say(
            _(
                "There is no earlier database that can be read here, so opt-outs, bans and "
                "erasures since the backup cannot be carried over."
            )
        )
    if not (sending and deliveries):
        say(_("What has been sent since the backup is not known, so do not send it again."))
    if not access:
        say(_("Revoke again each key, link and account that you have revoked since the backup."))
    return _Since(
        choices=choices or Choices(),
        sending=sending or Sending(),
        deliveries=deliveries or Deliveries(),
        access=access or Access(),
    )


def _made_between(home: Path) -> tuple[datetime, datetime]:
    file = home / snapshots.of_this_install().file_name
    written = datetime.fromtimestamp(file.stat().st_mtime, UTC)
    begun = written - timedelta(days=1)  # an earlier version's backup has no label
    if (home / LABEL).exists():
        begun = Label.model_validate_json((home / LABEL).read_bytes()).made_at
    return begun - _MARGIN, max(begun, written) + _MARGIN


def _unless_damaged(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except DatabaseError as error:
        if _is_damage(error):
            return None
        raise


def _is_damage(error: DatabaseError) -> bool:
    """As against a database that is only busy or out of reach, and must not be given up."""
    if isinstance(cause := error.__cause__, sqlite3.Error):
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
    return (getattr(cause, "sqlstate", None) or "").startswith(("XX", "42P01", "42703", "58P01"))


def _back_up(say: Say) -> Path | None:
    say(_("Backing up the present state…"))
    try:
        path = making.into_folder(Occasion.RESTORE)
    except (Refusal, DatabaseError) as problem:
        if _is_damaged_file():  # which is set aside instead
            return None
        words = _("The present state cannot be backed up. %s To give it up, add --no-backup.")
        raise Refusal(words % problem) from None
    say(_("It is kept in %s.") % path)
    return path


def _is_damaged_file() -> bool:
    if connection.vendor != "sqlite":
        return False
    try:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA quick_check(1)")
            return bool(cursor.fetchone()[0] != "ok")
    except DatabaseError as error:
        return _is_damage(error)


def _load(home: Path, say: Say) -> None:
    if _is_damaged_file():
        connection.close()
        live = Path(connection.settings_dict["NAME"])
        aside = live.with_name(f"damaged-{timezone.now():%Y-%m-%d-%H%M%S}")
        aside.mkdir(0o700, exist_ok=True)
        for name, key in archives.present_keys().items():
            _write(aside / name, key)
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                live.with_name(live.name + suffix).rename(aside / (live.name + suffix))
        say(_("The damaged database is kept in %s. Delete it when you are done with it.") % aside)
    database = snapshots.of_this_install()
    database.load(home / database.file_name)
    ContentType.objects.clear_cache()


def _take_keys(home: Path) -> None:
    for name, setting in archives.KEYS.items():
        if (home / name).exists() and not os.environ.get(setting):
            key = (home / name).read_text().strip()
            _write(settings.TELECAST_HOME / name, key)
            setattr(settings, setting, key.split() if name == "encryption.key" else key)


def _take_uploads(home: Path) -> None:
    """Files that came since stay, until the clean-up finds that nothing refers to them."""
    for file in filter(Path.is_file, list((home / "uploads").rglob("*"))):
        target = settings.MEDIA_ROOT / file.relative_to(home / "uploads")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, target)


def _take_settings(home: Path, say: Say) -> None:
    theirs, ours = home / ".env", settings.TELECAST_HOME / ".env"
    if not theirs.exists():
        return
    text = theirs.read_text("utf-8-sig")
    if not ours.exists():
        # Its database may be that of an install which is still in use.
        text = re.sub(r"(?m)^(export )?(DATABASE_URL|TELECAST_HOME)=.*\n?", "", text)
        if address := os.environ.get("DATABASE_URL"):
            text = f"DATABASE_URL={shlex.quote(address)}\n{text}"
        _write(ours, text)
    elif ours.read_text("utf-8-sig") != text:
        _write(copy := ours.with_name(".env.restored"), text)
        say(_("Your settings stay as they are. The backup's are in %s.") % copy)


def _finish(since: _Since, say: Say) -> None:
    call_command("migrate", verbosity=0, is_restoring=True)
    signing_key.require_same()
    encryption_key.require()
    with transaction.atomic():
        closed = later_access.apply(since.access)
        # A /start that was waiting in the backup came before whatever is carried over.
        restored_backups.handle_waiting_updates()
        carried = later_choices.apply(since.choices)
        later_deliveries.spend_steps(since.deliveries)
        paused = restored_backups.make_safe()
        sent = later_deliveries.record(since.deliveries)
        overtaken = later_sending.apply(since.sending)
    for line in closed:
        say(line)
    if sent:
        say(_("Deliveries that went out after the backup, and will not go again: %d") % sent)
    for post in later_sending.lost_posts(since.sending):
        words = _("“%(name)s” was sent on %(at)s, after the backup. Its report is lost.")
        say(words % {"name": post.name, "at": descriptions.value(post.at)})
    for schedule in overtaken:
        say(_("“%s” has been sent since the backup, so its schedule is paused.") % schedule)
    if any(carried):
        words = _("Carried over: opt-outs %(opt_outs)d, bans %(bans)d, erasures %(erasures)d.")
        say(words % carried._asdict())
    say(_("Runs paused until staff resume them: %d") % paused)


def _go_back(before: Path, home: Path, was_marked: bool) -> None:
    archives.unpack(before, home)
    _load(home, say=str)
    _take_keys(home)
    _take_uploads(home)
    if not was_marked:  # nothing has been sent since that backup
        backup_mark.clear()


def _write(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.new")
    draft.touch(0o600)
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
