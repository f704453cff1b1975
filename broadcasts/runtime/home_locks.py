"""Locks in the home. The system frees them when a process dies, and containers share them."""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from django.conf import settings
from django.db import connection

from broadcasts.runtime import command_line
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

if sys.platform != "win32":
    import fcntl

# PostgreSQL lists sessions under this name, so a service on another machine is noticed too.
_SERVICE = "telecast-service"


def unfinished_restore() -> Path:
    """The file that exists from a restore's first change to its last."""
    return settings.TELECAST_HOME / "unfinished-restore.json"


@contextmanager
def using() -> Iterator[None]:
    """Keeps a restore out for the block."""
    with _locked(settings.TELECAST_HOME, is_shared=True) as is_held:
        if not is_held:
            raise Refusal(_("A backup is being restored. Try again when that has finished."))
        if unfinished_restore().exists():
            words = _("A restore was interrupted. Run “%s” again.")
            raise Refusal(words % command_line.of("restore"))
        yield


@cache
def use_until_exit() -> None:
    """For a service."""
    os.environ.setdefault("PGAPPNAME", _SERVICE)
    lock = using()
    lock.__enter__()
    atexit.register(lock.__exit__, None, None, None)


@contextmanager
def alone() -> Iterator[None]:
    """Refuses a home that is in use, and keeps every other process out for the block."""
    with _locked(settings.TELECAST_HOME) as is_held:
        if not is_held or _is_up() or _has_services_elsewhere():
            words = _("Telecast is running in %s. Stop all its processes first.")
            raise Refusal(words % settings.TELECAST_HOME)
        yield


@contextmanager
def in_turn(name: str, waits: bool = True) -> Iterator[bool]:
    """One process at a time does the work of that name. Yields whether it is this one's turn."""
    path = settings.TELECAST_HOME / f".{name}.lock"
    with _locked(path, waits=waits, flags=os.O_RDWR | os.O_CREAT) as is_held:
        yield is_held


def _is_up() -> bool:
    """An `up` of an earlier version, which was not yet restarted, holds only this lock."""
    path = settings.TELECAST_HOME / "logs/.lock"
    if sys.platform == "win32" or not path.exists():
        return False
    with path.open("a") as file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except OSError:
            return True
    return False


def _has_services_elsewhere() -> bool:
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
            "AND application_name = %s AND pid <> pg_backend_pid()",
            [_SERVICE],
        )
        return bool(cursor.fetchone())


@contextmanager
def _locked(
    path: Path, is_shared: bool = False, waits: bool = False, flags: int = os.O_RDONLY
) -> Iterator[bool]:
    if sys.platform == "win32":  # which has no such locks
        yield True
        return
    kind = (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | (0 if waits else fcntl.LOCK_NB)
    descriptor, is_held = os.open(path, flags, 0o600), True
    try:
        try:
            fcntl.flock(descriptor, kind)
        except BlockingIOError:
            is_held = False
        yield is_held
    finally:
        os.close(descriptor)
