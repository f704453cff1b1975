"""Tasks that wait for other programs, with many requests open at once.

One of each name works at a time, so however many programs are slow, it takes one process of a pool.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from broadcasts.models import TaskLease
from broadcasts.runtime import queues, shutdown
from subscribers import clock, leases

_LEASE_SECONDS = 10
_RENEW_SECONDS = 2

SecondsLeft = Callable[[], float]


@dataclass(frozen=True)
class ExclusiveTask:
    name: str
    seconds: float
    has_work: Callable[[datetime], bool]

    def wake_due(self, now: datetime) -> None:
        is_at_work = TaskLease.objects.filter(task=self.name, lease_until__gt=now).exists
        if self.has_work(now) and not is_at_work():
            queues.publish(self.name)

    def run(self, work: Callable[[SecondsLeft], None]) -> None:
        """`work` must keep asking how long it has left, because that renews the lease."""
        TaskLease.objects.get_or_create(task=self.name)
        row = TaskLease.objects.filter(task=self.name)
        leases.end_lapsed(row)
        with shutdown.deferred() as should_stop, leases.leased(row, _LEASE_SECONDS) as lease:
            if not lease:
                return
            work(_countdown(self.seconds, lease, should_stop))
        if self.has_work(clock.now()):
            # Through the sweep, so that in a full pool other work goes before the successor.
            queues.publish(queues.SWEEP)


def _countdown(
    seconds: float, lease: leases.Lease[TaskLease], should_stop: Callable[[], bool]
) -> SecondsLeft:
    deadline, renew_at = time.monotonic() + seconds, 0.0

    def seconds_left() -> float:
        nonlocal deadline, renew_at
        now = time.monotonic()
        if now >= renew_at:
            try:
                with lease.step():
                    renew_at = now + _RENEW_SECONDS
            except leases.LeaseLost:
                deadline = now
        return 0 if should_stop() else max(0, deadline - now)

    return seconds_left
