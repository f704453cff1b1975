"""How the audience has grown, and where it came from."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db.models import Count, QuerySet
from django.db.models.functions import TruncDate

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
    zones: list[str]  # each bot's people are counted by the days of its own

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
    zones = sorted({bot.time_zone for bot in bots}) or [settings.TIME_ZONE]
    today = max(now.astimezone(ZoneInfo(name)).date() for name in zones)
    days = [today - timedelta(days=ago) for ago in reversed(range(_DAYS))]
    kinds = (ConsentEvent.Kind.UNSUBSCRIBED, ConsentEvent.Kind.BLOCKED)
    # Those whom a file gives as gone had left before, on a day that is not known.
    leavings = ConsentEvent.objects.filter(kind__in=kinds, changed=True).exclude(route=Route.IMPORT)
    joined: Counter[date] = Counter()
    left: Counter[date] = Counter()
    for name in zones:
        in_zone = [bot for bot in bots if bot.time_zone == name]
        since = datetime.combine(days[0], time(), ZoneInfo(name))
        people = Subscriber.objects.filter(HAS_JOINED, bot__in=in_zone)
        joined += _per_day(people, "joined_at", since)
        left += _per_day(leavings.filter(subscriber__bot__in=in_zone), "at", since)
    active = Subscriber.objects.filter(Status.ACTIVE.condition, bot__in=bots)
    sources = Counter(dict(active.values_list("source").annotate(Count("pk")).order_by()))
    return Growth(
        sources.total(),
        [Day(day, joined[day], left[day]) for day in days],
        sources.most_common(_MOST_SOURCES),
        zones,
    )


def _per_day(
    rows: QuerySet[Subscriber] | QuerySet[ConsentEvent], field: str, since: datetime
) -> Counter[date]:
    """Counts the rows by the days of the zone that `since` is in."""
    days = rows.filter(**{f"{field}__gte": since}).values_list(
        TruncDate(field, tzinfo=since.tzinfo)
    )
    return Counter(dict(days.annotate(Count("pk")).order_by()))
