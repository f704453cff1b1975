from celery import shared_task

from broadcasts.features.overview import counting, weekly_summary
from broadcasts.maintenance import long_tasks
from broadcasts.runtime import queues
from subscribers import clock


@shared_task(name=queues.COUNT_TOTALS, **long_tasks.LIMITS)
def count_totals() -> None:
    with long_tasks.in_good_time() as should_stop:
        if counting.catch_up(should_stop):
            weekly_summary.send_due(clock.now())
