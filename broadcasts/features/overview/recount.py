"""Counts some people afresh, and moves the daily totals by the difference from their last count.

Counting someone again changes nothing, so it is enough never to overlook anyone who has changed.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import zip_longest
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from django.db.models import Model, Q, QuerySet

from broadcasts.features.overview import movements
from broadcasts.features.overview.movements import Change, Movement, Person
from broadcasts.models import Click, GoalCredit
from subscribers import batches, clock, prepared
from subscribers.models import (
    OTHER_SOURCE,
    Bot,
    ConsentEvent,
    DailyTotal,
    Leaving,
    Membership,
    SignUpLink,
    Subscriber,
)

STAY = timedelta(days=30)

_EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
_Row = tuple[Any, ...]
_Shape = TypeVar("_Shape")


class Span(NamedTuple):
    """Columns of a membership."""

    source: str
    is_return: bool
    joined_on: date
    left_on: date | None
    left_by: str
    left_early: bool = False
    clicked: bool = False
    reached_goal: bool = False

    def figures(self) -> Iterator[tuple[date, str]]:
        """The days and the columns of the daily totals in which it counts."""
        yield self.joined_on, "returned" if self.is_return else "new"
        for name in ("left_early", "clicked", "reached_goal"):
            if getattr(self, name):
                yield self.joined_on, name
        if self.left_on:
            yield self.left_on, self.left_by

    def lasts_into(self, day: date) -> bool:
        return self.joined_on < day <= (self.left_on or day)


class Recount:
    """Making one only reads, so that `store` holds its lock briefly."""

    def __init__(self, ids: Collection[int], are_erased: bool = False) -> None:
        self._now, self._are_erased = clock.now(), are_erased
        people = [Person(*row) for row in _people(ids)]
        histories = _by_person(_changes(ids), Change)
        stored = _by_person(_memberships(ids, min(ids), max(ids)), Span)
        moved = {person: movements.of(person, histories[person.pk]) for person in people}
        self._zones = {
            pk: ZoneInfo(name) for pk, name in Bot.objects.values_list("pk", "time_zone")
        }
        self._codes = _codes_of_links(
            {person.source for person in people}
            | {movement.link for found in moved.values() for movement in found}
        )
        self._clickers = set(_named_in(ids, model=Click))
        self._buyers = set(_named_in(ids, model=GoalCredit))

        self._changed: dict[int, list[Span]] = {}
        self._differences: dict[tuple[int, str, date], Counter[str]] = defaultdict(Counter)
        for person in people:
            old = stored[person.pk]
            if (new := self._spans(person, moved[person], old)) != old:
                self._changed[person.pk] = new
                self._add(person, old, -1)
                self._add(person, new, 1)
        self._outdated = [pk for pk in self._changed if stored[pk]]

    def store(self) -> None:
        Membership.objects.filter(subscriber__in=self._outdated).delete()
        rows = [
            {"subscriber_id": pk, **span._asdict()}
            | {"joined_on": str(span.joined_on), "left_on": span.left_on and str(span.left_on)}
            for pk, spans in self._changed.items()
            for span in spans
        ]
        batches.insert(Membership, rows)
        totals = [
            {"bot_id": bot_id, "source": source, "day": str(day)}
            | {name: counts[name] for name in DailyTotal.FIGURES}
            for (bot_id, source, day), counts in self._differences.items()
            if any(counts.values())
        ]
        batches.insert(DailyTotal, totals, ("bot_id", "source", "day"), add=DailyTotal.FIGURES)

    def _spans(self, person: Person, moved: list[Movement], old: Sequence[Span]) -> list[Span]:
        def day_of(moment: datetime) -> date:
            possible = max(_EARLIEST, min(moment, self._now))  # a relayed date can be anything
            return possible.astimezone(self._zones[person.bot_id]).date()

        exits = moved[1::2]
        if self._are_erased and len(moved) % 2:
            exits.append(Movement(self._now, Leaving.ERASED.value))
        spans: list[Span] = []
        for entry, leaving in zip_longest(moved[::2], exits):
            source = entry.link or person.source
            if source and (person.bot_id, source) not in self._codes:
                source = OTHER_SOURCE
            end = (day_of(leaving.at), leaving.leaving) if leaving else (None, "")
            spans.append(Span(source, bool(spans), day_of(entry.at), *end))
        if spans:
            spans[0] = spans[0]._replace(
                left_early=not any(span.lasts_into(spans[0].joined_on + STAY) for span in spans),
                # The clean-up forgets who clicked and who bought.
                clicked=person.pk in self._clickers or any(span.clicked for span in old),
                reached_goal=person.pk in self._buyers or any(span.reached_goal for span in old),
            )
        return spans

    def _add(self, person: Person, spans: list[Span], sign: int) -> None:
        for span in spans:
            for day, name in span.figures():
                self._differences[person.bot_id, span.source, day][name] += sign


@prepared.select
def _people(ids: Collection[int]) -> QuerySet[Subscriber, _Row]:
    return Subscriber.objects.filter(pk__in=ids).values_list(*Person._fields)


@prepared.select
def _changes(ids: Collection[int]) -> QuerySet[ConsentEvent, _Row]:
    # Accepting someone who was declined changes no admission, but subscribes them.
    has_effect = Q(changed=True) | Q(kind=ConsentEvent.Kind.ACCEPTED)
    events = ConsentEvent.objects.filter(
        has_effect, subscriber__in=ids, subject__in=movements.SUBJECTS
    )
    return events.order_by("pk").values_list("subscriber", *Change._fields)


@prepared.select
def _memberships(ids: Collection[int], first: int, last: int) -> QuerySet[Membership, _Row]:
    """The range keeps PostgreSQL to the index while the table grows faster than its statistics."""
    rows = Membership.objects.filter(
        subscriber__in=ids, subscriber__gte=first, subscriber__lte=last
    )
    return rows.order_by("pk").values_list("subscriber", *Span._fields)


@prepared.select
def _named_in(ids: Collection[int], *, model: type[Model]) -> QuerySet[Model, int]:
    rows = model._default_manager.filter(subscriber__in=ids)
    return rows.values_list("subscriber", flat=True).distinct()


def _by_person(rows: list[_Row], shape: Callable[..., _Shape]) -> dict[int, list[_Shape]]:
    found = defaultdict(list)
    for pk, *columns in rows:
        found[pk].append(shape(*columns))
    return found


def _codes_of_links(among: set[str]) -> set[tuple[int, str]]:
    """Each link's code with its bot's id. A deleted link keeps its name in the totals."""
    links = SignUpLink.objects.filter(code__in=among).values_list("bot", "code")
    counted = DailyTotal.objects.filter(source__in=among).values_list("bot", "source")
    return {*links, *counted.distinct()}
