"""Which days the calendar shows, and for which bot."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Self

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import formats, timezone
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame.pages import actor_of, ids_in_query
from broadcasts.models import Schedule
from broadcasts.runtime.admin_urls import address
from subscribers import clock
from subscribers.models import Bot

VIEWS = {"month": _("Month"), "week": _("Week"), "list": _("List")}
_DAY, _WEEK = timedelta(days=1), timedelta(days=7)
_LISTED = timedelta(days=31)


@dataclass(frozen=True)
class Period:
    view: str
    day: date
    bot: Bot | None

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        """An address that makes no sense gives this month."""
        view = request.GET.get("view", "")
        try:
            day = date.fromisoformat(request.GET.get("date", ""))
        except ValueError:
            day = today()
        bot = actor_of(request).bots().filter(pk__in=ids_in_query(request, "bot")).first()
        return cls(
            view if view in VIEWS else "month", day if 2000 <= day.year < 3000 else today(), bot
        )

    def bots(self, request: HttpRequest) -> QuerySet[Bot]:
        theirs = actor_of(request).bots()
        return theirs.filter(pk=self.bot.pk) if self.bot else theirs

    @property
    def days(self) -> list[date]:
        if self.view == "month":
            first = _monday(self.day.replace(day=1))
            end = _monday(_next_month(self.day) - _DAY) + _WEEK
        elif self.view == "week":
            first, end = _monday(self.day), _monday(self.day) + _WEEK
        else:
            first, end = self.day, self.day + _LISTED
        return [first + number * _DAY for number in range((end - first).days)]

    @property
    def title(self) -> str:
        if self.view == "month":
            return formats.date_format(self.day, "YEAR_MONTH_FORMAT")
        return _("From %s") % formats.date_format(self.days[0])

    @property
    def query(self) -> str:
        bot = {"bot": str(self.bot.pk)} if self.bot else {}
        return urlencode({"view": self.view, "date": self.day.isoformat(), **bot})

    @property
    def address(self) -> str:
        return f"{address(Schedule, 'calendar')}?{self.query}"

    @property
    def earlier(self) -> Self:
        if self.view == "month":
            return replace(self, day=(self.day.replace(day=1) - _DAY).replace(day=1))
        return replace(self, day=self.day - len(self.days) * _DAY)

    @property
    def later(self) -> Self:
        is_month = self.view == "month"
        return replace(self, day=_next_month(self.day) if is_month else self.days[-1] + _DAY)


def today() -> date:
    return timezone.localdate(clock.now())


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone())


def _monday(day: date) -> date:
    return day - day.weekday() * _DAY


def _next_month(day: date) -> date:
    return (day.replace(day=28) + 4 * _DAY).replace(day=1)
