"""What a worker counts about itself, in memory that it shares with its pool children."""

import mmap
import os
from bisect import bisect_left
from contextlib import suppress
from typing import Any

import psutil
from billiard.process import current_process

from broadcasts.runtime import queues

# A name alone, or a queue with "seconds" or with one of the bounds below.
_Counter = str | tuple[str, str | float]

WAIT_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.15, 0.3, 0.9, 3.1, 10, float("inf"))
_COUNTERS: list[_Counter] = [
    "retries",
    "time_limits",
    *((queue, part) for queue in queues.NAMES for part in ("seconds", *WAIT_BOUNDS)),
]
# A row per process, so that none needs a lock, which a killed child would never release.
_ROWS = 128
_BYTES = 8 * _ROWS * len(_COUNTERS)
_cells = memoryview(bytearray(_BYTES)).cast("d")


def share_with_children() -> None:
    """Call this before the pool forks."""
    global _cells
    _cells = memoryview(mmap.mmap(-1, _BYTES)).cast("d")


def count(counter: _Counter, amount: float = 1) -> None:
    row = (getattr(current_process(), "index", -1) + 1) % _ROWS
    _cells[row * len(_COUNTERS) + _COUNTERS.index(counter)] += amount


def count_wait(queue: str, seconds: float) -> None:
    count((queue, "seconds"), seconds)
    count((queue, WAIT_BOUNDS[bisect_left(WAIT_BOUNDS, seconds)]))


def read(consumed: list[str], pool_pids: list[int]) -> dict[str, Any]:
    memory, cpu = 0, 0.0
    for pid in {os.getpid(), *pool_pids}:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            memory = max(memory, process.memory_info().rss)  # a sum would repeat what they share
            cpu += sum(process.cpu_times()[:4])  # with the children that have ended
    return {
        "processes": len(pool_pids) or 1,
        "memory_bytes": memory,
        "cpu_seconds": cpu,
        "retries": _total("retries"),
        "time_limits": _total("time_limits"),
        "waits": {
            queue: {
                "seconds": _total((queue, "seconds")),
                "counts": [_total((queue, bound)) for bound in WAIT_BOUNDS],
            }
            for queue in consumed
            if queue in queues.NAMES
        },
    }


def _total(counter: _Counter) -> float:
    return sum(_cells[_COUNTERS.index(counter) :: len(_COUNTERS)])
