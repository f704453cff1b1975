from datetime import UTC, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from django.db.models import F
from ninja import Query, Schema, Status
from pydantic import Field

from broadcasts.api import draft_shapes, drafts, stored_drafts
from broadcasts.api.access import Request, find_bot, find_campaign
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import (
    NO_NUL,
    BotName,
    Cursor,
    IdempotencyKey,
    Input,
    Line,
    Zone,
    responses,
    run_key,
)
from broadcasts.api.routing import Router
from broadcasts.api.runs import STARTED, Bypass, started
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import campaigns, runs, send_checks
from broadcasts.composing import data_truncation, versions
from broadcasts.composing.message import Message
from broadcasts.models import Campaign, Feed, Schedule
from broadcasts.reporting import forecast
from broadcasts.scheduling import outlook, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team import approvals
from subscribers import clock, value_queries
from subscribers.errors import Refusal

router = Router("campaigns", tags=["Campaigns"])
_VIEW, _CHANGE = "broadcasts.view_campaign", "broadcasts.change_campaign"
_ADD, _SEND = "broadcasts.add_campaign", "broadcasts.send_campaign"
_ONE = "/campaigns/{campaign_id}"

FeedAddress = Annotated[str, Field(max_length=Feed.ADDRESS_LENGTH, pattern=NO_NUL)]


class CampaignOut(Schema):
    id: int
    bot: str = Field(alias="bot.username")
    name: str
    text: str
    needs_approval: bool
    draft: Json = Field(description="All that it holds, as the body that PUT takes")

    @staticmethod
    def resolve_text(campaign: Campaign) -> str:
        return campaign.first_part.text

    @staticmethod
    def resolve_draft(campaign: Campaign) -> Json:
        return stored_drafts.read(campaign)

    @staticmethod
    def resolve_needs_approval(campaign: Campaign) -> bool:
        try:
            return campaign.bot.requires_approval and approvals.is_missing(versions.draft(campaign))
        except Refusal:  # a faulty draft cannot have been approved
            return True


class ListedCampaign(Schema):
    id: int
    name: str
    archived: bool
    service: bool
    updated_at: datetime


class CampaignPage(Schema):
    items: list[ListedCampaign]
    next: int | None


class CampaignCursor(Cursor):
    archived: bool | None = None
    service: bool | None = None
    search: Line | None = Field(None, description="A part of the name, in any letter case")


class Checked(Schema):
    recipients: int
    seconds: float
    at_once: int = Field(0, description="With waiting, held, capped and expiring, everyone.")
    waiting: int
    held: int = Field(0, description="About so many wait for the winner of an A/B test.")
    control: int = Field(description="About so many are held out as the control group")
    expiring: int = 0
    capped: int = Field(description="From 5,000 recipients on, an estimate from a sample.")
    groups: int = Field(0, description="Among the recipients")
    channels: int = Field(0, description="Among the recipients")
    members: int = Field(0, description="Of those groups and channels")
    first: int = Field(0, description="How many go first, if the draft says who does")
    first_by: datetime | None = Field(None, description="Null if it expires before they have it")
    everyone_by: datetime | None = Field(None, description="Null if it expires sooner")
    most_stars: float
    needs_approval: bool
    warnings: list[str]
    scheduled_for: list[datetime] = Field([], description="When its schedules will send it again")


class CheckIn(Input):
    data: Json = Field({}, description="For `{{ data.… }}`. What is too long for it is cut.")


class SendIn(CheckIn, Bypass):
    pass


class ScheduleIn(Input):
    """Give either `at` or `cron`."""

    at: draft_shapes.Moment | None = None
    cron: Line = Field("", examples=["0 9 * * 1-5"])
    time_zone: Zone = Field("", description="The bot's, unless given")
    local_time: bool = False
    lateness_minutes: int = Field(60, ge=1, le=60 * 24 * 365)
    most_runs: int | None = Field(None, ge=1, le=10**6)
    feed: FeedAddress = Field("", description="An RSS, Atom or JSON feed, whose new items it sends")
    needs_new_text: bool = Field(False, description="Each time sends the issue written for it")


class ScheduleOut(Schema):
    id: int
    campaign_id: int
    next_due_at: datetime | None
    next_start_at: datetime | None = Field(
        None, description="In local time, when that time comes in the zone furthest east"
    )


@router.get("/bots/{bot}/campaigns", response=responses(CampaignPage))
def list_campaigns(request: Request, bot: BotName, cursor: Query[CampaignCursor]) -> Json:
    wanted = cursor.given(archived="archived", service="service")
    rows = find_bot(request, bot, _VIEW).campaigns.filter(**wanted)
    if cursor.search:
        rows = rows.filter(value_queries.contains(F("name"), cursor.search))
    return cursor.page(rows)


@router.post("/bots/{bot}/campaigns", response=responses(CampaignOut, 201))
def create_campaign(request: Request, bot: BotName, body: draft_shapes.Draft) -> Status[Campaign]:
    return Status(201, drafts.store(body, Campaign(bot=find_bot(request, bot, _ADD)), request.auth))


