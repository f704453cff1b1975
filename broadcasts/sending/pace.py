"""A bot's shared rate: when the next message may go, and how 429s and outages change that."""

import logging
import math
import random
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from broadcasts.botapi import limits
from broadcasts.composing.message import Message
from broadcasts.models import Pace
from broadcasts.sending import ceiling
from subscribers import clock, prepared
from subscribers.models import Bot

logger = logging.getLogger(__name__)

# Just under the limit, so that jitter does not put one message too many into a second.
_MARGIN = 0.99
_TROUBLE_BEFORE_HOLD = 5
_LONGEST_BACKOFF_SECONDS = 30
# From this rate on, a tick takes so long that its sends must be claimed well before they are due.
HIGH_RATE = 100
_AHEAD_AT_HIGH_RATE_SECONDS = 0.35
_OPEN_AT_HIGH_RATE_SECONDS = 0.5
_TICK_JITTER_SECONDS = 0.1
_LONGEST_LATENCY_SECONDS = 2  # at which a bot still reaches its rate
_MOST_BOOKED = 100  # messages, as by the recall of a post of ten albums


def lock(bot_id: int) -> Pace:
    if not (found := _locked(bot_id)):
        Pace.objects.get_or_create(bot_id=bot_id)
        found = _locked(bot_id)
    return found[0]


@prepared.select
def _locked(bot_id: int) -> QuerySet[Pace]:
    return Pace.objects.select_for_update(of=["self"]).select_related("bot").filter(bot=bot_id)


def full_rate(bot: Bot, paid: bool) -> int:
    """A paid bot's rate is for its paid runs. Its other runs keep to the free limit."""
    if bot.paid and not paid:
        return min(bot.rate, limits.FREE_RATE)
    return bot.rate


def recipients_per_second(bot: Bot, message: Message, paid: bool) -> float:
    rate = full_rate(bot, paid) / message.cost
    if message.pin:  # pins cannot be paid for
        return min(rate, full_rate(bot, paid=False))
    return rate


def warning_about_rate(bot: Bot) -> str:
    most = limits.PAID_RATE if bot.paid else limits.FREE_RATE
    warning = _(
        "The bot's rate is above the %d a second that Telegram allows it. "
        "Expect to be told to wait, which is slower than keeping to the limit."
    )
    return warning % most if bot.rate > most else ""


def allowed_rate(pace: Pace, paid: bool, now: datetime) -> float:
    return min(float(full_rate(pace.bot, paid)), ceiling.at(pace, now))


def is_held(pace: Pace, now: datetime) -> bool:
    return pace.hold_until is not None and pace.hold_until > now


def tally(pace: Pace, verdict: str, count: int = 1) -> None:
    pace.outcomes[verdict] = pace.outcomes.get(verdict, 0) + count


def hold(pace: Pace, seconds: float, detail: str, now: datetime) -> None:
    if not is_held(pace, now):
        logger.warning("Held for %.0f s: %s", seconds, detail, extra={"bot": pace.bot.username})
    pace.hold_until = max(pace.hold_until or now, now + timedelta(seconds=seconds))
    pace.hold_detail = detail


def throttle(
    pace: Pace, retry_after: float, detail: str, now: datetime, seconds: float = 0
) -> None:
    """`seconds` is how long the request took."""
    # The requests in flight all get a 429 together, and must count only once.
    if _left_since_hold(pace, seconds, now):
        ceiling.note_429(pace, retry_after, now)
    hold(pace, retry_after, detail, now)


def note_passed(pace: Pace, cost: int, seconds: float, now: datetime) -> None:
    """A request used up some of the rate, and got no 429."""
    if _left_since_hold(pace, seconds, now):
        pace.stretch += cost


def _left_since_hold(pace: Pace, seconds: float, now: datetime) -> bool:
    return not is_held(pace, now - timedelta(seconds=seconds))


def note_trouble(pace: Pace, detail: str, now: datetime, was_probe: bool) -> None:
    """A request never left, or got no clear response."""
    pace.trouble_streak += 1
    if was_probe or (not pace.probe and pace.trouble_streak >= _TROUBLE_BEFORE_HOLD):
        pace.probe = Pace.Probe.GET_ME
        pace.backoff = min(_LONGEST_BACKOFF_SECONDS, max(1, 2 * pace.backoff))
        hold(pace, pace.backoff * random.uniform(0.85, 1), detail, now)


