"""Lets calls that arrive together in one process share a transaction.

Most of a small write's time goes to its queries and to the wait for the disk, and a batch needs
no more of either. A call that comes alone goes at once, and those that come meanwhile form the next
batch. Each returns only after its commit.
"""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from django.db import connection

from broadcasts.runtime import queues

Item = TypeVar("Item")
Result = TypeVar("Result")
Store = Callable[[list[Item]], Sequence[Result | Exception]]

_GATHERING_SECONDS = 0.02


@dataclass
class _Batch(Generic[Item, Result]):
    items: list[Item] = field(default_factory=list)
    results: Sequence[Result | Exception] = ()
    is_done: threading.Event = field(default_factory=threading.Event)


class _Answered:
    """Counts the calls that were just answered. A busy server soon has as many new ones, and a
    batch that did not wait for those would be half as large."""

    def __init__(self) -> None:
        self._count, self._until = 0, 0.0
        self._change = threading.Condition()

    def add(self, count: int) -> None:
        with self._change:
            now = time.monotonic()
            self._count = count + (self._count if now < self._until else 0)
            self._until = now + _GATHERING_SECONDS

    def replace_one(self) -> None:
        with self._change:
            self._count = max(0, self._count - 1)
            if not self._count:
                self._change.notify_all()

    def wait_until_replaced(self) -> None:
        with self._change:
            self._change.wait_for(lambda: not self._count, self._until - time.monotonic())


_answered = _Answered()
_lock = threading.Lock()
_open: dict[Hashable, _Batch[Any, Any]] = {}  # by group, the batch that can still be joined
_last: dict[Hashable, _Batch[Any, Any]] = {}  # by line, the batch that the next must wait for


def run(group: Hashable, item: Item, store: Store[Item, Result]) -> Result:
    """Any caller's `store` may get the items of the same `group`, and returns a result for each.

    An exception among the results is raised to that caller. If `store` itself raises one, it gets
    each item again by itself, so it must leave nothing half done.
    """
    if connection.in_atomic_block:  # nobody else's write may depend on this transaction
        return _unwrapped(store([item])[0])
    # SQLite has one lock, and its waiters sleep for ever longer. So here all stand in one line.
    line = None if connection.vendor == "sqlite" else group
    with _lock:
        batch: _Batch[Item, Result] = _open.setdefault(group, _Batch())
        place = len(batch.items)
        batch.items.append(item)
        if not place:
            ahead, _last[line] = _last.get(line), batch
    _answered.replace_one()
    if place:
        batch.is_done.wait()
        return _unwrapped(batch.results[place])
    with queues.gathered():
        try:
            if ahead:
                ahead.is_done.wait()
            _answered.wait_until_replaced()
            with _lock:
                del _open[group]
            batch.results = _results(batch.items, store)
        finally:
            with _lock:
                if _last[line] is batch:
                    del _last[line]
            _answered.add(len(batch.items))
            batch.is_done.set()
    return _unwrapped(batch.results[0])


def _results(items: list[Item], store: Store[Item, Result]) -> Sequence[Result | Exception]:
    try:
        return store(items)
    except Exception as error:
        if len(items) == 1:
            return [error]
    return [_results([item], store)[0] for item in items]


def _unwrapped(result: Result | Exception) -> Result:
    if isinstance(result, Exception):
        raise result
    return result
