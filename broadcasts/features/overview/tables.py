"""The rows of the overview's page, in which each number leads to its people."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from broadcasts.features.overview import periods
from broadcasts.features.overview.audience import Source
from broadcasts.features.overview.figures import Overview
from broadcasts.features.overview.periods import Period
from broadcasts.features.overview.recount import STAY
from broadcasts.features.overview.results import MEASURES, Kind, Line
from broadcasts.models import Automation, Campaign, Conversation, Run
from broadcasts.runtime.admin_urls import address
from subscribers.counted_people import FIGURES, Counted
from subscribers.labels import Label
from subscribers.models import Leaving, Subscriber

MOST_SOURCES, MOST_LINES = 30, 100


def _by_rate(name: str) -> Callable[[Line], tuple[object, ...]]:
    return lambda line: (line.shares[name].rate or 0, line.shares[name].among)


def _by_count(name: str) -> Callable[[Line], tuple[object, ...]]:
    return lambda line: (line.shares[name].count,)


ORDERS: dict[str, Callable[[Line], tuple[object, ...]]] = {
    "name": lambda line: (line.name.casefold(),),
    "day": lambda line: (line.started_at,),
    "reached": lambda line: (line.reached,),
    **{name: _by_count(name) for name in MEASURES},
    **{f"{name}_rate": _by_rate(name) for name in MEASURES},
    "value": lambda line: (bool(line.value), line.bot.currency, line.value),
}


class Number(NamedTuple):
    value: int | None  # None while it cannot be known
    address: str = ""
    among: int = 0  # for its rate


class Heading(NamedTuple):
    label: Label
    address: str  # which sorts by it, or turns the order round
    direction: str  # as `aria-sort`, if the table is sorted by it


@dataclass(frozen=True)
class Tables:
    overview: Overview
    query: dict[str, object]  # which names the bot and the period
    order: str  # a key of `ORDERS`, after a minus if the largest come first
    lists_people: bool

    def audience(self) -> Iterator[tuple[Label, bool, list[Number]]]:
        """Each row's label, whether it is a part of the row above, and both periods' numbers."""
        both = (self.overview, self.overview.previous)
        bot_id = self.query.get("bot")
        for name in ("at_start", "joined", "new", "returned", "left", *Leaving.values, "at_end"):
            numbers = [
                self._number(each.audience.count(name), name, each.period, bot_id) for each in both
            ]
            if name not in Leaving.values or any(number.value for number in numbers):
                yield FIGURES[name], name in ("new", "returned", *Leaving.values), numbers

    def sources(self) -> Iterator[tuple[Source, list[Number]]]:
        period = self.overview.period
        old = Period(period.since, min(period.until, periods.today_of(self.overview.bots) - STAY))
        for source in self.overview.sources[:MOST_SOURCES]:
            columns = {
                "new": (period, 0),
                "returned": (period, 0),
                "stayed": (old, source.old_enough),
                "clicked": (period, source.new),
                "reached_goal": (period, source.new),
            }
            numbers = [
                self._number(getattr(source, name), name, days, source.bot.pk, source.code, among)
                for name, (days, among) in columns.items()
            ]
            if source.new and not source.old_enough:
                numbers[2] = Number(None)
            yield source, numbers

    def headings(self) -> Iterator[list[Heading]]:
        """A column of counts has a second heading, for their rates."""
        titles = {"name": _("Name"), "day": _("Day"), "reached": _("Messages sent")}
        for name, title in titles.items():
            yield [self._heading(name, title)]
        for name, label in MEASURES.items():
            yield [self._heading(name, label), self._heading(f"{name}_rate", "%")]
        yield [self._heading("value", pgettext("money", "Value"))]

    def lines(self) -> list[tuple[Line, str]]:
        key, is_falling = ORDERS[self.order.removeprefix("-")], self.order.startswith("-")
        shown = sorted(self.overview.lines, key=key, reverse=is_falling)[:MOST_LINES]
        return [(line, _report_of(line)) for line in shown]

    @property
    def further_sources(self) -> int:
        return len(self.overview.sources[MOST_SOURCES:])

    @property
    def further_lines(self) -> int:
        return len(self.overview.lines[MOST_LINES:])

    def _heading(self, name: str, label: Label) -> Heading:
        first, second = (name, f"-{name}") if name == "name" else (f"-{name}", name)
        order = second if self.order == first else first
        direction = {name: "ascending", f"-{name}": "descending"}.get(self.order, "")
        return Heading(label, address(Run, "overview", **self.query, order=order), direction)

    def _number(
        self,
        value: int,
        figure: str,
        period: Period,
        bot_id: object,
        source: str | None = None,
        among: int = 0,
    ) -> Number:
        if not (value and self.lists_people) or figure == Leaving.ERASED:
            return Number(value, among=among)
        counted = Counted(figure, period.since, period.until, source)
        return Number(value, address(Subscriber, counted=str(counted), bot=bot_id or ""), among)


def _report_of(line: Line) -> str:
    if line.is_inbox:
        return address(Conversation, bot=line.bot.pk)
    if line.kind == Kind.RUN:
        return address(Run(line.run_id))
    if line.kind == Kind.AUTOMATION:
        return address(Automation(line.automation_id))
    return address(Campaign(line.campaign_id), "direct")
