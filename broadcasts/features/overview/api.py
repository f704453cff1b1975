"""A bot's overview of a period."""

from datetime import date, datetime

from ninja import Query, Schema
from pydantic import BaseModel, Field

from broadcasts.api.access import Request, find_bot
from broadcasts.api.errors import Problem
from broadcasts.api.fields import BotName, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.features.overview import audience, figures, periods, results
from subscribers.errors import Refusal
from subscribers.models import OTHER_SOURCE

router = Router("overview", tags=["Runs"])


class Days(Schema):
    since: date | None = Field(None, description="Included. By default, it covers 30 days")
    until: date | None = Field(None, description="Included. By default, today in the bot's zone")


class AudienceOut(Schema):
    at_start: int
    joined: int = Field(description="`new` and `returned` together")
    left: int
    at_end: int
    new: int
    returned: int
    left_by: dict[str, int]


class SourceOut(Schema):
    source: str = Field(description="A sign-up link's code, `other`, or empty for none")
    is_link: bool
    joined: int = Field(description="`new` and `returned` together")
    new: int
    returned: int
    old_enough: int = Field(description="Of the new, those who joined at least 30 days ago")
    stayed: int = Field(description="Of those, how many were subscribers 30 days after joining")
    clicked: int = Field(description="Of the new, up to today")
    reached_goal: int = Field(description="Of the new, up to today")


# A year has thousands of these, and a `Schema` takes several times as long to check each.
class ResultsOut(BaseModel):
    reached: int = Field(description="People, without groups and channels")
    members: int = Field(description="Of the groups and channels reached, for each post")
    clicked: int
    answered: int
    goals: int
    unsubscribes: int
    blocks: int
    value: float
    rates: dict[str, float | None] = Field(
        description="From 0 to 1, among those reached by messages for which it is measured"
    )


class LineOut(ResultsOut):
    kind: results.Kind
    run_id: int | None
    automation_id: int | None
    campaign_id: int | None
    name: str
    started_at: datetime


class MembersOut(Schema):
    chat_id: int
    title: str
    at_start: int | None = Field(description="Null if it had not been counted by then")
    at_end: int | None


class PeriodOut(Schema):
    since: date
    until: date
    audience: AudienceOut
    channels: list[MembersOut]
    totals: ResultsOut


class OverviewOut(PeriodOut):
    time_zone: str
    currency: str
    sources: list[SourceOut]
    runs: list[LineOut]
    previous: PeriodOut


@router.get("/bots/{bot}/overview", response=responses(OverviewOut))
def get_overview(request: Request, bot: BotName, days: Query[Days]) -> OverviewOut:
    """The audience, its sources, and what came of the runs that started in the period."""
    found = find_bot(request, bot, "broadcasts.view_run")
    try:
        overview = figures.of(
            [found], periods.chosen(days.since, days.until, periods.today_of([found]))
        )
    except figures.StillCounting as problem:
        raise Problem(503, str(problem), headers={"Retry-After": "5"}) from None
    except Refusal as problem:
        raise Problem(422, str(problem), "until") from None
    return OverviewOut(
        **dict(_period(overview)),
        time_zone=found.time_zone,
        currency=found.currency,
        sources=list(map(_source, overview.sources)),
        runs=list(map(_line, overview.lines)),
        previous=_period(overview.previous),
    )


def _period(overview: figures.Overview) -> PeriodOut:
    return PeriodOut(
        since=overview.period.since,
        until=overview.period.until,
        audience=AudienceOut.from_orm(overview.audience),
        channels=[
            MembersOut(
                chat_id=each.chat.chat_id,
                title=str(each.chat),
                at_start=each.at_start,
                at_end=each.at_end,
            )
            for each in overview.channels
        ],
        totals=_results(overview.totals),
    )


def _source(source: audience.Source) -> SourceOut:
    return SourceOut(
        source="other" if source.code == OTHER_SOURCE else source.code,
        is_link=source.code not in ("", OTHER_SOURCE),
        joined=source.new + source.returned,
        new=source.new,
        returned=source.returned,
        old_enough=source.old_enough,
        stayed=source.stayed,
        clicked=source.clicked,
        reached_goal=source.reached_goal,
    )


def _line(line: results.Line) -> LineOut:
    return LineOut(
        kind=line.kind,
        run_id=line.run_id,
        automation_id=line.automation_id,
        campaign_id=line.campaign_id,
        name=line.name,
        started_at=line.started_at,
        reached=line.reached,
        members=line.members,
        value=float(line.value),
        **_measured(line.shares),
    )


def _results(totals: results.Totals) -> ResultsOut:
    return ResultsOut(
        reached=totals.reached,
        members=totals.members,
        value=float(sum(value.amount for value in totals.values)),  # of one bot
        **_measured(totals.shares),
    )


def _measured(shares: dict[str, results.Share]) -> Json:
    rates = {name: share.rate for name, share in shares.items()}
    return {"rates": rates, **{name: share.count for name, share in shares.items()}}
