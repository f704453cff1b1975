from celery import shared_task

from broadcasts.features.inbox import downloads
from broadcasts.runtime import queues


@shared_task(name=queues.FETCH_FILES)
def fetch_files() -> None:
    downloads.work()
