"""The members of the groups and channels in use, at both ends of a period."""

from collections.abc import Sequence
from dataclasses import dataclass

from broadcasts.features.overview.periods import DAY, Period
from broadcasts.reporting import channels
from subscribers.models import IS_CHAT, Bot, Status, Subscriber


@dataclass(frozen=True)
class Members:
    chat: Subscriber
    at_start: int | None  # None if it had not been counted by then
    at_end: int | None


def of(bots: Sequence[Bot], period: Period) -> list[Members]:
    """The largest come first."""
    chats = Subscriber.objects.filter(IS_CHAT, subscribed=True, bot__in=bots).exclude(
        Status.BLOCKED.condition
    )
    counted = chats.annotate(
        at_start=channels.members(period.since - DAY), at_end=channels.members(period.until)
    )
    found = [Members(chat, chat.at_start, chat.at_end) for chat in counted.order_by("pk")]
    return sorted(found, key=lambda each: -(each.at_end or 0))
