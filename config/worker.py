"""What Telecast adds to a Celery worker process."""

import gc
import logging
import sys
import time
from typing import Any

import celery
from billiard.process import current_process
from celery import bootsteps, signals
from celery.worker import request, state
from django.db import close_old_connections
from django.db.backends.signals import connection_created
from kombu.asynchronous.timer import Entry

from broadcasts.runtime import cpu_priority, parent_death, queues, shutdown, worker_stats
from config import blocking_pool
from config.sqlite_broker import Transport
from subscribers.errors import Refusal

STAND_IN_SECONDS = 4
_RINGS_PER_OWN_REPORT = 3
# Of the SQLite broker. Polling is much of what an idle install does.
_POLL_SECONDS = {"fast": 0.25, "send": 0.5, "slow": 1}


class SweepTimer(bootsteps.StartStopStep):
    """Stands in for beat, and carries the worker's vitals: this process leaves the database alone.

    It is a step of the consumer, because Celery clears all timers when it loses the broker.
    """

    requires = ("celery.worker.consumer.connection:Connection",)
    _entry: Entry | None = None
    _rings = 0

    def start(self, worker: Any) -> None:
        self._entry = worker.timer.call_repeatedly(STAND_IN_SECONDS, self._ring, (worker,))

    def stop(self, parent: object) -> None:
        if self._entry:
            self._entry.cancel()

    shutdown = stop

    def _ring(self, worker: Any) -> None:
        consumed = sorted(worker.app.amqp.queues.consume_from)
        active = len(state.active_requests)
        tasks = {"active": active, "reserved": max(0, len(state.reserved_requests) - active)}
        report = {
            "name": worker.hostname,
            "queues": consumed,
            "vitals": worker_stats.read(consumed, worker.pool.info.get("processes", [])) | tasks,
        }
        queues.publish(queues.SWEEP, unless_within=STAND_IN_SECONDS, worker=report)
        # The sweep's queue may have no worker. A full pool would only let these reports pile up.
        has_room = active < (worker.controller.max_concurrency or worker.controller.concurrency)
        if "fast" not in consumed and has_room and self._rings % _RINGS_PER_OWN_REPORT == 0:
            queues.publish(queues.REPORT, queue=consumed[0], worker=report)
        self._rings += 1


class Request(request.Request):
    def on_timeout(self, soft: bool, timeout: float) -> None:
        worker_stats.count("time_limits")
        super().on_timeout(soft, timeout)


class Task(celery.Task):
    Request = Request

    def before_start(self, *args: object) -> None:
        """The database may have been down at the worker's start, or restored since."""
        from broadcasts.maintenance import startup  # it needs the models

        startup.prepare()


@signals.worker_init.connect
@signals.beat_init.connect
def _prepare(**kwargs: object) -> None:
    from broadcasts.maintenance import startup

    try:
        startup.prepare_if_reachable()
    except Refusal as refusal:
        sys.exit(str(refusal))  # Celery would log any other exception, and go on


@signals.worker_init.connect
def _configure(sender: Any, **kwargs: object) -> None:
    shutdown.share_with_children()
    worker_stats.share_with_children()
    # A collection visits every object, which stalls the sending and copies shared memory.
    gc.freeze()
    connection_created.connect(_limit_idle_transactions)
    consumed = set(sender.app.amqp.queues.consume_from)
    if consumed == {"slow"}:
        cpu_priority.lower()
    if sender.app.conf.broker_url.startswith("sqla+"):
        _suit_polling(sender, consumed)


def _suit_polling(worker: Any, consumed: set[str]) -> None:
    from celery.concurrency import prefork  # which commands need not load

    prefork.TaskPool.BlockingPool = blocking_pool.Pool
    Transport.polling_interval = min(_POLL_SECONDS.get(queue, 1) for queue in consumed)
    if consumed == {"fast"}:
        # Without messages in hand, each short task would wait for the next poll.
        worker.prefetch_multiplier = 4


def _limit_idle_transactions(connection: Any, **kwargs: object) -> None:
    # A frozen worker must not keep a bot's pace row locked.
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET idle_in_transaction_session_timeout = '3s'")


@signals.worker_process_init.connect
def _prepare_child(**kwargs: object) -> None:
    # Celery's choice, SIGKILL, would cut off the requests of a child that lost its parent.
    if hasattr(current_process(), "index"):  # a solo worker gets here too, and is no child
        parent_death.stop_with_parent()
    gc.set_threshold(20_000)  # by default, collections come several times in each tick


@signals.worker_shutting_down.connect
def _tell_children(**kwargs: object) -> None:
    shutdown.announce()


@signals.before_task_publish.connect
def _stamp(headers: dict[str, Any], **kwargs: object) -> None:
    headers["published_at"] = time.time()


@signals.task_prerun.connect
def _count_wait(task: Any, **kwargs: object) -> None:
    if task.name in queues.ROUTES and (published_at := task.request.get("published_at")):
        worker_stats.count_wait(queues.ROUTES[task.name], max(0, time.time() - published_at))


@signals.task_prerun.connect
def _drop_broken_connections(**kwargs: object) -> None:
    close_old_connections()


@signals.task_retry.connect
def _count_retry(**kwargs: object) -> None:
    worker_stats.count("retries")


@signals.setup_logging.connect
def _keep_redacting_handler(loglevel: int, **kwargs: object) -> None:
    logging.getLogger().setLevel(loglevel)
    logging.getLogger("broadcasts").setLevel(min(loglevel, logging.INFO))
    logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs addresses, which hold secrets
