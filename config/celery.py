"""The Celery app. Its messages are wake-up calls, so losing or repeating one does no harm."""

import os
from typing import Any

from celery import Celery
from django.conf import settings
from django.db import connection
from kombu.transport import TRANSPORT_ALIASES

from broadcasts.runtime import forks, queues
from config import broker_tls, worker

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

EMBEDDED = settings.CELERY_BROKER_URL.startswith("sqla+")


def _broker_settings() -> dict[str, Any]:
    if EMBEDDED:
        TRANSPORT_ALIASES["sqla"] = "config.sqlite_broker:Transport"
        return {"worker_enable_remote_control": False}
    options: dict[str, Any] = {"max_retries": 0}
    if settings.CELERY_BROKER_URL.startswith("redis"):
        options |= {
            "visibility_timeout": queues.LONGEST_TASK_SECONDS + 600,
            "socket_timeout": 2,
            "socket_connect_timeout": 2,
        }
        return {"broker_transport_options": options}
    return {
        "broker_transport_options": options | {"read_timeout": 2, "write_timeout": 2},
        # RabbitMQ 4.3 refuses a queue that is neither durable nor exclusive. An exclusive one would
        # lock out a worker while another of its name is connected. Unused, these still expire.
        "control_queue_durable": True,
        "event_queue_durable": True,
    }


app = Celery("telecast", task_cls=worker.Task)
app.conf.update(
    broker_url=settings.CELERY_BROKER_URL,
    broker_pool_limit=10,
    broker_connection_timeout=2,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
    task_queues={name: {"exchange": name, "routing_key": name} for name in queues.NAMES},
    task_routes={task: {"queue": queue} for task, queue in queues.ROUTES.items()},
    task_default_queue="fast",
    task_serializer="json",
    result_serializer="json",
    accept_content=["json"],
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    task_soft_time_limit=240,
    task_time_limit=270,
    task_ignore_result=True,
    result_backend="config.results:Backend",
    result_extended=True,
    result_expires=None,  # the daily clean-up removes results, in small batches
    worker_pool="prefork" if forks.are_safe() else "threads",
    # Two send tasks, an import, webhook calls and downloads must leave a slot for the sweep.
    worker_concurrency=6,
    worker_prefetch_multiplier=1,
    worker_lost_wait=1,  # a worker that stops waits this long for a dead process's result
    worker_max_tasks_per_child=1000,
    worker_max_memory_per_child=300_000,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_hijack_root_logger=False,
    beat_scheduler="config.beat:Scheduler",
    beat_sync_every=1,
    beat_max_loop_interval=2,
    timezone=settings.TIME_ZONE,
    CELERY_DB_REUSE_MAX=1000,  # connecting costs more than a short task does
    **_broker_settings(),
    **broker_tls.celery_settings(settings.CELERY_BROKER_URL),
)
app.steps["consumer"].add(worker.SweepTimer)
app.autodiscover_tasks(["broadcasts"])
app.set_default()


def prepare_broker() -> None:
    """Create the SQLite broker's tables and queues, which workers would race to create."""
    if EMBEDDED and not connection.in_atomic_block:
        with app.connection_for_write() as broker:
            broker.default_channel.prepare(queues.NAMES)
