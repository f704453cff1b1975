"""Which backups this install has. The files are the record, so one that is gone does not count."""

import gzip
import hashlib
import os
import tarfile
import zlib
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import takewhile
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel

from subscribers import clock

LABEL = "backup.json"
UNREADABLE = (OSError, EOFError, ValueError, tarfile.TarError, zlib.error)
# An empty gzip member, which ends each archive. It shows at a glance that none of it is cut off.
SEAL = bytes.fromhex("1f8b08000000000002ff03000000000000000000")
_MOST_LABEL_BYTES = 4096


class Occasion(StrEnum):
    NIGHTLY = "nightly"
    MANUAL = "manual"
    UPGRADE = "before-upgrade"
    RESTORE = "before-restore"


class Label(BaseModel):
    """An archive's first member."""

    install: str
    made_at: AwareDatetime
    occasion: Occasion
    version: str
    # The name that Telecast chose. A file under any other is the operator's, and never expires.
    name: str


@dataclass(frozen=True)
class Backup:
    path: Path
    label: Label

    @property
    def age_seconds(self) -> float:
        return max(0, (timezone.now() - self.label.made_at).total_seconds())

    @property
    def is_good(self) -> bool:
        """As far as is known without reading it all, which `examine` does."""
        try:
            with self.path.open("rb") as file:
                file.seek(-len(SEAL), os.SEEK_END)
                return file.read() == SEAL and not self.was_found_damaged
        except OSError:
            return False

    @property
    def was_found_damaged(self) -> bool:
        return self.identity in _read(_damage_note()).splitlines()

    @property
    def identity(self) -> str:
        """A path alone may come to hold another backup."""
        return f"{self.label.made_at.isoformat()} {self.path}"

    def is_whole(self) -> bool:
        try:
            with gzip.open(self.path) as stream:
                while stream.read(2**20):  # the checksum is at the very end
                    pass
        except UNREADABLE:
            return False
        return True

    @property
    def is_on_same_disk(self) -> bool:
        live = [settings.TELECAST_HOME]
        if connection.vendor == "sqlite":
            live.append(Path(connection.settings_dict["NAME"]))
        return self.path.stat().st_dev in {path.stat().st_dev for path in live}


def install_id() -> str:
    """The id outlasts a restore, and differs for a copy in another home that shares the folder."""
    born: datetime = MigrationRecorder.Migration.objects.earliest("pk").applied
    return hashlib.sha256(f"{settings.TELECAST_HOME} {born.timestamp()}".encode()).hexdigest()[:16]


def kept() -> list[Backup]:
    """The backups in the folder that Telecast looks after, newest first."""
    paths = settings.TELECAST_BACKUP_DIR.glob("telecast-*.tar.gz")
    own = _own([path for path in paths if not path.is_symlink()])
    return [backup for backup in own if backup.label.name == backup.path.name]


def known() -> list[Backup]:
    """Also the last one that the operator had written elsewhere. Newest first."""
    elsewhere = [Path(text)] if (text := _read(_last_written())) else []
    found = {backup.path.resolve(): backup for backup in (*_own(elsewhere), *kept())}
    return sorted(found.values(), key=lambda backup: backup.label.made_at, reverse=True)


def last_good() -> Backup | None:
    return next((backup for backup in known() if backup.is_good), None)


def examine() -> None:
    """Reads backups from the newest until one is whole, and notes those that are not."""
    damaged = takewhile(lambda backup: not backup.is_whole(), known())
    note = "\n".join(backup.identity for backup in damaged)
    if note != _read(_damage_note()):
        _damage_note().write_text(note, "utf-8")


def note_written(path: Path) -> None:
    _last_written().write_text(str(path), "utf-8")


def failure_note() -> Path:
    """The file that says why the last nightly backup failed, until one succeeds."""
    return settings.TELECAST_HOME / ".backup-failure"


def failure() -> str:
    return _read(failure_note())


def _damage_note() -> Path:
    return settings.TELECAST_HOME / ".damaged-backups"


def _last_written() -> Path:
    return settings.TELECAST_HOME / ".last-backup"


def _read(note: Path) -> str:
    try:
        return note.read_text("utf-8")
    except FileNotFoundError:
        return ""


def _own(paths: list[Path]) -> list[Backup]:
    """A backup dated ahead would pass for the newest until then, so it does not count yet."""
    install, latest = install_id(), timezone.now() + clock.SLACK
    labelled = [Backup(path, label) for path in paths if (label := _label_of(path))]
    own = [b for b in labelled if b.label.install == install and b.label.made_at <= latest]
    return sorted(own, key=lambda backup: backup.label.made_at, reverse=True)


def _label_of(path: Path) -> Label | None:
    try:
        with tarfile.open(path, "r:gz") as archive:
            first = archive.next()
            file = archive.extractfile(first) if first and first.name == LABEL else None
            return Label.model_validate_json(file.read(_MOST_LABEL_BYTES)) if file else None
    except UNREADABLE:
        return None
