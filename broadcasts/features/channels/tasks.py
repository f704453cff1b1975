from celery import shared_task

from broadcasts.features.channels import checks
from broadcasts.maintenance import long_tasks
from broadcasts.runtime import queues
from subscribers.models import Subscriber


@shared_task(name=queues.CHECK_CHANNELS, **long_tasks.LIMITS)
def check_channels(subscriber_id: int | None = None) -> None:
    """Checks a chat that has just changed, or else those that are due."""
    if subscriber_id:
        for chat in Subscriber.objects.filter(pk=subscriber_id):
            checks.check(chat)
        return
    with long_tasks.in_good_time() as should_stop:
        checks.check_due(should_stop)
