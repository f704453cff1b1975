"""Puts a sender ahead of the other writers of an SQLite database, which all share one lock."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import OperationalError, connection


@contextmanager
def first_in_line() -> Iterator[None]:
    """SQLite has no queue. Waiters look ever less often, down to every 100 ms, and whoever looks
    first after a commit gets the lock. In this block, this connection looks every millisecond."""
    if connection.vendor != "sqlite":
        yield
        return
    _wait_at_most(0.001)
    try:
        with connection.execute_wrapper(_keep_asking):
            yield
    finally:
        _wait_at_most(_patience())


def _patience() -> float:
    return float(connection.settings_dict["OPTIONS"]["timeout"])


def _wait_at_most(seconds: float) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA busy_timeout = {1000 * seconds:.0f}")


def _keep_asking(execute: Callable[..., object], *statement: object) -> object:
    deadline = time.monotonic() + _patience()
    while True:
        try:
            return execute(*statement)
        except OperationalError as error:
            is_locked = (
                getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
            )
            if not is_locked or time.monotonic() > deadline:
                raise
