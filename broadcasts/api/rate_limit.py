"""Holds a key to its calls per minute, without a write for each call.

Each web process counts in memory, and adds its count to the key's row in steps. The row is read
for every call anyway, so the processes learn of each other for free. A caller within its limit is
never refused. One above it gets through less than a step for each further process.
"""

import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Case, F, When

from broadcasts.api.errors import Problem
from broadcasts.models import ApiKey

_STEPS_IN_A_LIMIT = 20
_SMALLEST_STEP = 5


@dataclass
class Tally:
    minute: datetime
    total: int = 0  # of all processes, as far as this one knows
    unwritten: int = 0


_tallies: dict[str, Tally] = {}
_lock = threading.Lock()


def count_call(key: ApiKey, now: datetime) -> None:
    minute, limit = now.replace(second=0, microsecond=0), key.requests_per_minute
    written = key.uses if key.used_at and key.used_at >= minute else 0
    with _lock:
        tally = _tallies.get(key.digest)
        if not tally or tally.minute != minute:
            tally = _tallies[key.digest] = Tally(minute)
        known = max(tally.total, written + tally.unwritten)
        if known >= limit:
            wait = (minute + timedelta(minutes=1) - now).seconds + 1
            message = f"This key may make {limit} requests a minute."
            raise Problem(429, message, headers={"Retry-After": str(wait)})
        tally.total, tally.unwritten = known + 1, tally.unwritten + 1
        # The first of a minute is written too, for “last used” on the key's page.
        if known and tally.unwritten < max(limit // _STEPS_IN_A_LIMIT, _SMALLEST_STEP):
            return
        calls, tally.unwritten = tally.unwritten, 0
    uses = Case(When(used_at__gte=minute, then=F("uses") + calls), default=calls)
    ApiKey.objects.filter(pk=key.pk).update(uses=uses, used_at=now)