def note_latency(pace: Pace, seconds: float) -> None:
    """The latency follows the slower responses, which decide how many requests must be open."""
    change = min(seconds, _LONGEST_LATENCY_SECONDS) - pace.latency
    pace.latency += change / (2 if change > 0 else 10)


def note_response(pace: Pace, was_probe: bool) -> None:
    # During an outage, a response to a request from before it does not show that it is over.
    if was_probe or not pace.probe:
        pace.trouble_streak = 0
        pace.backoff = 0
        pace.probe = ""


class Slots:
    """Hands out send times from the pace row, up to a fraction of a second ahead.

    Every message moves the bot's next send time on. A free message also moves a second, slower
    time on, so that free runs stay within the free rate while a paid run is going.
    """

    def __init__(
        self, pace: Pace, any_paid: bool, now: datetime, lead: float = 0, period: float = 0
    ) -> None:
        """`lead` is the time until the claim is committed, and `period` until the next one."""
        self._pace = pace
        rate = pace.rate_in_force = allowed_rate(pace, any_paid, now)
        self.rate = rate * _MARGIN
        self._free_rate = min(rate, full_rate(pace.bot, paid=False)) * _MARGIN

        # Time that went unused is not made up for, because that would be a burst. A time beyond
        # what the costliest request can have booked was stored before the clock was set back.
        earliest = now + timedelta(seconds=lead)
        latest = earliest + clock.SLACK + timedelta(seconds=_MOST_BOOKED / self._free_rate)
        self._next, self._next_free, self._next_service = (
            stored if stored and earliest < stored <= latest else earliest
            for stored in (pace.next_send_at, pace.next_free_at, pace.next_service_at)
        )

        # Whatever is claimed becomes unknown if the worker dies, so claim no more than lasts
        # until the next tick, with a margin for that tick being late.
        ahead = 1.5 * period
        open_seconds = pace.latency + ahead + _TICK_JITTER_SECONDS
        if rate > HIGH_RATE:
            ahead = max(ahead, _AHEAD_AT_HIGH_RATE_SECONDS)
            open_seconds = pace.latency + _AHEAD_AT_HIGH_RATE_SECONDS
            open_seconds = max(open_seconds, _OPEN_AT_HIGH_RATE_SECONDS)
        self._horizon = earliest + timedelta(seconds=ahead)
        # Slow responses would let unrecorded requests pile up, so their number is limited too.
        needed = math.floor(self.rate * min(pace.latency + 1, open_seconds))
        self.most_open = min(limits.OPEN_REQUESTS, max(2, needed))

    def room(self, cost: int, paid: bool, pins: int = 0) -> int:
        """How many more sends can start by the horizon, if each takes `cost` requests.

        Of those, `pins` cannot be paid for.
        """
        room = self._sends_by_horizon(self._next, self.rate / cost)
        free_cost = pins if paid else cost
        if free_cost:
            room = min(room, self._sends_by_horizon(self._next_free, self._free_rate / free_cost))
        return room

    def take(self, cost: int, paid: bool, pins: int = 0) -> datetime:
        slot = self._next
        self._next += timedelta(seconds=cost / self.rate)
        self._pace.next_send_at = self._next
        free_cost = pins if paid else cost
        if free_cost:
            slot = max(slot, self._next_free)
            self._next_free = slot + timedelta(seconds=free_cost / self._free_rate)
            self._pace.next_free_at = self._next_free
        return slot

    def room_in_half(self, cost: int, paid: bool) -> int:
        """How many more service messages may go ahead of runs. They get half of the rate."""
        return self._sends_by_horizon(self._next_service, self._half_rate(paid) / cost)

    def take_from_half(self, cost: int, paid: bool) -> None:
        self._next_service += timedelta(seconds=cost / self._half_rate(paid))
        self._pace.next_service_at = self._next_service

    def _half_rate(self, paid: bool) -> float:
        return (self.rate if paid else self._free_rate) / 2

    def _sends_by_horizon(self, first: datetime, per_second: float) -> int:
        if first > self._horizon:
            return 0
        step = max(timedelta(seconds=1 / per_second), timedelta.resolution)
        return 1 + (self._horizon - first) // step
