"""The task that makes the webhook calls that are due, each in a thread that ends with it."""

import sys
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor

from broadcasts.features.webhooks import attempts, outbox
from broadcasts.models import WebhookCall
from broadcasts.runtime import queues
from broadcasts.runtime.exclusive_tasks import ExclusiveTask, SecondsLeft
from subscribers import clock

MOST_AT_ONCE = 10  # for each webhook, so that a dead one fills only its own share
_BUSY_SECONDS, _IDLE_SECONDS = 0.05, 0.25  # between two passes
_STAY_SECONDS = 2 * outbox.WAKE_EVERY_SECONDS

TASK = ExclusiveTask(queues.CALL_WEBHOOK, 30, lambda now: attempts.webhooks_with_work(now).exists())


def work(stay_seconds: float = _STAY_SECONDS) -> None:
    """Calls until nothing has been due for `stay_seconds`, or the task's time is up."""
    with ThreadPoolExecutor(sys.maxsize) as threads:  # each webhook's share is the limit
        TASK.run(lambda seconds_left: _Caller(threads).run(seconds_left, stay_seconds))


class _Caller:
    def __init__(self, threads: ThreadPoolExecutor) -> None:
        self._threads = threads
        self._open: dict[Future[attempts.Made], WebhookCall] = {}
        self._slowest: dict[int, float] = defaultdict(float)  # seconds, by webhook

    def run(self, seconds_left: SecondsLeft, stay_seconds: float) -> None:
        busy_at = time.monotonic()
        while (left := seconds_left()) or self._open:
            has_moved = self._record() | self._launch(left)
            if has_moved or self._open:
                busy_at = time.monotonic()
            elif time.monotonic() - busy_at >= stay_seconds:
                return
            time.sleep(_BUSY_SECONDS if has_moved else _IDLE_SECONDS)

    def _record(self) -> bool:
        if done := [future for future in self._open if future.done()]:
            attempts.record([future.result() for future in done])
        for future in done:
            del self._open[future]
        return bool(done)

    def _launch(self, seconds_left: float) -> bool:
        has_room, now = False, clock.now()
        for webhook in attempts.webhooks_with_work(now).select_related("bot"):
            busy = [call.pk for call in self._open.values() if call.webhook_id == webhook.pk]
            room = (MOST_AT_ONCE if webhook.bot_id else 1) - len(busy)
            # A call that outlasted the task's time would keep the others waiting for a successor.
            if room and self._slowest[webhook.pk] < seconds_left:
                has_room = True
                for call in attempts.claim(webhook, room, busy, now):
                    self._open[self._threads.submit(self._make, call)] = call
        return has_room

    def _make(self, call: WebhookCall) -> attempts.Made:
        began = time.monotonic()
        made = attempts.make(call)
        took = time.monotonic() - began
        self._slowest[call.webhook_id] = max(took, self._slowest[call.webhook_id])
        return made
