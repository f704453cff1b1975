"""What must be worked out again when a bot's time zone has changed."""

from broadcasts import registry
from broadcasts.sending import timing
from subscribers.models import Bot


def reconsider(bot: Bot) -> None:
    timing.reconsider_waiting(bot)
    for listener in registry.added().zone_listeners:
        listener(bot)
