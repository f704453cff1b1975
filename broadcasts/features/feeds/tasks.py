from celery import shared_task

from broadcasts.features.feeds import feed_runs
from broadcasts.runtime import queues, shutdown


@shared_task(name=queues.READ_FEED)
def read_feed(feed_id: int) -> None:
    with shutdown.deferred():
        feed_runs.work_on(feed_id)
