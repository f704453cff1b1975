"""A kombu transport that keeps messages in an SQLite file, for installs without a broker.

kombu's own needs SQLAlchemy, which takes more memory than Django, and is unsafe across a fork.
The tables are the same as its.

The file may be lost at any time, since the sweep repeats every message. So each statement opens it
afresh, and no write-ahead log is kept, whose files could outlive it.
"""

import os
import sqlite3
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from queue import Empty

from kombu.transport import virtual
from kombu.utils import json

from config import environment

_SET_UP = """
PRAGMA synchronous = OFF;
PRAGMA journal_mode = DELETE;
CREATE TABLE IF NOT EXISTS kombu_queue (id INTEGER PRIMARY KEY, name VARCHAR(200) UNIQUE);
CREATE TABLE IF NOT EXISTS kombu_message (
    id INTEGER PRIMARY KEY, visible BOOLEAN, timestamp DATETIME, payload TEXT NOT NULL,
    version SMALLINT NOT NULL, queue_id INTEGER
);
"""
_QUEUE = "(SELECT id FROM kombu_queue WHERE name = :queue)"
_WAITING = f"FROM kombu_message WHERE visible AND queue_id = {_QUEUE}"
_FIRST = f"SELECT min(id) {_WAITING}"
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)  # as a power cut can leave it

_in_use = threading.Lock()


class Channel(virtual.Channel):
    # A worker with a pool for each queue says here which of them can take no more.
    is_full: Callable[[str], bool] = staticmethod(lambda queue: False)

    def prepare(self, queues: Iterable[str]) -> None:
        for queue in queues:
            self._new_queue(queue)

    def _new_queue(self, queue: str, **kwargs: object) -> None:
        if not self._run(f"SELECT {_QUEUE}", queue)[0][0]:
            self._run("INSERT OR IGNORE INTO kombu_queue (name) VALUES (:queue)", queue)

    def _put(self, queue: str, payload: object, **kwargs: object) -> None:
        self._new_queue(queue)
        insert = "INSERT INTO kombu_message (visible, version, payload, queue_id)"
        self._run(f"{insert} VALUES (1, 1, :payload, {_QUEUE})", queue, json.dumps(payload))

    def _get(self, queue: str) -> object:
        # Nearly every poll finds nothing, and need not take the write lock to learn that.
        if not self.is_full(queue) and self._run(_FIRST, queue)[0][0]:
            take = f"DELETE FROM kombu_message WHERE id = ({_FIRST}) RETURNING payload"
            if taken := self._run(take, queue):
                return json.loads(taken[0][0])
        raise Empty

    def _size(self, queue: str) -> int:
        return int(self._run(f"SELECT count(*) {_WAITING}", queue)[0][0])

    def _purge(self, queue: str) -> int:
        return len(self._run(f"DELETE {_WAITING} RETURNING id", queue))

    def _run(self, statement: str, queue: str, payload: str = "") -> list[tuple[str | int]]:
        path = environment.broker_file(self.connection.client.hostname)
        values = {"queue": queue, "payload": payload}
        with _in_use:
            try:
                return _execute(path, statement, values)
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in _DAMAGED:
                    raise
            with suppress(FileNotFoundError):
                os.replace(path, f"{path}.damaged")
            return _execute(path, statement, values)


def _execute(path: str, statement: str, values: dict[str, str]) -> list[tuple[str | int]]:
    with closing(sqlite3.connect(path, 30, isolation_level=None)) as database:
        database.executescript(_SET_UP)
        return database.execute(statement, values).fetchall()


class Transport(virtual.Transport):
    Channel = Channel
    driver_type, driver_name = "sql", "sqlite3"
    can_parse_url = True
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.OperationalError)


if sys.platform != "win32":
    # A child that inherits an open SQLite connection believes that it holds the parent's locks.
    os.register_at_fork(
        before=_in_use.acquire,
        after_in_parent=_in_use.release,
        after_in_child=_in_use.release,
    )
