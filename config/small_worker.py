"""The worker of `up` with the SQLite broker: one parent, and a pool of its own for each queue.

Each process takes 20 MB or more, so a pool forks one when it has work for it, and lets it go later.
"""

import sys
import threading
import time
from dataclasses import dataclass
from itertools import count
from typing import Any

from billiard import pool as billiard
from celery.concurrency import prefork
from celery.concurrency.base import BasePool

from broadcasts.runtime import cpu_priority, queues
from config import blocking_pool, sqlite_broker
from config.celery import app


@dataclass(frozen=True)
class Size:
    most: int
    most_in_hand: int  # further tasks wait in the broker
    last_stays_seconds: float  # for which the last process stays without work
    turn_seconds: float = 0  # tasks take turns in one process until they are this old


SIZES = {
    # Webhook calls and downloads can each hold one process.
    "fast": Size(most=3, most_in_hand=12, last_stays_seconds=60, turn_seconds=0.25),
    "send": Size(most=3, most_in_hand=3, last_stays_seconds=15),
    "slow": Size(most=1, most_in_hand=1, last_stays_seconds=1),
}
_SPARE_SECONDS = 1
_POLL_SECONDS, _POLL_SECONDS_IN_A_RUSH = 0.25, 0.03


class _QueuePool(blocking_pool.Pool):
    """Celery's autoscaler knows only one pool, and looks only once a second with this broker."""

    def __init__(self, queue: str, **options: Any) -> None:
        self._queue, self._size = queue, SIZES[queue]
        self._taken_at: dict[billiard.ApplyResult, float] = {}
        self._wanted_until: dict[int, float] = {}  # by the number of processes
        self._resizing = threading.RLock()
        super().__init__(
            0, self._start_child, on_process_exit=prefork.process_destructor, **options
        )

    def is_full(self) -> bool:
        with self._resizing:
            if self._taken_at:
                self.maintain_pool()
            return len(self._taken_at) >= self._size.most_in_hand

    def take(self, *call: object, **options: Any) -> billiard.ApplyResult | None:
        with self._resizing:
            if job := self.apply_async(*call, **options):
                self._taken_at[job] = time.monotonic()
            self.maintain_pool()
        return job

    def _start_child(self, *arguments: object) -> None:
        if self._queue == "slow":
            cpu_priority.lower()
        prefork.process_initializer(*arguments)

    def _maintain_pool(self) -> None:
        """One of billiard's threads also calls this, about once a second."""
        with self._resizing:
            self._taken_at = {job: at for job, at in self._taken_at.items() if not job.ready()}
            wanted = self._wanted(time.monotonic())
            for _spare in range(wanted, self._processes):
                # Through the queue of tasks, because a signal could meet a process as it takes one.
                self.apply_async(sys.exit, [billiard.EX_RECYCLE])
            self._processes: int = wanted
            super()._maintain_pool()

    def _wanted(self, now: float) -> int:
        young = sum(now - at < self._size.turn_seconds for at in self._taken_at.values())
        if needed := min(len(self._taken_at) - young + bool(young), self._size.most):
            self._wanted_until[needed] = now + _SPARE_SECONDS
            self._wanted_until[1] = now + self._size.last_stays_seconds
        return max((size for size, end in self._wanted_until.items() if end > now), default=0)

    def _avail_index(self) -> int:
        """No two of the worker's processes may share one, since it is their row of statistics."""
        numbers = count(queues.NAMES.index(self._queue), len(queues.NAMES))
        return next(n for n in numbers if all(child.index != n for child in self._pool))


class Pools(BasePool):
    def on_start(self) -> None:
        options = self.options | {"putlocks": False, "enable_timeouts": True}
        self._pools = {queue: _QueuePool(queue, **options) for queue in SIZES}
        sqlite_broker.Channel.is_full = staticmethod(lambda queue: self._pools[queue].is_full())

    def on_apply(
        self, target: object, args: tuple[Any, ...], kwargs: object, **options: Any
    ) -> Any:
        _name, _id, request, *_message = args
        pool = self._pools.get(request["delivery_info"]["routing_key"], self._pools["fast"])
        job = pool.take(target, args, kwargs, **options | {"waitforslot": False})
        is_rush = self._pools["fast"].is_full()
        sqlite_broker.Transport.polling_interval = (
            _POLL_SECONDS_IN_A_RUSH if is_rush else _POLL_SECONDS
        )
        return job

    def on_close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def on_stop(self) -> None:
        self.on_close()
        for pool in self._pools.values():
            pool.join()

    def on_terminate(self) -> None:
        for pool in self._pools.values():
            pool.terminate()

    def _get_info(self) -> dict[str, object]:
        children = [child.pid for pool in self._pools.values() for child in pool._pool]
        return {**super()._get_info(), "processes": [pid for pid in children if pid]}


if __name__ == "__main__":
    worker = app.Worker(
        pool_cls=Pools,
        concurrency=sum(size.most for size in SIZES.values()),
        prefetch_multiplier=0,  # a limit on all the queues together would let one hold up the rest
        loglevel="WARNING",
        without_gossip=True,
        without_mingle=True,
    )
    worker.start()
    sys.exit(worker.exitcode)
