"""How the audience has grown, and where it came from."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import Count, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from subscribers.models import HAS_JOINED, Bot, ConsentEvent, Route, Status, Subscriber

_DAYS = 30
_MOST_SOURCES = 6


@dataclass(frozen=True)
class Day:
    day: date
    joined: int
    left: int


@dataclass(frozen=True)
class Growth:
    active: int
    days: list[Day]
    sources: list[tuple[str, int]]

    @property
    def joined(self) -> int:
        return sum(day.joined for day in self.days)

    @property
    def left(self) -> int:
        return sum(day.left for day in self.days)

    @property
    def busiest(self) -> int:
        return max(1, *(max(day.joined, day.left) for day in self.days))


def of(bots: list[Bot], now: datetime) -> Growth:
    days = [timezone.localdate(now) - timedelta(days=ago) for ago in reversed(range(_DAYS))]
    since = datetime.combine(days[0], time(), timezone.get_current_timezone())
    everyone = Subscriber.objects.filter(bot__in=bots)
    joined = _per_day(everyone.filter(HAS_JOINED, joined_at__gte=since), "joined_at")
    kinds = (ConsentEvent.Kind.UNSUBSCRIBED, ConsentEvent.Kind.BLOCKED)
    leavings = ConsentEvent.objects.filter(kind__in=kinds, changed=True, at__gte=since)
    # Those whom a file gives as gone had left before, on a day that is not known.
    left = _per_day(leavings.filter(subscriber__bot__in=bots).exclude(route=Route.IMPORT), "at")
    active = everyone.filter(Status.ACTIVE.condition)
    sources = Counter(dict(active.values_list("source").annotate(Count("pk")).order_by()))
    return Growth(
        sources.total(),
        [Day(day, joined[day], left[day]) for day in days],
        sources.most_common(_MOST_SOURCES),
    )


def _per_day(rows: QuerySet[Subscriber] | QuerySet[ConsentEvent], field: str) -> Counter[date]:
    return Counter(dict(rows.values_list(TruncDate(field)).annotate(Count("pk")).order_by()))
