"""A bot's calendar: what went out, what will, and what is planned."""

from datetime import datetime, timedelta

from ninja import Query, Schema
from pydantic import Field

from broadcasts.api.access import Request, find_bot
from broadcasts.api.draft_shapes import Moment
from broadcasts.api.errors import Problem
from broadcasts.api.fields import BotName, responses
from broadcasts.api.routing import Router
from broadcasts.scheduling import calendar
from subscribers import clock
from subscribers.models import Bot

router = Router("calendar", tags=["Schedules"])
_USUAL, _LONGEST = timedelta(days=31), timedelta(days=400)


class CalendarPeriod(Schema):
    since: Moment | None = Field(None, description="Included. By default, now")
    until: Moment | None = Field(None, description="Not included. By default, 31 days later")


class CalendarItem(Schema):
    at: datetime = Field(description="Of a schedule, the time at which it is due")
    campaign_id: int
    schedule_id: int | None
    run_id: int | None
    state: calendar.State
    problem: str = Field(description="Why a coming time will not send, as things stand")


class CalendarPage(Schema):
    items: list[CalendarItem]
    next: datetime | None = Field(description="If the period holds more, the `since` of the rest")


@router.get("/bots/{bot}/calendar", response=responses(CalendarPage))
def get_calendar(request: Request, bot: BotName, period: Query[CalendarPeriod]) -> CalendarPage:
    bots = Bot.objects.filter(pk=find_bot(request, bot, "broadcasts.view_schedule").pk)
    since = period.since or clock.now()
    until = period.until or since + _USUAL
    if until < since:
        raise Problem(422, "The period ends before it begins.", "until")
    found = calendar.between(bots, since, min(until, since + _LONGEST), request.auth)
    rest = found.cut_at or (since + _LONGEST if until > since + _LONGEST else None)
    items = [
        CalendarItem(
            at=item.at,
            campaign_id=item.campaign_id,
            schedule_id=item.schedule_id,
            run_id=item.run_id,
            state=item.state,
            problem=item.problem,
        )
        for item in found.items
        if not rest or item.at < rest
    ]
    return CalendarPage(items=items, next=rest)
