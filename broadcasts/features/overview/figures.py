"""The overview's figures, which its page, workbook, route and summaries all read."""

from collections.abc import Sequence
from functools import cached_property

from broadcasts.features.overview import audience, counting, members, periods, results
from broadcasts.features.overview.periods import Period
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _


class StillCounting(Refusal):
    """So much has changed, as by an upgrade or a large import, that no right answer is at hand."""

    def __init__(self) -> None:
        super().__init__(_("Many people have changed, and are being counted. Try again shortly."))


class Overview:
    def __init__(self, bots: Sequence[Bot], period: Period, is_summed: bool = False) -> None:
        self.bots, self.period, self._is_summed = bots, period, is_summed

    @cached_property
    def previous(self) -> "Overview":
        return Overview(self.bots, self.period.previous, is_summed=True)

    @cached_property
    def sources(self) -> list[audience.Source]:
        return audience.sources(self.bots, self.period, periods.today_of(self.bots))

    @cached_property
    def days(self) -> list[audience.Day]:
        return audience.days(self.bots, self.period)

    @cached_property
    def audience(self) -> audience.Growth:
        return audience.of(self.bots, self.period)

    @cached_property
    def channels(self) -> list[members.Members]:
        return members.of(self.bots, self.period)

    @property
    def members_at_end(self) -> int:
        return sum(each.at_end or 0 for each in self.channels)

    @cached_property
    def lines(self) -> list[results.Line]:
        return results.lines(self.bots, self.period, self._is_summed)

    @cached_property
    def totals(self) -> results.Totals:
        return results.totals(self.lines)

    @property
    def zones(self) -> str:
        return ", ".join(sorted({bot.time_zone for bot in self.bots}))


def of(bots: Sequence[Bot], period: Period, wait: float = 20) -> Overview:
    """An overview holds all that has happened until now, or is refused after `wait` seconds."""
    if not counting.catch_up_within(wait):
        raise StillCounting
    return Overview(bots, period)
