from collections.abc import Collection
from datetime import date, datetime
from typing import Annotated

from django.db.models import QuerySet
from ninja import Schema, Status
from pydantic import Field, SkipValidation

from broadcasts.api.access import Request, bot_ids, find, find_campaign, not_found, together
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import IdempotencyKey, Input, responses
from broadcasts.api.people import NOBODY_NAMED, UncheckedId
from broadcasts.api.routing import Router
from broadcasts.api.runs import Counts, ReasonCount
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import direct, direct_batches, direct_runs
from broadcasts.composing import data as message_data
from broadcasts.models import Campaign, Delivery, DirectMessage
from broadcasts.reporting import direct as reporting
from broadcasts.team.actors import Actor
from subscribers import prepared
from subscribers.errors import KeyReused, Refusal
from subscribers.external_ids import Disagreement

router = Router("messages", tags=["Direct messages"])
_ALL = "/campaigns/{campaign_id}/messages"

# Checked by `composing.data`, so that in a batch one bad message does not refuse the rest.
Data = Annotated[SkipValidation[Json], Field(description="What `{{ data.… }}` is filled with")]


class MessageIn(Input):
    chat_id: int | None = Field(None, examples=[5012345671])
    external_id: UncheckedId | None = Field(None, description="In place of `chat_id`, or beside it")
    data: Data = Field({}, examples=[{"order": "A-1042"}])

    def order(self, key: str) -> direct_batches.Order:
        return direct_batches.Order(key, self.chat_id, self.data, self.external_id)


class KeyedMessageIn(MessageIn):
    key: str = Field(description="As `Idempotency-Key` for one", examples=["order-1042-shipped"])


class BatchIn(Input):
    messages: list[KeyedMessageIn] = Field(
        max_length=direct.MOST_IN_BATCH,
        examples=[[{"key": "order-1042", "chat_id": 5012345671, "data": {"order": "A-1042"}}]],
    )


class MessageOut(Schema):
    id: int
    key: str = Field(description="Empty once the person is erased or the message is cleaned up")
    campaign_id: int
    run_id: int = Field(description="The day's run, which can be retried, corrected or recalled")
    chat_id: int | None
    external_id: str | None
    created_at: datetime
    state: Delivery.State
    reason: str
    detail: str
    at: datetime | None
    message_ids: list[int] | None


class Result(Schema):
    key: str
    status: int = Field(description="What a call for this message alone would have answered")
    id: int | None = None
    state: Delivery.State | None = None
    reason: str = ""
    error: str | None = None


class BatchOut(Schema):
    items: list[Result] = Field(description="In the order of the request")


class Day(Counts):
    day: date = Field(description="In UTC")
    run_ids: list[int]


class DirectReport(Counts):
    paused: bool
    total: int
    reasons: list[ReasonCount]
    days: list[Day]


@router.post(_ALL, response=responses(MessageOut, 200, 201))
def send_message(
    request: Request, campaign_id: int, key: IdempotencyKey, body: MessageIn
) -> Status[Json]:
    """Sends the campaign's published version to one chat.

    If no chat has the external id, the message is `skipped` with the reason `not_connected`.
    """
    if body.chat_id is None and body.external_id is None:
        raise Problem(422, NOBODY_NAMED, "chat_id")
    with blaming("data"):
        message_data.clean(body.data)
    return together(
        _send_together, (campaign_id, request.auth.name), (body.order(key), request.auth)
    )


def _send_together(
    target: tuple[int, str], calls: list[tuple[direct_batches.Order, Actor]]
) -> list[Status[Json] | Refusal]:
    """The campaign is read after the last of these calls has begun, so none sees an old one."""
    orders, actors = zip(*calls, strict=True)
    campaign = _find(actors, target[0])
    for actor in actors:
        direct.require_right(campaign, actor, campaign.published)
    results = direct.send_many(campaign, orders, actors[0])
    ids = [result.message_id for result in results if isinstance(result, direct_batches.Accepted)]
    # Each of them may send this campaign, but one may be allowed to read less than another.
    readers = {actor.key: actor for actor in actors}
    taken = {key: reporting.as_json(ids, reader) for key, reader in readers.items()}
    return [
        result
        if isinstance(result, Refusal)
        else Status(201 if result.is_new else 200, taken[actor.key][result.message_id])
        for result, actor in zip(results, actors, strict=True)
    ]


@router.post(_ALL + "/batch", response=responses(BatchOut))
def send_messages(request: Request, campaign_id: int, body: BatchIn) -> Json:
    """Up to 1,000. Each is taken or refused by itself, so read every result."""
    orders = [given.order(given.key) for given in body.messages]
    results = direct.send_many(_find([request.auth], campaign_id), orders, request.auth)
    ids = [result.message_id for result in results if isinstance(result, direct_batches.Accepted)]
    taken = reporting.as_json(ids, request.auth)
    items: list[Json] = []
    for order, result in zip(orders, results, strict=True):
        if isinstance(result, Refusal):
            items.append({"key": order.key, "status": status_of(result), "error": str(result)})
        else:
            status = 201 if result.is_new else 200
            items.append(taken[result.message_id] | {"key": order.key, "status": status})
    return {"items": items}


@router.get("/messages/{message_id}", response=responses(MessageOut))
def get_message(request: Request, message_id: int) -> Json:
    own = DirectMessage.objects.filter(bot__in=request.auth.bots())
    message = find(own, "message_id", pk=message_id)
    if not any(map(request.auth.may, direct.RIGHTS)):
        request.auth.require("broadcasts.view_delivery", message.bot)
    return reporting.as_json([message.pk], request.auth)[message.pk]


@router.get(_ALL + "/report", response=responses(DirectReport))
def report_on_messages(request: Request, campaign_id: int) -> Json:
    return reporting.Report(find_campaign(request, campaign_id, "broadcasts.view_run")).as_json()


@router.post(_ALL + "/pause", response=responses(DirectReport))
def pause_messages(request: Request, campaign_id: int) -> Json:
    """Further ones are still taken, and wait."""
    return _set_paused(request, campaign_id, True)


@router.post(_ALL + "/resume", response=responses(DirectReport))
def resume_messages(request: Request, campaign_id: int) -> Json:
    return _set_paused(request, campaign_id, False)


def _set_paused(request: Request, campaign_id: int, paused: bool) -> Json:
    campaign = find_campaign(request, campaign_id, "broadcasts.control_run")
    direct_runs.set_paused(campaign, paused, request.auth)
    return reporting.Report(campaign).as_json()


def status_of(refusal: Refusal) -> int:
    return 409 if isinstance(refusal, KeyReused | Disagreement) else 422


def _find(callers: Collection[Actor], campaign_id: int) -> Campaign:
    """`direct` checks the rights, which depend on what is published."""
    found = _with_version(campaign_id) if 0 < campaign_id < 2**63 else []
    if not found or any(found[0].bot_id not in bot_ids(caller) for caller in callers):
        raise not_found(Campaign, "campaign_id")
    return found[0]


@prepared.select
def _with_version(pk: int) -> QuerySet[Campaign]:
    return Campaign.objects.filter(pk=pk).select_related("bot", "published")
