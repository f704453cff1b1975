"""Tells long tasks that their worker is stopping, which Celery does not do."""

import mmap
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_announced: mmap.mmap | bytearray = bytearray(1)


def share_with_children() -> None:
    """Call this before the pool forks."""
    global _announced
    _announced = mmap.mmap(-1, 1)


def announce() -> None:
    _announced[0] = 1


@contextmanager
def deferred() -> Iterator[Callable[[], bool]]:
    """Put off this process's SIGTERM until the block ends. Yields "should I stop?"."""
    signalled = threading.Event()
    can_handle_signals = threading.current_thread() is threading.main_thread()
    if can_handle_signals:
        previous = signal.signal(signal.SIGTERM, lambda *_: signalled.set())
    try:
        yield lambda: signalled.is_set() or bool(_announced[0])
    finally:
        if can_handle_signals:
            signal.signal(signal.SIGTERM, previous)
        if signalled.is_set():
            signal.raise_signal(signal.SIGTERM)
