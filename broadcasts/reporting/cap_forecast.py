"""How many people the frequency cap will keep from each of a bot's coming scheduled runs."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import F

from broadcasts.composing import digests
from broadcasts.models import Delivery, Version
from broadcasts.sending import policy, timing
from subscribers import selection
from subscribers.models import Bot, Route

_SAMPLE = 2000


class _Sending(NamedTuple):
    at: datetime
    is_scheduled: bool
    people: int


class CapForecast:
    """Follows a sample of the bot's people. A set of them is an integer, with a bit for each."""

    def __init__(self, bot: Bot, now: datetime) -> None:
        self._bot, self._step = bot, bot.subscribers.count() // _SAMPLE + 1
        spaced = bot.subscribers.alias(place=F("pk") % self._step).filter(place=0)
        ids = spaced.values_list("pk", flat=True)[: 2 * _SAMPLE]
        self._bits = {pk: 1 << place for place, pk in enumerate(ids)}
        self._audiences: dict[str, int] = {}
        self._by_version: dict[int, int] = {}
        self._sendings = self._already_sent(now)

    def send(self, version: Version, at: datetime) -> int:
        """Notes a run, and returns about how many it will skip. Give the runs in their order."""
        people, capped = self._audience(version), 0
        self._sendings = [each for each in self._sendings if each.at > at - timing.CAP_WINDOW]
        for most, window in [] if version.rules["urgent"] else timing.caps(self._bot):
            counted = [
                each.people
                for each in self._sendings
                if at - each.at < timing.counts_for(window, each.is_scheduled)
            ]
            capped |= _in_at_least(most, counted, people)
        if reached := people & ~capped:
            self._sendings.append(_Sending(at, True, reached))
        return capped.bit_count() * self._step

    def _audience(self, version: Version) -> int:
        if version.pk not in self._by_version:
            if (key := digests.digest(version.audience)) not in self._audiences:
                recipients = selection.recipients(self._bot.pk, version.audience)
                ids = recipients.filter(pk__in=self._bits).values_list("pk", flat=True)
                self._audiences[key] = sum(self._bits[pk] for pk in set(ids))
            self._by_version[version.pk] = self._audiences[key]
        return self._by_version[version.pk]

    def _already_sent(self, now: datetime) -> list[_Sending]:
        recent = Delivery.objects.filter(
            policy.COUNTS_FOR_CAP,
            timing.MAY_HAVE_ARRIVED,
            subscriber__in=self._bits,
            at__gt=now - timing.CAP_WINDOW,
        )
        people: dict[tuple[int, datetime, bool], int] = {}
        columns = ("subscriber", "at", "run", "run__route", "run__started_at")
        for person, at, run, route, started_at in recent.values_list(*columns):
            is_scheduled = route == Route.SCHEDULE
            key = (run, started_at if is_scheduled else at.replace(second=0, microsecond=0))
            people[*key, is_scheduled] = people.get((*key, is_scheduled), 0) | self._bits[person]
        return [_Sending(at, flag, bits) for (_run, at, flag), bits in people.items()]


def _in_at_least(count: int, sets: list[int], among: int) -> int:
    if count > len(sets):
        return 0
    in_so_many = [among] + [0] * count
    for members in sets:
        for number in range(count, 0, -1):
            in_so_many[number] |= in_so_many[number - 1] & members
    return in_so_many[count]
