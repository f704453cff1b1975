from datetime import datetime
from decimal import Decimal

from django.db.models import Q
from ninja import Query, Schema, Status
from pydantic import BaseModel, Field

from broadcasts.api.access import Request, find_bot, together
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import BotName, IdempotencyKey, Input, Line, responses
from broadcasts.api.messages import Data, status_of
from broadcasts.api.people import NOBODY_NAMED, Named, PersonCursor, UncheckedId
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import events
from broadcasts.composing import data as message_data
from broadcasts.runtime import queues
from subscribers import event_names
from subscribers.errors import Refusal
from subscribers.models import Event

router = Router("events", tags=["Events"])
_ALL = "/bots/{bot}/events"


class EventIn(Named):
    name: Line = Field(examples=["purchase"])
    data: Data = Field({}, examples=[{"order": "A-1042"}])
    value: Decimal | None = Field(None, description="Such as an amount", examples=[24.9])


# A batch's items are plain models, which take a fifth of the time that ninja's schemas do.
class KeyedEventIn(BaseModel):
    model_config = Input.model_config

    # `campaigns.events` checks the values, so that one bad event does not refuse the rest.
    key: str = Field(description="As `Idempotency-Key` for one", examples=["order-1043"])
    chat_id: int | None = Field(None, examples=[5012345671])
    external_id: UncheckedId | None = Field(None, description="In place of `chat_id`, or beside it")
    name: str = Field(examples=["purchase"])
    data: Data = Field({}, examples=[{"order": "A-1043"}])
    value: Decimal | None = Field(None, description="Such as an amount", examples=[24.9])


class EventBatchIn(Input):
    events: list[KeyedEventIn] = Field(
        max_length=events.MOST_IN_BATCH,
        examples=[[{"key": "order-1043", "chat_id": 5012345671, "name": "purchase", "value": 9.5}]],
    )


class EventResult(BaseModel):
    key: str
    status: int = Field(description="What a call for this event alone would have answered")
    id: int | None
    error: str | None


class EventBatchOut(Schema):
    items: list[EventResult] = Field(description="In the order of the request")


class EventOut(Schema):
    id: int
    chat_id: int = Field(alias="subscriber.chat_id")
    external_id: str | None = Field(alias="subscriber.external_id")
    name: str
    data: Json
    value: float | None
    at: datetime


class EventPage(Schema):
    items: list[EventOut]
    next: int | None


class EventCursor(PersonCursor):
    name: Line | None = None


@router.post(_ALL, response=responses(EventOut, 200, 201))
def record_event(
    request: Request, bot: BotName, key: IdempotencyKey, body: EventIn
) -> Status[Event]:
    """Something that one of the bot's subscribers did."""
    owner = find_bot(request, bot, events.RIGHT)
    if body.chat_id is None and body.external_id is None:
        raise Problem(422, NOBODY_NAMED, "chat_id")
    with blaming("name"):
        event_names.tidy(body.name)
    with blaming("data"):
        message_data.clean(body.data)
    try:
        event, is_new = together(events.record_many, owner, _occurrence(key, body))
    except events.UnknownPerson as problem:
        field = "external_id" if body.chat_id is None else "chat_id"
        raise Problem(404, str(problem), field) from None
    return Status(201 if is_new else 200, event)


@router.post(_ALL + "/batch", response=responses(EventBatchOut))
def record_events(request: Request, bot: BotName, body: EventBatchIn) -> Json:
    """Up to 1,000, in their order. Each is taken or refused by itself, so read every result."""
    owner = find_bot(request, bot, events.RIGHT)
    with queues.gathered():
        results = events.record_many(owner, [_occurrence(each.key, each) for each in body.events])
    return {"items": [_item(each.key, r) for each, r in zip(body.events, results, strict=True)]}


@router.get(_ALL, response=responses(EventPage))
def list_events(request: Request, bot: BotName, cursor: Query[EventCursor]) -> Json:
    owner = find_bot(request, bot, "subscribers.view_event")
    people = cursor.people(owner)
    # One or the other, or a person's events might be sought among all of the bot's.
    whose = Q(bot=owner) if people is None else Q(subscriber__in=people)
    rows = Event.objects.filter(whose).select_related("subscriber")
    if cursor.name is not None:
        with blaming("name"):
            rows = rows.filter(name=event_names.tidy(cursor.name))
    return cursor.page(rows)


def _occurrence(key: str, given: EventIn | KeyedEventIn) -> events.NewEvent:
    return events.NewEvent(
        key, given.name, given.chat_id, given.external_id, given.data, given.value
    )


def _item(key: str, result: events.Recorded | Refusal) -> Json:
    if isinstance(result, events.Recorded):
        status = 201 if result.is_new else 200
        return {"key": key, "status": status, "id": result.event.pk, "error": None}
    status = 404 if isinstance(result, events.UnknownPerson) else status_of(result)
    return {"key": key, "status": status, "id": None, "error": str(result)}
