"""A bot's shared rate: when the next message may go, and how 429s and outages change that."""

import logging
import math
import random
from datetime import datetime, timedelta

from django.utils.translation import gettext as _

from broadcasts.botapi import limits
from broadcasts.models import Pace
from subscribers.models import Bot

logger = logging.getLogger(__name__)

# Just under the limit, so that jitter does not put one message too many into a second.
_MARGIN = 0.99
_CEILING_AFTER_429 = 0.8
_CEILING_GROWTH_PER_MINUTE = 1.05
_RAMP_SECONDS = 2
_TROUBLE_BEFORE_HOLD = 5
_LONGEST_BACKOFF_SECONDS = 30
# From this rate on, a tick takes so long that its sends must be claimed well before they are due.
_HIGH_RATE = 100
_AHEAD_AT_HIGH_RATE_SECONDS = 0.3
_OPEN_AT_HIGH_RATE_SECONDS = 0.5
_TICK_JITTER_SECONDS = 0.1


def lock(bot_id: int) -> Pace:
    locked = Pace.objects.select_for_update(of=["self"]).select_related("bot")
    return locked.get_or_create(bot_id=bot_id)[0]


def full_rate(bot: Bot, paid: bool) -> int:
    return min(bot.rate, limits.FREE_RATE) if bot.paid and not paid else bot.rate


def warning_about_rate(bot: Bot) -> str:
    most = limits.PAID_RATE if bot.paid else limits.FREE_RATE
    warning = _(
        "The bot's rate is above the %d a second that Telegram allows it. "
        "Expect to be told to wait, which is slower than keeping to the limit."
    )
    return warning % most if bot.rate > most else ""


def allowed_rate(pace: Pace, paid: bool, now: datetime) -> float:
    rate = float(full_rate(pace.bot, paid))
    if pace.ceiling is None or pace.ceiling_at is None:
        return rate
    minutes = min(max(0, (now - pace.ceiling_at).total_seconds() / 60), 1000)
    return min(rate, pace.ceiling * _CEILING_GROWTH_PER_MINUTE**minutes)


def is_held(pace: Pace, now: datetime) -> bool:
    return pace.hold_until is not None and pace.hold_until > now


def tally(pace: Pace, verdict: str, count: int = 1) -> None:
    pace.outcomes[verdict] = pace.outcomes.get(verdict, 0) + count


def hold(pace: Pace, seconds: float, detail: str, now: datetime) -> None:
    if not is_held(pace, now):
        logger.warning("Held for %.0f s: %s", seconds, detail, extra={"bot": pace.bot.username})
    pace.hold_until = max(pace.hold_until or now, now + timedelta(seconds=seconds))
    pace.hold_detail = detail


def throttle(pace: Pace, retry_after: float, detail: str, now: datetime) -> None:
    if not is_held(pace, now):
        pace.ceiling = max(1, _CEILING_AFTER_429 * (pace.rate_in_force or limits.FREE_RATE))
    hold(pace, retry_after, detail, now)
    pace.ceiling_at = pace.hold_until


def note_trouble(pace: Pace, detail: str, now: datetime, was_probe: bool) -> None:
    pace.trouble_streak += 1
    if was_probe or (not pace.probe and pace.trouble_streak >= _TROUBLE_BEFORE_HOLD):
        pace.probe = Pace.Probe.GET_ME
        pace.backoff = min(_LONGEST_BACKOFF_SECONDS, 2 * pace.backoff or 1)
        hold(pace, pace.backoff * random.uniform(0.85, 1), detail, now)


def note_latency(pace: Pace, seconds: float) -> None:
    pace.latency += (min(seconds, 1) - pace.latency) / 10


def note_answer(pace: Pace, was_probe: bool) -> None:
    if was_probe or not pace.probe:
        pace.trouble_streak, pace.backoff, pace.probe = 0, 0, ""


class Slots:
    """Hands out send times from the pace row, up to a fraction of a second ahead.

    While a paid run sets the bot's rate, its free runs keep to a slower lane of their own.
    """

    def __init__(
        self, pace: Pace, any_paid: bool, now: datetime, lead: float = 0, period: float = 0
    ) -> None:
        """`lead` is the time until the claim is committed, and `period` until the next one."""
        self._pace = pace
        pace.rate_in_force = rate = allowed_rate(pace, any_paid, now)
        if pace.hold_until:
            rate *= min(1, 0.5 + 0.5 * (now - pace.hold_until).total_seconds() / _RAMP_SECONDS)
        self.rate = rate * _MARGIN
        self._free_rate = min(rate, full_rate(pace.bot, paid=False)) * _MARGIN
        earliest = now + timedelta(seconds=lead)
        self._next = max(pace.next_send_at or earliest, earliest)
        self._next_free = max(pace.next_free_at or earliest, earliest)
        # Whatever is claimed becomes unknown if the worker dies, so look no further than needed.
        ahead = 1.5 * period
        open_seconds = pace.latency + ahead + _TICK_JITTER_SECONDS
        if rate > _HIGH_RATE:
            ahead = max(ahead, _AHEAD_AT_HIGH_RATE_SECONDS)
            open_seconds = max(
                _OPEN_AT_HIGH_RATE_SECONDS, pace.latency + _AHEAD_AT_HIGH_RATE_SECONDS
            )
        self._horizon = earliest + timedelta(seconds=ahead)
        # The same bound as a count, which still holds when a busy machine makes ticks slow.
        needed = self.rate * min(1, open_seconds)
        self.most_open = min(limits.OPEN_REQUESTS, max(2, math.floor(needed)))

    def room(self, cost: int, paid: bool) -> int:
        lanes = [(self._next, self.rate), *[(self._next_free, self._free_rate)] * (not paid)]
        spans = ((self._horizon - start).total_seconds() * rate / cost for start, rate in lanes)
        return max(0, math.floor(min(spans)) + 1)

    def take(self, cost: int, paid: bool) -> datetime:
        slot = self._next if paid else max(self._next, self._next_free)
        self._pace.next_send_at = self._next = self._next + timedelta(seconds=cost / self.rate)
        if not paid:
            self._next_free = slot + timedelta(seconds=cost / self._free_rate)
            self._pace.next_free_at = self._next_free
        return slot
