from collections.abc import Callable
from datetime import datetime
from typing import Literal

from ninja import Query, Schema, Status
from pydantic import Field

from broadcasts.api.access import Request, find_bot, find_run
from broadcasts.api.draft_shapes import Moment
from broadcasts.api.fields import (
    BotName,
    Cursor,
    IdempotencyKey,
    Input,
    Line,
    Since,
    responses,
    run_key,
)
from broadcasts.api.people import ExternalId, find_person
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import amendments, runs
from broadcasts.models import Delivery, Run
from broadcasts.reporting import absence, channels, confidentiality, run_status
from broadcasts.reporting.summary import Summary
from broadcasts.team.actors import Actor
from subscribers.schema_types import Id

router = Router("runs", tags=["Runs"])
_CONTROL = "broadcasts.control_run"
_ONE = "/runs/{run_id}"


class ReasonCount(Schema):
    state: Delivery.State
    reason: str
    count: int


class Counts(Schema):
    pending: int
    sending: int
    sent: int
    failed: int
    skipped: int
    unknown: int


class Report(Counts):
    id: int
    bot: str
    campaign: str
    kind: Run.Kind
    state: str = Field(description="sending, paused, cancelled or finished")
    pause_reason: str
    started_at: datetime
    ended_at: datetime | None
    planned: bool = Field(description="Until then, the total still grows")
    total: int
    recalled: int = Field(0, description="How many of those sent a recall has deleted again")
    waits_until: datetime | None = Field(None, description="Set while all who are left must wait")
    winner: int | None = Field(None, description="Of its A/B test")
    reasons: list[ReasonCount]


class WholeReport(Report):
    channels: int = Field(description="The groups and channels among those sent")
    members: int = Field(description="Theirs, on that day")


class ListedRun(WholeReport):
    campaign_id: int
    parent_id: int | None = Field(description="The run that it corrects or recalls")


class RunPage(Schema):
    items: list[ListedRun]
    next: int | None


class RunCursor(Cursor):
    campaign_id: Id | None = None
    state: Run.State | None = None
    kind: Run.Kind | None = None
    started_since: Since | None = None


class DeliveryOut(Schema):
    chat_id: int | None
    external_id: str | None = Field(None, alias="subscriber.external_id")
    state: Delivery.State
    reason: str
    detail: str
    attempts: int
    at: datetime | None
    message_ids: list[int] | None
    arm: int | None = Field(None, description="Null outside an A/B test's share")
    part: int = Field(0, description="The message that is next, or at which it ended, from 0")


class DeliveryPage(Schema):
    items: list[DeliveryOut]
    next: int | None


class Recipient(Schema):
    delivery: DeliveryOut | None = Field(description="Null if the run left them out")
    recalled_at: datetime | None = None
    explanation: str = Field(description="For people to read. Its wording may change")


class DeliveryCursor(Cursor):
    state: Delivery.State | None = None


class Bypass(Input):
    bypass_reason: Line = Field("", description="For an emergency, and with its permission")


class Winner(Input):
    arm: int = Field(ge=0, description="The campaign's own post is 0", examples=[0])


class Resend(Input):
    before: Moment = Field(
        description="Only those tried by then, so that a repeat sends no more",
        examples=["2026-01-31T12:00:00Z"],
    )


STARTED = responses(Report, 200, 201)


def started(run: Run, is_new: bool) -> Status[Json]:
    return Status(201 if is_new else 200, _report(run))


def _report(run: Run) -> Json:
    run.refresh_from_db()
    return Summary(run).as_json()


@router.get("/bots/{bot}/runs", response=responses(RunPage))
def list_runs(request: Request, bot: BotName, cursor: Query[RunCursor]) -> Json:
    """Broadcasts, corrections and recalls. Direct messages have a report of their own."""
    wanted = cursor.given(
        campaign_id="campaign", state="state", kind="kind", started_since="started_at__gte"
    )
    owner = find_bot(request, bot, "broadcasts.view_run")
    rows = Run.objects.broadcasts().filter(bot=owner, **wanted)
    page = cursor.page(run_status.for_list(rows.select_related("bot", "campaign")))
    reach = channels.reach(rows.filter(pk__in=[run.pk for run in page["items"]]), [owner.pk])
    items = [
        _whole_report(run, reach.get(run.pk, channels.Reach()))
        | {"campaign_id": run.campaign_id, "parent_id": run.parent_id}
        for run in page["items"]
    ]
    return page | {"items": items}


