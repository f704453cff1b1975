"""Makes the calls that are due, in threads that a task only starts.

A slow receiver thus takes no place in any worker's pool, and no process is kept for webhooks. One
caller works at a time. If its process ends, the sweep starts another, which repeats what was open.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from queue import SimpleQueue
from threading import Event, Thread

from django.db import connection
from django.db.models import QuerySet

from broadcasts.features.webhooks import attempts, outbox
from broadcasts.features.webhooks import operator_webhook as operators_webhook
from broadcasts.models import Heartbeat, WebhookCall
from broadcasts.runtime import logs, queues
from subscribers import clock

MOST_AT_ONCE = 10  # for each webhook, so that a dead one fills only its own share
_LEASE_NAME = "webhooks"
_LEASE = timedelta(seconds=10)
_RENEW_AFTER = timedelta(seconds=2)
_BUSY_SECONDS, _IDLE_SECONDS = 0.05, 0.25  # between two passes
_STAY_SECONDS = 2 * outbox.WAKE_EVERY_SECONDS
_LAST_ANSWERS_SECONDS = 1

_threads: dict[Callable[[], None], Thread] = {}
_stopping = Event()


def wake_due(now: datetime) -> None:
    is_at_work = Heartbeat.objects.filter(name=_LEASE_NAME, at__gt=now - _LEASE).exists
    if attempts.webhooks_with_work(now).exists() and not is_at_work():
        queues.publish(queues.CALL_WEBHOOK)


def start() -> None:
    """Returns at once."""
    _in_thread(work)
    if operators_webhook.due(clock.now()).exists():
        _in_thread(operators_webhook.post_due)


def stop() -> None:
    """For a process that is about to end. It waits a moment, so that few calls are repeated."""
    _stopping.set()
    deadline = time.monotonic() + _LAST_ANSWERS_SECONDS + 0.5
    for thread in _threads.values():
        thread.join(max(0, deadline - time.monotonic()))


def work(stay_seconds: float = _STAY_SECONDS) -> None:
    """Calls until nothing has been due for `stay_seconds`."""
    caller = _Caller()
    if caller.take_lease():
        try:
            caller.run(stay_seconds)
        finally:
            caller.lease().delete()


def _in_thread(job: Callable[[], None]) -> None:
    def run() -> None:
        with logs.survived("Calling webhooks"):
            job()
        connection.close()

    if job not in _threads or not _threads[job].is_alive():
        _threads[job] = Thread(target=run, daemon=True)
        _threads[job].start()


class _Caller:
    def __init__(self) -> None:
        self._open: dict[int, set[int]] = defaultdict(set)  # calls, by webhook
        self._answered: SimpleQueue[attempts.Made] = SimpleQueue()
        self._renewed_at = clock.now()

    def lease(self) -> QuerySet[Heartbeat]:
        return Heartbeat.objects.filter(name=_LEASE_NAME, at=self._renewed_at)

    def take_lease(self) -> bool:
        now = self._renewed_at
        row, is_new = Heartbeat.objects.get_or_create(name=_LEASE_NAME, defaults={"at": now})
        if is_new or row.at > now - _LEASE:
            return is_new
        return bool(Heartbeat.objects.filter(name=_LEASE_NAME, at=row.at).update(at=now))

    def run(self, stay_seconds: float) -> None:
        busy_at = time.monotonic()
        while not _stopping.is_set() and self._keep_lease(now := clock.now()):
            has_moved = self._record() | self._launch(now)
            if has_moved or self._is_waiting():
                busy_at = time.monotonic()
            elif time.monotonic() - busy_at >= stay_seconds:
                return
            _stopping.wait(_BUSY_SECONDS if has_moved else _IDLE_SECONDS)
        deadline = time.monotonic() + _LAST_ANSWERS_SECONDS
        while self._is_waiting() and time.monotonic() < deadline:
            time.sleep(_BUSY_SECONDS)
            self._record()

    def _keep_lease(self, now: datetime) -> bool:
        if now - self._renewed_at > _RENEW_AFTER:
            if not self.lease().update(at=now):
                return False
            self._renewed_at = now
        return True

    def _is_waiting(self) -> bool:
        return any(self._open.values())

    def _record(self) -> bool:
        made = [self._answered.get() for _ in range(self._answered.qsize())]
        if made:
            attempts.record(made)
        for call, _asked_wait in made:
            self._open[call.webhook_id].remove(call.pk)
        return bool(made)

    def _launch(self, now: datetime) -> bool:
        has_room = False
        for webhook in attempts.webhooks_with_work(now).select_related("bot"):
            busy = self._open[webhook.pk]
            if len(busy) < MOST_AT_ONCE:
                has_room = True
                for call in attempts.claim(webhook, MOST_AT_ONCE - len(busy), busy, now):
                    busy.add(call.pk)
                    Thread(target=self._make, args=[call], daemon=True).start()
        return has_room

    def _make(self, call: WebhookCall) -> None:
        self._answered.put(attempts.make(call))
