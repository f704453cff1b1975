"""An archive that unpacks into a home."""

import os
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from django.conf import settings
from django.db import connection

from broadcasts.maintenance import backup_mark
from broadcasts.runtime import pooler, signing_key
from subscribers import keys
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _


def write(destination: Path) -> None:
    if Bot._meta.db_table not in connection.introspection.table_names():
        raise Refusal(_("There is nothing to back up in %s.") % settings.TELECAST_HOME)
    if problem := signing_key.problem() or pooler.problem():
        raise Refusal(problem)
    backup_mark.install()
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        home, draft = Path(scratch, "home"), Path(scratch, "archive")
        home.mkdir()
        # The database goes first, so that all the files that it names have been written.
        _snapshot(home)
        by_file = {
            "secret.key": settings.SECRET_KEY,
            "signing.key": keys.signing_key(),
            "encryption.key": "\n".join(settings.TELECAST_ENCRYPTION_KEYS),
        }
        for name, key in by_file.items():
            (home / name).touch(0o600)
            (home / name).write_text(key)
        draft.touch(0o600)
        with tarfile.open(draft, "w:gz", compresslevel=1) as archive:
            for path in (*home.iterdir(), settings.MEDIA_ROOT, settings.TELECAST_HOME / ".env"):
                if path.exists():
                    _add(archive, path, path.name)
        draft.replace(destination)


def _add(archive: tarfile.TarFile, path: Path, name: str) -> None:
    """A file of the inbox may be erased or cleaned up meanwhile."""
    with suppress(FileNotFoundError):
        archive.add(path, name, recursive=False)
    if path.is_dir() and not path.is_symlink():
        for child in sorted(path.iterdir()):
            _add(archive, child, f"{name}/{child.name}")


def _snapshot(folder: Path) -> None:
    if connection.vendor == "sqlite":
        file = folder / "telecast.sqlite3"
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(file)])
        with closing(sqlite3.connect(file, isolation_level=None)) as copy:
            copy.execute(f"DELETE FROM {backup_mark.TABLE}")
        return
    if not shutil.which("pg_dump"):
        raise Refusal(_("A backup of PostgreSQL needs pg_dump: install postgresql-client."))
    database = connection.settings_dict
    access = {f"PG{name}": database[name] for name in ("HOST", "PORT", "USER", "PASSWORD")}
    access |= {f"PG{name.upper()}": value for name, value in database["OPTIONS"].items()}
    options = [f"--file={folder / 'telecast.pgdump'}", f"--exclude-table-data={backup_mark.TABLE}"]
    dump = subprocess.run(
        ["pg_dump", "--format=custom", *options, database["NAME"]],
        env=os.environ | {name: str(value) for name, value in access.items() if value},
        capture_output=True,
        text=True,
    )
    if dump.returncode:
        raise Refusal(dump.stderr.strip())
