"""The calendar's month, week and list."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import accumulate

from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from broadcasts.admin.calendar import cards, periods
from broadcasts.admin.calendar.cards import Card
from broadcasts.admin.calendar.periods import Period
from broadcasts.admin.frame.pages import Response, actor_of, show
from broadcasts.campaigns import defaults, unused_changes
from broadcasts.models import Approval, Campaign, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import calendar, calendar_marks, due_times
from broadcasts.scheduling.calendar import Item, State
from subscribers import clock

_MOST_IN_A_DAY = {"month": 3, "week": 20, "list": 2000}
_LISTED = 100  # after so many, a list ends with its day
_MOST_WAITING = 10


@dataclass
class Hour:
    label: str
    cards: list[Card]
    is_past: bool
    write_address: str


@dataclass
class Day:
    date: date
    items: list[Item] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    hours: list[Hour] = field(default_factory=list)  # in a week
    hides_warning: bool = False
    write_address: str = ""
    list_address: str = ""

    @property
    def left_out(self) -> list[Item]:
        shown = {id(card.item) for card in self.cards}
        return [item for item in self.items if id(item) not in shown]

    def foremost(self, most: int) -> list[Item]:
        """What has gone out makes room for what is still to come."""
        return sorted(self.items, key=lambda item: item.state == State.SENT)[:most]


def page(request: HttpRequest) -> Response:
    period, actor, today = Period.of(request), actor_of(request), periods.today()
    bots, dates = period.bots(request), period.days
    since, until = periods.start_of(dates[0]), periods.start_of(dates[-1] + timedelta(days=1))
    found = calendar.between(
        bots, since - calendar_marks.lead(bots), until + due_times.WIDEST_ZONES, actor
    )
    calendar_marks.add(found)
    days, later = _sorted_into(dates, found.items), period.later
    if period.view == "list":
        totals = accumulate(len(day.items) for day in days)
        days = days[: 1 + sum(total < _LISTED for total in totals)]
        later = replace(period, day=days[-1].date + timedelta(days=1))
        days = [day for day in days if day.items]
    shown = [item for day in days for item in day.foremost(_MOST_IN_A_DAY[period.view])]
    by_item = {id(card.item): card for card in cards.of(shown, actor)}
    for day in days:
        day.cards = [by_item[id(item)] for item in day.items if id(item) in by_item]
        day.list_address = replace(period, view="list", day=day.date).address
        if day.date >= today and actor.may("broadcasts.add_campaign"):
            day.write_address = _write_address(period, at=day.date.isoformat())
        if period.view == "week":
            day.hours = _hours_of(day, period)
    _mark_hidden_warnings(days)
    return show(
        request,
        "calendar/calendar",
        Schedule,
        title=_("Calendar"),
        period=period,
        days=days,
        today=today,
        this_period=replace(period, day=today),
        later=later,
        views=[(replace(period, view=view), label) for view, label in periods.VIEWS.items()],
        bots=actor.bots(),
        write_address=_write_address(period),
        cut_at=found.cut_at if found.cut_at and found.cut_at < until else None,
        undated=_waiting_without_a_time(request, period),
    )


def _sorted_into(dates: list[date], items: list[Item]) -> list[Day]:
    days, own = {each: Day(each) for each in dates}, timezone.get_current_timezone()
    for item in items:
        is_local = item.entry and item.entry.schedule.local_time
        if day := days.get(item.at.astimezone(cards.zone_of(item) if is_local else own).date()):
            day.items.append(item)
    return list(days.values())


def _hours_of(day: Day, period: Period) -> list[Hour]:
    hours, now = [], timezone.localtime(clock.now()).replace(tzinfo=None)
    for number in range(24):
        start = datetime.combine(day.date, time(number))
        may_write = day.write_address and start > now
        hours.append(
            Hour(
                f"{start:%H:%M}",
                [card for card in day.cards if card.wall_time.hour == number],
                is_past=start <= now,
                write_address=_write_address(period, at=start.isoformat()) if may_write else "",
            )
        )
    return hours


def _mark_hidden_warnings(days: list[Day]) -> None:
    now = clock.now()
    for day in days:
        day.hides_warning = any(
            item.needs_attention(now) or cards.is_overdue(item, now) for item in day.left_out
        )
    # Comparing drafts costs the most, so it is left to edited ones, on days with no mark yet.
    unmarked = [day for day in days if not day.hides_warning]
    hidden = [item for day in unmarked for item in day.left_out]
    edited = unused_changes.edited_since_use({item.campaign_id for item in hidden})
    changed = cards.with_unused_changes([item for item in hidden if item.campaign_id in edited])
    for day in unmarked:
        day.hides_warning = any(id(item) in changed for item in day.left_out)


def _write_address(period: Period, **query: str) -> str:
    return address(Campaign, "add", **query, **({"bot": period.bot.pk} if period.bot else {}))


def _waiting_without_a_time(request: HttpRequest, period: Period) -> list[tuple[Approval, str]]:
    """The requests that no day shows, each with its first words."""
    if not request.user.has_perm("broadcasts.view_approval"):
        return []
    waiting = Approval.objects.filter(
        state=Approval.State.WAITING,
        run=None,
        version__campaign__bot__in=period.bots(request),
        version__campaign__planned_at=None,
    )
    rows = waiting.select_related("version__campaign__bot").order_by("pk")[:_MOST_WAITING]
    footer_of = cache(defaults.footer_of)
    return [
        (row, cards.first_words(cards.text_of(row.version), footer_of(row.version.campaign.bot)))
        for row in rows
    ]
