"""kombu's SQLite transport, made safe for a worker that forks and kept from growing."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from queue import Empty
from typing import Any

from kombu.transport import sqlalchemy
from sqlalchemy import text

_in_use = threading.RLock()
_ANY_WAITING = (
    "SELECT 1 FROM kombu_message JOIN kombu_queue ON kombu_queue.id = queue_id "
    "WHERE visible AND name = ? LIMIT 1"
)


class Channel(sqlalchemy.Channel):
    def prepare(self, queues: Iterable[str]) -> None:
        with self._connected():
            self.session.execute(text("PRAGMA journal_mode=WAL"))
        for queue in queues:
            self._new_queue(queue)

    def _new_queue(self, queue: str, **kwargs: Any) -> None:
        with self._connected():
            super()._new_queue(queue, **kwargs)

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:
        with self._connected():
            super()._put(queue, payload, **kwargs)

    def _get(self, queue: str) -> Any:
        # Nearly every poll finds nothing, and kombu's own takes the write lock to learn that.
        with _in_use, closing(self.session.bind.raw_connection()) as database:
            if not database.execute(_ANY_WAITING, [queue]).fetchall():
                raise Empty
        with self._connected():
            message = super()._get(queue)
            self.session.query(self.message_cls).filter_by(visible=False).delete()
            self.session.commit()
            return message

    def _size(self, queue: str) -> int:
        with self._connected():
            return super()._size(queue)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        with _in_use, self.session:
            yield


class Transport(sqlalchemy.Transport):
    Channel = Channel


def _disconnect_before_fork() -> None:
    # A child that inherits an open SQLite connection believes that it holds the parent's locks.
    _in_use.acquire()
    for engine, _session in Channel._engines.values():
        engine.dispose()


def _renew_lock_in_child() -> None:
    global _in_use
    _in_use = threading.RLock()


if sys.platform != "win32":
    os.register_at_fork(
        before=_disconnect_before_fork,
        after_in_parent=lambda: _in_use.release(),
        after_in_child=_renew_lock_in_child,
    )
