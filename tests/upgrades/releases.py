"""Opens an install that a release wrote, and migrates it."""

import json
import shutil
import tarfile
from pathlib import Path
from types import SimpleNamespace

from django.core.management import call_command
from django.db import connection

from tests.harness import dumps

# The tables that migrations move, and the columns that they rewrite. A test finds their content.
MOVED = {"broadcasts_runevent"}
REWRITTEN = {
    "broadcasts_campaign": {"text", "multiple_answers", "copy_of"},
    "broadcasts_part": {"position"},
    "broadcasts_translation": {"campaign_id", "part_id"},
    "broadcasts_attachment": {"campaign_id", "part_id"},
    "broadcasts_button": {"campaign_id", "part_id"},
    "broadcasts_feed": {"newest", "validators"},
    "broadcasts_feeditem": {"data"},
}


def load(number, install, settings, folder):
    """The release's database and uploads, not yet migrated. Returns the facts that it noted."""
    name = f"release-{number}-{install.backend}.tar.gz"
    with tarfile.open(Path(__file__).with_name(name)) as archive:
        archive.extractall(folder, filter="data")
    facts = SimpleNamespace(**json.loads((folder / "facts.json").read_text()))
    settings.TELECAST_SIGNING_KEY = facts.keys["TELECAST_SIGNING_KEY"]
    settings.TELECAST_ENCRYPTION_KEYS = [facts.keys["TELECAST_ENCRYPTION_KEYS"]]
    shutil.copytree(folder / "uploads", settings.MEDIA_ROOT, dirs_exist_ok=True)
    dumps.drop_everything(install)
    dumps.load(install, (folder / "dump.sql").read_text())
    return facts


def migrate_and_compare():
    """Every row must keep its values. Returns the earlier rows, by table."""
    tables = set(connection.introspection.table_names()) - MOVED
    columns = {table: _kept(table) for table in tables}
    before = {table: rows for table in tables if (rows := _rows(table, columns[table]))}

    call_command("migrate", verbosity=0)

    for table, rows in before.items():
        assert rows - _rows(table, columns[table]) == set(), table
    return before


def _kept(table):
    with connection.cursor() as cursor:
        found = connection.introspection.get_table_description(cursor, table)
    return [column.name for column in found if column.name not in REWRITTEN.get(table, ())]


def _rows(table, columns):
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(map(connection.ops.quote_name, columns))} FROM {table}")
        return set(map(repr, cursor.fetchall()))
