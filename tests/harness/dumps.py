"""A whole database as SQL text, written and read by the database's own tools."""

import fcntl
import hashlib
import sqlite3
import subprocess
from contextlib import closing

from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connection

from broadcasts.models import KeyFingerprint
from tests.harness.processes import ROOT


def dump(install):
    if install.database:
        options = ["--no-owner", "--no-privileges", "--inserts", install.database.url]
        return subprocess.check_output([install.database.tool("pg_dump"), *options], text=True)
    with closing(sqlite3.connect(install.home / "telecast.sqlite3")) as database:
        return "\n".join(database.iterdump())


def load(install, sql):
    """Into an empty database."""
    if install.database:
        options = ["--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1", install.database.url]
        command = [install.database.tool("psql"), *options]
        subprocess.run(command, input=sql, text=True, check=True, stdout=subprocess.DEVNULL)
        return
    with closing(sqlite3.connect(install.home / "telecast.sqlite3")) as database:
        database.executescript(sql)


def drop_everything(install):
    if install.database:
        connection.cursor().execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    connection.close()
    for path in install.home.glob("telecast.sqlite3*"):
        path.unlink()
    ContentType.objects.clear_cache()


def migrate_by_copy(install):
    """Migrating takes seconds, so one process does it, and the others load its dump."""
    sources = [ROOT / "requirements.txt", ROOT / "broadcasts/team/roles.py"]
    sources += sorted(ROOT.glob("[bs]*/migrations/*.py"))
    state = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    kept = ROOT / ".pytest_cache" / f"migrated-{install.backend}-{state}.sql"
    kept.parent.mkdir(exist_ok=True)
    with kept.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kept.exists():
            call_command("migrate", verbosity=0)
            KeyFingerprint.objects.all().delete()  # each install has a key of its own
            kept.write_text(dump(install))
            return
    load(install, kept.read_text())
    call_command("migrate", verbosity=0)  # for what follows it, such as preparing the broker
