"""Lets a second send task share a bot whose rate is more than one process can send.

Both claim from the bot's pace row, so they keep to one limit and never take the same delivery.
"""

import math
import time
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet

from broadcasts.botapi import limits
from broadcasts.models import Pace
from broadcasts.sending import pace as pacing
from subscribers import prepared

# Of a core. Once a bot is shared, each of its two tasks needs about half of what one needed.
_TOO_BUSY_ALONE = 0.85
_TOO_BUSY_SHARING = 0.45
_MEASURED_OVER_SECONDS = 2
_WANTED_FOR = timedelta(seconds=10)  # which outlasts a hand-over
_HELPED_FOR = timedelta(seconds=1)  # which outlasts a tick
# Of the rate. A little over half, so that each can make up for a late tick of the other.
_SHARE = 0.6


class Strain:
    """How much of a core this process has used lately."""

    def __init__(self) -> None:
        self._since, self._used = time.monotonic(), time.process_time()
        self._share = 0.0

    def share_of_core(self) -> float:
        if (elapsed := time.monotonic() - self._since) >= _MEASURED_OVER_SECONDS:
            self._share = (time.process_time() - self._used) / elapsed
            self._since, self._used = time.monotonic(), time.process_time()
        return self._share


def ask_if_needed(pace: Pace, share_of_core: float, now: datetime) -> None:
    """Asks for help on behalf of the bot's own task, which has locked `pace`."""
    too_busy = _TOO_BUSY_SHARING if is_shared(pace, now) else _TOO_BUSY_ALONE
    if pace.rate_in_force > pacing.HIGH_RATE and share_of_core > too_busy:
        pace.wants_help_until = now + _WANTED_FOR


def wanted(now: datetime) -> list[int]:
    """The bots that want help and have none."""
    return [pace.bot_id for pace in _asking(now) if _is_open_to_help(pace, now)]


@transaction.atomic
def join(bot_id: int, now: datetime) -> bool:
    pace = pacing.lock(bot_id)
    if not _is_open_to_help(pace, now):
        return False
    stay(pace, now)
    prepared.save(pace, ["helped_until"])
    return True


def stay(pace: Pace, now: datetime) -> None:
    pace.helped_until = now + _HELPED_FOR


def leave(bot_id: int) -> None:
    Pace.objects.filter(bot=bot_id).update(helped_until=None)


def is_needed(pace: Pace, now: datetime) -> bool:
    """A hold and the probes after an outage are left to the bot's own task."""
    if not pace.sender_token or pace.probe or pacing.is_held(pace, now):
        return False
    return pace.wants_help_until is not None and pace.wants_help_until > now


def is_shared(pace: Pace, now: datetime) -> bool:
    return pace.helped_until is not None and pace.helped_until > now


def most_per_tick(pace: Pace, period: float, now: datetime) -> int:
    """Without a limit, whichever task came first in each tick would claim nearly everything."""
    if not is_shared(pace, now):
        return limits.OPEN_REQUESTS
    return max(1, math.ceil(_SHARE * pace.rate_in_force * period))


def _is_open_to_help(pace: Pace, now: datetime) -> bool:
    return is_needed(pace, now) and not is_shared(pace, now)


@prepared.select
def _asking(now: datetime) -> QuerySet[Pace]:
    return Pace.objects.filter(wants_help_until__gt=now)
