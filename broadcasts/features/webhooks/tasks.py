from celery import shared_task

from broadcasts.features.webhooks import caller
from broadcasts.runtime import queues


@shared_task(name=queues.CALL_WEBHOOK)
def call_webhook() -> None:
    caller.work()