@router.get(_ONE, response=responses(WholeReport))
def get_report(request: Request, run_id: int) -> Json:
    run = find_run(request, run_id, "broadcasts.view_run")
    return _whole_report(run, channels.reach_of(run))


def _whole_report(run: Run, reach: channels.Reach) -> Json:
    return Summary(run).as_json() | {"channels": reach.chats, "members": reach.members}


@router.get(_ONE + "/deliveries", response=responses(DeliveryPage))
def list_deliveries(request: Request, run_id: int, cursor: Query[DeliveryCursor]) -> Json:
    run = find_run(request, run_id, "broadcasts.view_delivery")
    run.require_deliveries()
    page = cursor.page(
        run.deliveries.filter(**cursor.given(state="state")).prefetch_related("subscriber")
    )
    for delivery in page["items"]:
        confidentiality.conceal(delivery, request.auth)
    return page


@router.get(_ONE + "/recipients/{chat_id}", response=responses(Recipient))
def get_recipient(
    request: Request,
    run_id: int,
    chat_id: int | Literal["-"],
    external_id: ExternalId | None = None,
) -> dict[str, object]:
    """Why one of the bot's subscribers did or did not get it, also if they were left out."""
    run = find_run(request, run_id, "broadcasts.view_delivery")
    request.auth.require("subscribers.view_subscriber", run.bot)
    person = find_person(run.bot, chat_id, external_id)
    if not (delivery := run.deliveries.filter(subscriber=person).first()):
        return {"delivery": None, "explanation": absence.why(run, person)}
    confidentiality.conceal(delivery, request.auth)
    return {
        "delivery": delivery,
        "recalled_at": delivery.recalled_at,
        "explanation": delivery.get_reason_display() or delivery.state_name,
    }


def _add_verb(verb: Callable[[Run, Actor], object]) -> None:
    @router.post(
        f"{_ONE}/{verb.__name__}",
        response=responses(Report),
        operation_id=f"{verb.__name__}_run",
        summary=verb.__name__.title(),
    )
    def control(request: Request, run_id: int) -> Json:
        run = find_run(request, run_id, _CONTROL)
        verb(run, request.auth)
        return _report(run)


for _verb in (runs.pause, runs.resume, runs.cancel, runs.retry):
    _add_verb(_verb)


@router.post(_ONE + "/resend-unknown", response=responses(Report))
def resend_unknown(request: Request, run_id: int, body: Resend) -> Json:
    """Many of these have arrived, so those people will get the message twice."""
    run = find_run(request, run_id, "broadcasts.resend_unknown")
    runs.resend_unknown(run, request.auth, body.before)
    return _report(run)


@router.post(_ONE + "/winner", response=responses(Report))
def pick_winner(request: Request, run_id: int, body: Winner) -> Json:
    """Ends an A/B test, and sends that arm to everyone who has had none."""
    run = find_run(request, run_id, _CONTROL)
    runs.pick_winner(run, body.arm, request.auth)
    return _report(run)


@router.post(_ONE + "/correct", response=STARTED)
def correct(
    request: Request, run_id: int, key: IdempotencyKey, body: Bypass | None = None
) -> Status[Json]:
    """Gives everyone what the run's campaign says now."""
    run = find_run(request, run_id, "broadcasts.correct_run")
    reason = body.bypass_reason if body else ""
    return started(*amendments.correct_from_draft(run, run_key(run.bot, key), request.auth, reason))


@router.post(_ONE + "/recall", response=STARTED)
def recall(request: Request, run_id: int, key: IdempotencyKey) -> Status[Json]:
    run = find_run(request, run_id, "broadcasts.recall_run")
    return started(*amendments.recall(run, run_key(run.bot, key), request.auth))
