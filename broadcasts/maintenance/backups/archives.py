"""An archive that unpacks into a home."""

import gzip
import os
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO

from django.conf import settings

from broadcasts.maintenance.backups import room, snapshots
from broadcasts.runtime.backup_folder import LABEL, SEAL, UNREADABLE, Label
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

KEYS = {
    "secret.key": "SECRET_KEY",
    "signing.key": "TELECAST_SIGNING_KEY",
    "encryption.key": "TELECAST_ENCRYPTION_KEYS",
}


def write(destination: Path, label: Label) -> None:
    """The archive gets its name only once it has been read back whole."""
    database = snapshots.of_this_install()
    with scratch(destination.parent / f".telecast-unfinished-{label.install}") as folder:
        (folder / LABEL).write_text(label.model_dump_json())
        # The database goes first, so that all the files that it names have been written.
        database.write(folder / database.file_name)
        database.verify(folder / database.file_name)
        keys = present_keys()
        for name, key in keys.items():
            (folder / name).touch(0o600)
            (folder / name).write_text(key)
        draft = folder / "archive"
        with room.new_file(draft) as file:
            with tarfile.open(None, "w:gz", file, compresslevel=1, dereference=True) as archive:
                for name in (LABEL, database.file_name, *keys):
                    archive.add(folder / name, name)
                _add(archive, settings.MEDIA_ROOT, "uploads")
                _add(archive, settings.TELECAST_HOME / ".env", ".env")
            file.write(SEAL)
            file.flush()
            os.fsync(file.fileno())
        verify(draft)
        draft.replace(destination)


def verify(path: Path) -> None:
    for _file in _files(path):
        pass


def unpack(path: Path, folder: Path) -> None:
    for member, content in _files(path):
        name = PurePosixPath(member.name)
        if name.is_absolute() or ".." in name.parts:
            raise Refusal(_("%s is not a backup of Telecast.") % path)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with room.new_file(folder / name) as file:
            while chunk := _read(path, content):
                file.write(chunk)
        os.utime(folder / name, (member.mtime, member.mtime))


def present_keys() -> dict[str, str]:
    """By file name. None is generated in place of a missing one."""
    found = {}
    for name, setting in KEYS.items():
        key, file = getattr(settings, setting), settings.TELECAST_HOME / name
        if not key and file.exists():
            key = file.read_text().strip()
        if key:
            found[name] = key if isinstance(key, str) else "\n".join(key)
    return found


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """The folder's name is fixed, so that what a killed process left goes at the next try."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _add(archive: tarfile.TarFile, path: Path, name: str) -> None:
    """A file of the inbox may be erased or cleaned up meanwhile."""
    with suppress(FileNotFoundError):
        archive.add(path, name, recursive=False)
    if path.is_dir():
        for child in sorted(path.iterdir()):
            _add(archive, child, f"{name}/{child.name}")


def _files(path: Path) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    with path.open("rb") as raw, _refusing_damage(path), gzip.open(raw) as stream:
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            for member in archive:
                if (member.isfile() or member.islnk()) and (content := archive.extractfile(member)):
                    yield member, content
        while stream.read(2**20):  # the checksum is at the very end
            pass


def _read(path: Path, content: IO[bytes]) -> bytes:
    with _refusing_damage(path):
        return content.read(2**20)


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        words = _("%(file)s is damaged, or is not a backup of Telecast: %(cause)s.")
        raise Refusal(words % {"file": path, "cause": error}) from None
