"""The rate that a bot keeps to after 429s, which tells a real limit from a stray 429.

What gets through between two 429s is a stretch. The further a bot is over a real limit, the
shorter its stretches are, and below the limit they do not end. Strays come at any rate. So short
stretches bring a ceiling, which is lifted if the 429s go on as before, and else rises after a while
to see whether the limit is still there.
"""

from datetime import datetime, timedelta

from broadcasts.botapi import limits
from broadcasts.models import Pace

# How far a bot is taken to get ahead of a limit before it is refused. Telegram does not say.
_BURST_SECONDS = 0.3
_MARGIN = 0.97
_DEEPEST_CUT = 0.4
_SHORT_SECONDS = 1.2  # a shorter stretch is never put down to strays
_GROWTH = 1.25  # of a stretch, by which a ceiling shows that it helps
_DOUBLES_IN_SECONDS = 25
_NOTICED_WITHIN = timedelta(seconds=6)  # that a rising ceiling has passed the limit
_LONGEST_REST_SECONDS = 600


def at(pace: Pace, now: datetime) -> float:
    """The ceiling stands until `ceiling_at`. It then rises, slowly at first, and without end."""
    if pace.ceiling is None or pace.ceiling_at is None:
        return float("inf")
    rising = max(0, (now - pace.ceiling_at).total_seconds()) / _DOUBLES_IN_SECONDS
    return pace.ceiling * 2 ** min(rising, 10) ** 2


def note_429(pace: Pace, retry_after: float, now: datetime) -> None:
    """Ends a stretch. Call it once for the 429s that come together."""
    rate = pace.rate_in_force or limits.FREE_RATE
    stretch, before = pace.stretch, pace.last_stretch
    pace.stretch, pace.last_stretch = 0, stretch
    rest = _seconds_to_make_up(retry_after, pace.latency, rate)
    rises_at = now + timedelta(seconds=retry_after + rest)
    lately = at(pace, now - _NOTICED_WITHIN)
    has_ceiling = lately <= rate

    if has_ceiling and pace.ceiling_at and pace.ceiling_at < now:  # it has risen too far
        pace.ceiling, pace.ceiling_at = max(1, _MARGIN * lately), rises_at
    elif before is None:  # one alone shows nothing
        return
    elif has_ceiling and _SHORT_SECONDS * rate < stretch < _GROWTH * before:  # it does not help
        pace.ceiling = pace.ceiling_at = pace.last_stretch = None
    elif (seconds := max(stretch, before) / rate) <= rest:  # rarer ones cost less than a ceiling
        share = max(_DEEPEST_CUT, _MARGIN * seconds / (seconds + _BURST_SECONDS))
        pace.ceiling, pace.ceiling_at = max(1, share * rate), rises_at


def _seconds_to_make_up(retry_after: float, latency: float, rate: float) -> float:
    """How long to send so that one wait, and the requests refused with it, hardly count."""
    refused = 1 + latency * rate
    return min(_LONGEST_REST_SECONDS, max(15 * retry_after, 100 * refused / rate))
