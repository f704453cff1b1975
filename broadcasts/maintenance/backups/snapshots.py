"""A whole database as one file, for SQLite and for PostgreSQL."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from django.db import connection

from broadcasts.maintenance import backup_mark
from broadcasts.maintenance.backups import room
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


class SQLite:
    title, file_name = "SQLite", "telecast.sqlite3"

    def write(self, file: Path) -> None:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT (page_count - freelist_count) * page_size "
                "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
            room.require(file.parent, cursor.fetchone()[0])
            cursor.execute("VACUUM INTO %s", [str(file)])
        file.chmod(0o600)
        with _opened(file) as copy:
            copy.execute(f"DELETE FROM {backup_mark.TABLE}")

    def verify(self, file: Path) -> None:
        with _opened(file) as copy:
            (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise Refusal(_("The database is damaged: %s") % verdict)

    def migrations(self, file: Path) -> set[tuple[str, str]]:
        with _opened(file) as copy:
            return set(copy.execute("SELECT app, name FROM django_migrations"))

    def load(self, file: Path) -> None:
        """In one transaction, which a rename is not, because of the log beside the database."""
        connection.close()
        live = Path(connection.settings_dict["NAME"])
        room.require(live.parent, file.stat().st_size)
        with _opened(file) as copy, _opened(live) as target:
            copy.backup(target)


class PostgreSQL:
    title, file_name = "PostgreSQL", "telecast.pgdump"

    def write(self, file: Path) -> None:
        options = ["--format=custom", f"--exclude-table-data={backup_mark.TABLE}"]
        with room.new_file(file) as copy, _output_of("pg_dump", *options) as dump:
            shutil.copyfileobj(dump, copy)

    def verify(self, file: Path) -> None:
        _run("pg_restore", f"--file={os.devnull}", str(file))

    def migrations(self, file: Path) -> set[tuple[str, str]]:
        text = _run("pg_restore", "--data-only", "--table=django_migrations", "--file=-", str(file))
        rows = [line.split("\t") for line in text.splitlines()]
        return {(row[1], row[2]) for row in rows if len(row) == 4}

    def load(self, file: Path) -> None:
        """In one transaction, which commits only if the whole dump has arrived."""
        tables = ", ".join(map(connection.ops.quote_name, connection.introspection.table_names()))
        connection.close()
        # A newer version's tables are not in the dump, so pg_restore's own --clean would miss them.
        drop = f"DROP TABLE {tables} CASCADE;" if tables else ""
        options = ["--no-owner", "--no-privileges", "--no-comments", "--clean", "--if-exists"]
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            script = Path(scratch, "load.sql")
            with room.new_file(script) as sql:
                sql.write(f"SET lock_timeout = '20s'; {drop}\n".encode())
                with _output_of("pg_restore", *options, "--file=-", str(file)) as statements:
                    # An administrator may own the extension.
                    sql.writelines(s for s in statements if not s.startswith(b"DROP EXTENSION "))
            strict = ["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1"]
            _run("psql", *strict, "--quiet", f"--file={script}")


def of_this_install() -> SQLite | PostgreSQL:
    return SQLite() if connection.vendor == "sqlite" else PostgreSQL()


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(file, isolation_level=None)) as database:
            yield database
    except sqlite3.Error as error:
        raise Refusal(_("The database cannot be used: %s") % error) from None


def _run(program: str, *arguments: str) -> str:
    with _output_of(program, *arguments) as output:
        return output.read().decode(errors="replace")


@contextmanager
def _output_of(program: str, *arguments: str) -> Iterator[IO[bytes]]:
    if not shutil.which(program):
        raise Refusal(_("Backups of PostgreSQL need %s: install postgresql-client.") % program)
    database = connection.settings_dict
    access = {f"PG{name}": database[name] for name in ("HOST", "PORT", "USER", "PASSWORD")}
    access |= {f"PG{name.upper()}": value for name, value in database["OPTIONS"].items()}
    access["PGDATABASE"] = database["NAME"]
    with tempfile.TemporaryFile() as errors:
        with subprocess.Popen(
            [program, *arguments],
            env=os.environ | {name: str(value) for name, value in access.items() if value},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process:
            assert process.stdout
            yield process.stdout
        if process.returncode:
            errors.seek(0)
            raise Refusal(errors.read().decode(errors="replace").strip() or f"{program}: killed")
