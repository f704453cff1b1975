"""What Telecast adds to a Celery worker process."""

import gc
import logging
from typing import Any

from celery import bootsteps, platforms, signals
from django.db.backends.signals import connection_created

from broadcasts import queues, shutdown

STAND_IN_SECONDS = 4


class SweepTimer(bootsteps.StartStopStep):
    """Stands in for beat. The task does nothing while beat's sweeps keep arriving."""

    requires = ("celery.worker.components:Timer",)

    def start(self, worker: Any) -> None:
        worker.timer.call_repeatedly(
            STAND_IN_SECONDS, queues.publish, (queues.SWEEP,), {"unless_within": STAND_IN_SECONDS}
        )


@signals.worker_init.connect
def _configure(sender: Any, **kwargs: Any) -> None:
    connection_created.connect(_limit_idle_transactions)
    only_fast = set(sender.app.amqp.queues.consume_from) == {"fast"}
    if only_fast and sender.app.conf.broker_url.startswith("sqla+"):
        # Without messages in hand, each short task would wait for the next poll.
        sender.prefetch_multiplier = 4


def _limit_idle_transactions(connection: Any, **kwargs: Any) -> None:
    # A frozen worker must not keep a bot's pace row locked.
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET idle_in_transaction_session_timeout = '3s'")


@signals.worker_process_init.connect
def _prepare_child(**kwargs: Any) -> None:
    # Celery's choice, SIGKILL, would cut off the requests of a child that lost its parent.
    platforms.set_pdeathsig("SIGTERM")
    gc.freeze()


@signals.worker_shutting_down.connect
def _tell_children(**kwargs: Any) -> None:
    shutdown.announce()


@signals.setup_logging.connect
def _keep_redacting_handler(loglevel: int, **kwargs: Any) -> None:
    logging.getLogger().setLevel(loglevel)
