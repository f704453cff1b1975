from celery import shared_task

from broadcasts.features.automations import dates, scheduler
from broadcasts.maintenance import long_tasks
from broadcasts.runtime import queues, shutdown


@shared_task(name=queues.ADVANCE)
def advance_automation(automation_id: int) -> None:
    with shutdown.deferred():
        scheduler.work_on(automation_id)


@shared_task(name=queues.FIND_DATES, **long_tasks.LIMITS)
def find_dates(automation_id: int) -> None:
    with long_tasks.in_good_time() as should_stop:
        dates.find(automation_id, should_stop)
