"""Task names and their queues. Lower layers publish by name and never import the tasks."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from celery import current_app
from django.db import transaction

logger = logging.getLogger(__name__)

SWEEP = "telecast.sweep"
REPORT = "telecast.report_worker"  # which has no route: a worker sends it to its own queue
PLAN = "telecast.plan"
SEND = "telecast.send"
FIRE = "telecast.fire_schedule"
UPDATE = "telecast.handle_update"
IMPORT = "telecast.import_subscribers"
BULK_CHANGE = "telecast.change_subscribers"
ATTRIBUTE_CHANGE = "telecast.change_attribute"
CLEAN_UP = "telecast.clean_up"
BACK_UP = "telecast.back_up"
CALL_WEBHOOK = "telecast.call_webhook"
FETCH_FILES = "telecast.fetch_files"
ADVANCE = "telecast.advance_automation"
FIND_DATES = "telecast.find_dates"
READ_FEED = "telecast.read_feed"
CHECK_BOTS = "telecast.check_bots"
CHECK_CHANNELS = "telecast.check_channels"
COUNT_TOTALS = "telecast.count_totals"

NAMES = ("fast", "send", "slow")
ROUTES = {
    **dict.fromkeys((SWEEP, PLAN, FIRE, UPDATE, CALL_WEBHOOK, FETCH_FILES, ADVANCE), "fast"),
    SEND: "send",
    BACK_UP: "slow",
    ATTRIBUTE_CHANGE: "slow",
    **dict.fromkeys((IMPORT, BULK_CHANGE, CLEAN_UP, CHECK_BOTS, FIND_DATES, READ_FEED), "slow"),
    COUNT_TOTALS: "slow",
    CHECK_CHANNELS: "slow",
}

WAKE_UP_SECONDS = 10
LONGEST_TASK_SECONDS = 3000
_REST_AFTER_FAILURE_SECONDS = 5

_resting_until = 0.0
_gathered: ContextVar[list[tuple[str, dict[str, object]]] | None] = ContextVar(
    "wake-ups", default=None
)


@contextmanager
def gathered() -> Iterator[None]:
    """Holds the block's wake-ups back until its end, and publishes equal ones once."""
    held: list[tuple[str, dict[str, Any]]] = []
    token = _gathered.set(held)
    try:
        yield
    finally:
        _gathered.reset(token)
        for task, kwargs in held:
            publish(task, **kwargs)


def publish(task: str, queue: str | None = None, **kwargs: Any) -> None:
    """Wake a worker. A message that fails or expires is left to the sweep, which repeats it."""
    global _resting_until
    if (held := _gathered.get()) is not None:
        if (task, kwargs) not in held:
            held.append((task, kwargs))
        return
    # One request may publish many times, and must not wait for a dead broker at each.
    if time.monotonic() < _resting_until:
        return
    try:
        current_app.send_task(
            task, kwargs=kwargs, queue=queue, expires=WAKE_UP_SECONDS, ignore_result=task != SEND
        )
    except Exception as error:
        _resting_until = time.monotonic() + _REST_AFTER_FAILURE_SECONDS
        logger.warning("The broker did not take %s; the sweep will repeat it: %s", task, error)


def publish_on_commit(task: str, **kwargs: Any) -> None:
    transaction.on_commit(partial(publish, task, **kwargs))