@router.post("/bots/{bot}/broadcasts", response=STARTED)
def broadcast(
    request: Request, bot: BotName, key: IdempotencyKey, body: draft_shapes.Draft
) -> Status[Json]:
    """Creates a campaign and sends it, in one step that is safe to repeat."""
    owner = find_bot(request, bot, _SEND)
    stored_key, asked = run_key(owner, key), body.as_hashed()
    if run := runs.find_by_key(stored_key, asked):
        return started(run, False)
    campaign = drafts.store(body, Campaign(bot=owner), request.auth)
    return started(*campaigns.send_or_discard(campaign, stored_key, request.auth, request=asked))


@router.get(_ONE, response=responses(CampaignOut))
def get_campaign(request: Request, campaign_id: int) -> Campaign:
    return find_campaign(request, campaign_id, _VIEW)


@router.put(_ONE, response=responses(CampaignOut))
def replace_campaign(request: Request, campaign_id: int, body: draft_shapes.Draft) -> Campaign:
    """A field that is left out goes back to its default. To change a few, use PATCH."""
    return drafts.store(body, find_campaign(request, campaign_id, _CHANGE), request.auth)


@router.patch(_ONE, response=responses(CampaignOut))
def change_campaign(
    request: Request, campaign_id: int, body: draft_shapes.DraftChanges
) -> Campaign:
    """Changes only the fields that are given. Its schedules go on sending the published version."""
    return drafts.change(body, find_campaign(request, campaign_id, _CHANGE), request.auth)


@router.post(_ONE + "/check", response=responses(Checked))
def check_campaign(request: Request, campaign_id: int, body: CheckIn | None = None) -> Json:
    """What the confirmation page shows. It sends nothing."""
    version = versions.draft(find_campaign(request, campaign_id, _VIEW))
    data = data_truncation.to_fit(Message.of(version), body.data if body else None)
    warnings, expected = send_checks.check(version, data), forecast.of(version)
    return {
        "recipients": expected.recipients,
        "at_once": expected.at_once,
        "waiting": expected.waiting,
        "held": expected.held,
        "control": expected.control,
        "expiring": expected.expiring,
        "capped": expected.capped,
        "groups": expected.groups,
        "channels": expected.channels,
        "members": expected.members,
        "first": expected.first,
        "first_by": expected.first_by,
        "everyone_by": expected.everyone_by,
        "most_stars": expected.most_stars,
        "seconds": expected.duration.total_seconds(),
        "needs_approval": approvals.is_missing(version),
        "warnings": warnings + expected.warnings,
        "scheduled_for": [
            entry.starts_at for entry in outlook.next_sendings(version.campaign, clock.now())
        ],
    }


@router.post(_ONE + "/request-approval", response=responses(CampaignOut))
def request_approval(request: Request, campaign_id: int) -> Campaign:
    campaign = find_campaign(request, campaign_id, _CHANGE)
    approvals.request(campaign, request.auth)
    return campaign


@router.post(_ONE + "/publish", response=responses(CampaignOut))
def publish_campaign(request: Request, campaign_id: int) -> Campaign:
    """The campaign's schedules then send what it says now."""
    campaign = find_campaign(request, campaign_id, _SEND)
    campaigns.publish(versions.draft(campaign), request.auth)
    return campaign


@router.post(_ONE + "/send", response=STARTED)
def send_campaign(
    request: Request, campaign_id: int, key: IdempotencyKey, body: SendIn | None = None
) -> Status[Json]:
    campaign = find_campaign(request, campaign_id, _SEND)
    reason, data = (body.bypass_reason, body.data) if body else ("", None)
    stored_key, asked = run_key(campaign.bot, key), runs.with_data([campaign.pk, reason], data)
    if run := runs.find_by_key(stored_key, asked):
        return started(run, False)
    version = versions.draft(campaign)
    return started(
        *runs.start_run(
            version, stored_key, request.auth, bypass_reason=reason, request=asked, data=data
        )
    )


@router.post(_ONE + "/schedules", response=responses(ScheduleOut, 200, 201))
def schedule_campaign(request: Request, campaign_id: int, body: ScheduleIn) -> Status[Schedule]:
    """Repeating a rule that the campaign already has returns that schedule, with 200."""
    campaign = find_campaign(request, campaign_id, "broadcasts.add_schedule")
    if bool(body.at) == bool(body.cron):
        raise Problem(422, "Give either at or cron.", "at")
    zone = ZoneInfo(body.time_zone or campaign.bot.time_zone)
    rule = Rule(zone, at=body.at and body.at.astimezone(UTC), cron=" ".join(body.cron.split()))
    wanted = Schedule(campaign=campaign, **body.dict(exclude={"at", "cron", "time_zone", "feed"}))
    with blaming("at" if body.at else "cron"):
        schedules.check(wanted, rule, clock.now())
    versions.prepare(campaign)
    feed = chosen_feed(body.feed, campaign)
    schedule = schedules.add_unless_present(wanted, rule, request.auth, feed)
    return Status(201 if schedule is wanted else 200, schedule)


def chosen_feed(address: str, campaign: Campaign) -> schedules.FeedChoice:
    with blaming("feed"):
        return schedules.choose_feed(address, campaign)
