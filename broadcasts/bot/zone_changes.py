"""What must be worked out again when a bot's time zone has changed."""

from broadcasts.models import Step
from broadcasts.sending import timing
from subscribers.models import Bot


def reconsider(bot: Bot) -> None:
    timing.reconsider_waiting(bot)
    Step.objects.filter(automation__bot=bot).update(review_cursor=0)
