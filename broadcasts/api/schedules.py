"""Reads, changes and deletes schedules. A campaign's own route adds one."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet
from ninja import Query, Schema, Status
from pydantic import Field

from broadcasts.api.access import Request, find, find_bot
from broadcasts.api.campaigns import FeedAddress, ScheduleOut, chosen_feed
from broadcasts.api.draft_shapes import Moment
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import BotName, Cursor, Input, Line, Zone, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.composing import versions
from broadcasts.models import Schedule
from broadcasts.scheduling import beat_rows, moves, outlook, schedules, transactions
from broadcasts.scheduling.rules import Rule
from broadcasts.team import approvals
from subscribers import clock
from subscribers.rows import assign
from subscribers.schema_types import Id

router = Router("schedules", tags=["Schedules"])
_VIEW, _CHANGE = "broadcasts.view_schedule", "broadcasts.change_schedule"
_ONE = "/schedules/{schedule_id}"
_OPTIONS = ("local_time", "lateness_minutes", "most_runs", "needs_new_text")

State = Literal["active", "paused", "ended"]
_STATES = {
    "active": Q(paused=False, next_due_at__isnull=False),
    "paused": Q(paused=True),
    "ended": Q(paused=False, next_due_at=None),
}


class ScheduleDetail(ScheduleOut):
    state: State
    problem: str = Field(description="Why it will not send, as things stand")
    in_words: str = Field(description="For people to read. Its wording may change")
    at: datetime | None = None
    cron: str = ""
    every_seconds: int | None = Field(None, description="An interval, which the admin can set")
    start: datetime | None = None
    end: datetime | None = None
    time_zone: str
    local_time: bool
    lateness_minutes: int
    most_runs: int | None
    needs_new_text: bool
    feed: str = Field("", description="The address of its RSS, Atom or JSON feed")


class SchedulePage(Schema):
    items: list[ScheduleDetail]
    next: int | None


class ScheduleCursor(Cursor):
    campaign_id: Id | None = None
    state: State | None = None


class ScheduleUpdate(Input):
    """What is left out stays as it is. Either `at` or `cron` replaces the rule."""

    at: Moment | None = None
    cron: Line = Field("", examples=["30 10 * * 1-5"])
    time_zone: Zone = ""
    local_time: bool | None = None
    lateness_minutes: int | None = Field(None, ge=1, le=60 * 24 * 365)
    most_runs: int | None = Field(None, ge=1, le=10**6, description="Null takes the limit away")
    needs_new_text: bool | None = None
    feed: FeedAddress | None = Field(None, description="An empty text takes the feed away")

    def rule_for(self, schedule: Schedule) -> Rule:
        if self.at and self.cron:
            raise Problem(422, "Give either at or cron.", "at")
        if schedule.periodic_task or not (self.at or self.cron):
            old = beat_rows.read(schedule)
        else:
            old = Rule(ZoneInfo(schedule.zone))
        zone = ZoneInfo(self.time_zone) if self.time_zone else old.zone
        if self.at:
            return Rule(zone, at=self.at.astimezone(UTC))
        if self.cron:
            return Rule(zone, cron=" ".join(self.cron.split()), start=old.start, end=old.end)
        return replace(old, zone=zone)


class OneTime(Input):
    at: Moment = Field(examples=["2040-03-02T08:00:00Z"], description="Its `at` on the calendar")


class Move(Input):
    old: Moment = Field(
        alias="from", examples=["2040-03-02T08:00:00Z"], description="Its `at` on the calendar"
    )
    to: Moment = Field(examples=["2040-03-02T15:00:00Z"])


@router.get("/bots/{bot}/schedules", response=responses(SchedulePage))
def list_schedules(request: Request, bot: BotName, cursor: Query[ScheduleCursor]) -> Json:
    rows = _theirs(request).filter(
        _STATES[cursor.state] if cursor.state else Q(),
        campaign__bot=find_bot(request, bot, _VIEW),
        **cursor.given(campaign_id="campaign"),
    )
    page = cursor.page(rows)
    return page | {"items": _described(page["items"])}


@router.get(_ONE, response=responses(ScheduleDetail))
def get_schedule(request: Request, schedule_id: int) -> Json:
    return _described([find_schedule(request, schedule_id, _VIEW)])[0]


@router.patch(_ONE, response=responses(ScheduleDetail))
def change_schedule(request: Request, schedule_id: int, body: ScheduleUpdate) -> Json:
    """A schedule keeps sending the published version, so the key must be allowed to send it."""
    seen = find_schedule(request, schedule_id, _CHANGE)
    campaign, options = seen.campaign, body.dict(include=set(_OPTIONS), exclude_none=True)
    assign(seen, options)
    versions.prepare(campaign)
    feed = None if body.feed is None else chosen_feed(body.feed, campaign)
    with transactions.changing(seen):
        approvals.lock(campaign)  # every save takes it, so two changes at once both count
        schedule = find_schedule(request, schedule_id, _CHANGE)
        rule = body.rule_for(schedule)
        assign(schedule, options)
        if rule.at or "most_runs" in body.model_fields_set:
            schedule.most_runs = None if rule.at else body.most_runs
        with blaming("at" if rule.at else "cron"):
            schedules.check(schedule, rule, clock.now())
        schedules.save(schedule, rule, request.auth, feed)
    return get_schedule(request, schedule_id)


@router.post(_ONE + "/pause", response=responses(ScheduleDetail))
def pause_schedule(request: Request, schedule_id: int) -> Json:
    schedules.set_paused(find_schedule(request, schedule_id, _CHANGE), True, request.auth)
    return get_schedule(request, schedule_id)


@router.post(_ONE + "/resume", response=responses(ScheduleDetail))
def resume_schedule(request: Request, schedule_id: int) -> Json:
    schedules.set_paused(find_schedule(request, schedule_id, _CHANGE), False, request.auth)
    return get_schedule(request, schedule_id)


@router.post(_ONE + "/move", response=responses(ScheduleDetail))
def move_occurrence(request: Request, schedule_id: int, body: Move) -> Json:
    """Moves one time and leaves the rest. One that has gone out is refused."""
    schedule = find_schedule(request, schedule_id, _CHANGE)
    moves.move(schedule, body.old.astimezone(UTC), body.to.astimezone(UTC), request.auth)
    return get_schedule(request, schedule_id)


@router.post(_ONE + "/skip", response=responses(ScheduleDetail))
def skip_occurrence(request: Request, schedule_id: int, body: OneTime) -> Json:
    schedule = find_schedule(request, schedule_id, _CHANGE)
    schedules.skip(schedule, body.at.astimezone(UTC), request.auth)
    return get_schedule(request, schedule_id)


@router.post(_ONE + "/unskip", response=responses(ScheduleDetail))
def unskip_occurrence(request: Request, schedule_id: int, body: OneTime) -> Json:
    schedule = find_schedule(request, schedule_id, _CHANGE)
    schedules.unskip(schedule, body.at.astimezone(UTC), request.auth)
    return get_schedule(request, schedule_id)


@router.delete(_ONE, response=responses(None, 204))
def delete_schedule(request: Request, schedule_id: int) -> Status[None]:
    schedules.delete(
        find_schedule(request, schedule_id, "broadcasts.delete_schedule"), request.auth
    )
    return Status(204, None)


def _theirs(request: Request) -> QuerySet[Schedule]:
    return beat_rows.with_rows(Schedule.objects.filter(campaign__bot__in=request.auth.bots()))


def find_schedule(request: Request, pk: int, permission: str) -> Schedule:
    schedule = find(_theirs(request), "schedule_id", pk=pk)
    request.auth.require(permission, schedule.campaign.bot)
    return schedule


def _described(rows: list[Schedule]) -> list[Json]:
    return list(map(_describe, outlook.of(rows, clock.now())))


def _describe(found: outlook.Outlook) -> Json:
    schedule, rule = found.schedule, found.rule
    stored = ("id", "campaign_id", "next_due_at", "next_start_at", *_OPTIONS)
    fields: Json = {name: getattr(schedule, name) for name in stored} | {
        "state": "paused" if schedule.paused else "active" if schedule.next_due_at else "ended",
        "problem": found.first.obstacle if found.first else schedule.problem,
        "feed": str(schedule.feed or ""),
        "in_words": found.in_words,
        "time_zone": rule.zone.key if rule else schedule.zone,
    }
    if rule:
        fields |= {name: getattr(rule, name) for name in ("at", "cron", "start", "end")}
        fields["every_seconds"] = int(rule.every.total_seconds()) if rule.every else None
    return fields
