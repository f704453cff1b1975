"""Celery's entry points. Each may be lost or repeated: the database says what is to be done."""

from celery import Task, shared_task
from django.db import InterfaceError, OperationalError

from broadcasts import registry
from broadcasts.bot import telegram_setup, updates
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import attribute_changes
from broadcasts.maintenance import cleanup, long_tasks, nightly
from broadcasts.maintenance import sweep as sweeping
from broadcasts.maintenance.backups import nightly as nightly_backup
from broadcasts.models import Heartbeat
from broadcasts.monitoring import workers
from broadcasts.runtime import queues, shutdown
from broadcasts.scheduling import firing
from broadcasts.sending import planning
from broadcasts.sending.send_task import SendTask
from subscribers import bulk, extensions
from subscribers.importing import background

# Brief, because a delayed message survives crashes badly. The sweep makes any later attempt.
_RETRIED = {
    "autoretry_for": (OperationalError, InterfaceError),
    "max_retries": 2,
    "retry_backoff": True,
    "retry_backoff_max": 2,
    "retry_jitter": True,
}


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


@shared_task(name=queues.UPDATE)
def handle_update(update_pk: int) -> None:
    with shutdown.deferred():
        updates.handle(update_pk)


@shared_task(name=queues.IMPORT, **long_tasks.LIMITS)
def import_subscribers(job_id: int) -> None:
    with long_tasks.in_good_time() as should_stop:
        background.work_on(job_id, should_stop)


@shared_task(name=queues.BULK_CHANGE, **long_tasks.LIMITS)
def change_subscribers(job_id: int) -> None:
    with long_tasks.in_good_time() as should_stop:
        bulk.work_on(job_id, should_stop)


@shared_task(name=queues.ATTRIBUTE_CHANGE, **long_tasks.LIMITS)
def change_attribute(change_id: int) -> None:
    with long_tasks.in_good_time() as should_stop:
        attribute_changes.work_on(change_id, should_stop)


@shared_task(name=queues.CHECK_BOTS)
def check_bots() -> None:
    telegram_setup.look_after_all()


@shared_task(name=queues.CLEAN_UP, **long_tasks.LIMITS, **_RETRIED)
def clean_up() -> None:
    with long_tasks.in_good_time() as should_stop:
        cleanup.clean_up(should_stop)


@shared_task(name=queues.BACK_UP, **long_tasks.LIMITS)
def back_up() -> None:
    nightly_backup.work()


registry.modules("tasks")
extensions.load()
