"""Celery's entry points. Each may be lost or repeated: the database says what is to be done."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from celery import Task, current_task, shared_task, signals
from django.db import InterfaceError, OperationalError

from broadcasts.bot import connecting, updates
from broadcasts.botapi.json_types import Json
from broadcasts.features.automations import dates, scheduler
from broadcasts.features.feeds import feed_runs
from broadcasts.features.inbox import downloads
from broadcasts.features.webhooks import caller
from broadcasts.maintenance import cleanup, nightly
from broadcasts.maintenance import sweep as sweeping
from broadcasts.models import Heartbeat
from broadcasts.monitoring import workers
from broadcasts.runtime import queues, shutdown
from broadcasts.scheduling import firing
from broadcasts.sending import planning
from broadcasts.sending.send_task import SendTask
from subscribers import bulk
from subscribers.importing import background

# Brief, because a delayed message survives crashes badly. The sweep makes any later attempt.
_RETRIED = {
    "autoretry_for": (OperationalError, InterfaceError),
    "max_retries": 2,
    "retry_backoff": True,
    "retry_backoff_max": 2,
    "retry_jitter": True,
}
_GIVE_WAY_SECONDS = 5
_LONG = {
    "soft_time_limit": queues.LONGEST_TASK_SECONDS - 30,
    "time_limit": queues.LONGEST_TASK_SECONDS,
}


@contextmanager
def _in_good_time() -> Iterator[Callable[[], bool]]:
    deadline = time.monotonic() + queues.LONGEST_TASK_SECONDS / 2

    def between_batches() -> bool:
        if current_task:
            workers.note_busy(current_task.request.hostname)
        # Long work gives way while people wait for the bot's answer, but never stands still.
        if updates.is_behind():
            time.sleep(_GIVE_WAY_SECONDS)
        return should_stop() or time.monotonic() > deadline

    with shutdown.deferred() as should_stop:
        yield between_batches


@shared_task(name=queues.SWEEP)
def sweep(unless_within: float = 0, worker: Json | None = None) -> None:
    if worker:
        workers.note(worker)
    if not unless_within or Heartbeat.age("sweep") > unless_within - 1:
        sweeping.sweep()
        if unless_within:  # a worker stands in for beat
            nightly.wake_if_missed()


@shared_task(name=queues.REPORT)
def report_worker(worker: Json) -> None:
    workers.note(worker)


@shared_task(name=queues.PLAN)
def plan(run_id: int) -> None:
    with shutdown.deferred():
        planning.work_on(run_id)


@shared_task(name=queues.SEND, bind=True, ignore_result=False, track_started=True)
def send(task: Task) -> dict[str, object]:
    with shutdown.deferred() as should_stop:
        return SendTask(task.request.id, should_stop).run()


@shared_task(name=queues.FIRE, **_RETRIED)
def fire_schedule(schedule_id: int) -> None:
    firing.fire(schedule_id)


@shared_task(name=queues.READ_FEED)
def read_feed(feed_id: int) -> None:
    with shutdown.deferred():
        feed_runs.work_on(feed_id)


@shared_task(name=queues.UPDATE)
def handle_update(update_pk: int) -> None:
    with shutdown.deferred():
        updates.handle(update_pk)


@shared_task(name=queues.ADVANCE)
def advance_automation(automation_id: int) -> None:
    with shutdown.deferred():
        scheduler.work_on(automation_id)


@shared_task(name=queues.FIND_DATES, **_LONG)
def find_dates(automation_id: int) -> None:
    with _in_good_time() as should_stop:
        dates.find(automation_id, should_stop)


@shared_task(name=queues.IMPORT, **_LONG)
def import_subscribers(job_id: int) -> None:
    with _in_good_time() as should_stop:
        background.work_on(job_id, should_stop)


@shared_task(name=queues.BULK_CHANGE, **_LONG)
def change_subscribers(job_id: int) -> None:
    with _in_good_time() as should_stop:
        bulk.work_on(job_id, should_stop)


@shared_task(name=queues.CALL_WEBHOOK)
def call_webhook() -> None:
    caller.start()


@signals.worker_process_shutdown.connect
@signals.worker_shutdown.connect
def _stop_calling(**kwargs: object) -> None:
    caller.stop()


@shared_task(name=queues.FETCH_FILES)
def fetch_files() -> None:
    downloads.start()


@shared_task(name=queues.CHECK_BOTS)
def check_bots() -> None:
    connecting.look_after_all()


@shared_task(name=queues.CLEAN_UP, **_LONG, **_RETRIED)
def clean_up() -> None:
    with _in_good_time() as should_stop:
        cleanup.clean_up(should_stop)
