"""Which backups this install has. The files are the record, so one that is gone does not count."""

import hashlib
import os
import tarfile
import zlib
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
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
    def is_complete(self) -> bool:
        try:
            with self.path.open("rb") as file:
                file.seek(-len(SEAL), os.SEEK_END)
                return file.read() == SEAL
        except OSError:
            return False

    @property
    def is_on_same_disk(self) -> bool:
        live = [settings.TELECAST_HOME]
        if connection.vendor == "sqlite":
            live.append(Path(connection.settings_dict["NAME"]))
        return self.path.stat().st_dev in {path.stat().st_dev for path in live}


def install_id() -> str:
    """It outlasts a restore, and differs for a copy in another home that shares the folder."""
    born: datetime = MigrationRecorder.Migration.objects.earliest("pk").applied
    return hashlib.sha256(f"{settings.TELECAST_HOME} {born.timestamp()}".encode()).hexdigest()[:16]


def kept() -> list[Backup]:
    """Those in the backup folder that Telecast looks after, newest first."""
    paths = settings.TELECAST_BACKUP_DIR.glob("telecast-*.tar.gz")
    own = _own([path for path in paths if not path.is_symlink()])
    return [backup for backup in own if backup.label.name == backup.path.name]


def last_good() -> Backup | None:
    """Also one that the operator had written elsewhere."""
    elsewhere = [Path(text)] if (text := _read(_last_written())) else []
    known = [backup for backup in (*kept(), *_own(elsewhere)) if backup.is_complete]
    return max(known, key=lambda backup: backup.label.made_at, default=None)


def note_written(path: Path) -> None:
    _last_written().write_text(str(path), "utf-8")


def failure_note() -> Path:
    """The file that says why the last nightly backup failed, until one succeeds."""
    return settings.TELECAST_HOME / ".backup-failure"


def failure() -> str:
    return _read(failure_note())


def _last_written() -> Path:
    return settings.TELECAST_HOME / ".last-backup"


def _read(note: Path) -> str:
    try:
        return note.read_text("utf-8")
    except FileNotFoundError:
        return ""


def _own(paths: list[Path]) -> list[Backup]:
    """One that is dated ahead would pass for the newest until then, so it does not count yet."""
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
