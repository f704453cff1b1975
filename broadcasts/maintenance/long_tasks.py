"""The time limits of long tasks, and how they give way to other work."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from celery import current_task

from broadcasts.bot import updates
from broadcasts.monitoring import workers
from broadcasts.runtime import queues, shutdown

_GIVE_WAY_SECONDS = 5
LIMITS = {
    "soft_time_limit": queues.LONGEST_TASK_SECONDS - 30,
    "time_limit": queues.LONGEST_TASK_SECONDS,
}


@contextmanager
def in_good_time() -> Iterator[Callable[[], bool]]:
    deadline = time.monotonic() + queues.LONGEST_TASK_SECONDS / 2

    def between_batches() -> bool:
        if current_task:
            workers.note_busy(current_task.request.hostname)
        # Long work gives way while people wait for the bot's reply, but never stands still.
        if updates.is_behind():
            time.sleep(_GIVE_WAY_SECONDS)
        return should_stop() or time.monotonic() > deadline

    with shutdown.deferred() as should_stop:
        yield between_batches
