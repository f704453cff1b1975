from celery import shared_task, signals

from broadcasts.features.webhooks import caller
from broadcasts.runtime import queues


@shared_task(name=queues.CALL_WEBHOOK)
def call_webhook() -> None:
    caller.start()


@signals.worker_process_shutdown.connect
@signals.worker_shutdown.connect
def _stop_calling(**kwargs: object) -> None:
    caller.stop()
