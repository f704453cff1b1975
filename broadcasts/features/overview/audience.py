"""The audience of a period and its sources, from the daily totals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import reduce
from operator import add
from typing import NamedTuple

from django.db.models import F, Q, QuerySet, Sum

from broadcasts.features.overview.periods import Period
from broadcasts.features.overview.recount import STAY
from subscribers import counted_people
from subscribers.models import Bot, DailyTotal, Leaving

_JOINED = F("new") + F("returned")
_LEFT = reduce(add, map(F, Leaving.values))


@dataclass(frozen=True)
class Growth:
    """Someone counts each time that they join or leave."""

    at_start: int
    new: int
    returned: int
    left_by: dict[str, int]  # by each `Leaving`

    @property
    def joined(self) -> int:
        return self.new + self.returned

    @property
    def left(self) -> int:
        return sum(self.left_by.values())

    @property
    def at_end(self) -> int:
        return self.at_start + self.joined - self.left

    def count(self, figure: str) -> int:
        return self.left_by[figure] if figure in self.left_by else getattr(self, figure)


@dataclass(frozen=True)
class Source:
    """`stayed`, `clicked` and `reached_goal` count among the `new`, up to today."""

    bot: Bot
    code: str
    new: int
    returned: int
    clicked: int
    reached_goal: int
    old_enough: int  # of the new, those who joined at least 30 days ago
    stayed: int

    @property
    def name(self) -> str:
        return counted_people.source_in_words(self.code)


class Day(NamedTuple):
    day: date
    joined: int
    left: int


def of(bots: Sequence[Bot], period: Period) -> Growth:
    earlier = DailyTotal.objects.filter(bot__in=bots, day__lt=period.since)
    at_start = earlier.aggregate(net=Sum(_JOINED - _LEFT, default=0))["net"]
    names = ("new", "returned", *Leaving.values)
    sums = _within(bots, period).aggregate(*(Sum(name) for name in names))
    counts = Counter({name: sums[f"{name}__sum"] or 0 for name in names})
    return Growth(at_start, counts.pop("new"), counts.pop("returned"), dict(counts))


def days(bots: Sequence[Bot], period: Period) -> list[Day]:
    """Only those on which something happened."""
    rows = _within(bots, period).values_list("day").annotate(up=Sum(_JOINED), down=Sum(_LEFT))
    return [Day(*row) for row in rows.order_by("day") if any(row[1:])]


def sources(bots: Sequence[Bot], period: Period, today: date) -> list[Source]:
    """The sources that brought the most come first."""
    is_old, by_id = Q(day__lte=today - STAY), {bot.pk: bot for bot in bots}
    rows = _within(bots, period).values_list("bot", "source")
    sums = rows.annotate(
        *(Sum(name) for name in ("new", "returned", "clicked", "reached_goal")),
        old_enough=Sum("new", filter=is_old, default=0),
        stayed=Sum(F("new") - F("left_early"), filter=is_old, default=0),
    )
    found = [Source(by_id[bot_id], *figures) for bot_id, *figures in sums]
    found.sort(key=lambda source: (-source.new, -source.returned, source.code, source.bot.pk))
    return [source for source in found if source.new or source.returned]


def _within(bots: Sequence[Bot], period: Period) -> QuerySet[DailyTotal]:
    return DailyTotal.objects.filter(bot__in=bots, day__range=(period.since, period.until))
