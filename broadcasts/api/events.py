from datetime import datetime
from decimal import Decimal

from ninja import Query, Schema, Status
from pydantic import Field

from broadcasts.api.access import Request, find_bot
from broadcasts.api.errors import blaming
from broadcasts.api.fields import BotName, IdempotencyKey, Line, responses
from broadcasts.api.messages import Data
from broadcasts.api.people import Named, PersonCursor, find_person
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import events
from broadcasts.composing import data as message_data
from subscribers import event_names
from subscribers.models import Event

router = Router("events", tags=["Events"])
_ALL = "/bots/{bot}/events"


class EventIn(Named):
    name: Line = Field(examples=["purchase"])
    data: Data = Field({}, examples=[{"order": "A-1042"}])
    value: Decimal | None = Field(None, description="Such as an amount", examples=[24.9])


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
    owner = find_bot(request, bot, "subscribers.add_event")
    subscriber = find_person(owner, body.chat_id, body.external_id)
    with blaming("name"):
        event_names.tidy(body.name)
    with blaming("data"):
        message_data.clean(body.data)
    named_as = body.external_id if body.chat_id is None else None
    event, is_new = events.record(
        subscriber, body.name, key, request.auth, body.data, body.value, named_as
    )
    return Status(201 if is_new else 200, event)


@router.get(_ALL, response=responses(EventPage))
def list_events(request: Request, bot: BotName, cursor: Query[EventCursor]) -> Json:
    owner = find_bot(request, bot, "subscribers.view_event")
    rows = Event.objects.filter(bot=owner).select_related("subscriber")
    if (people := cursor.people(owner)) is not None:
        rows = rows.filter(subscriber__in=people)
    if cursor.name is not None:
        with blaming("name"):
            rows = rows.filter(name=event_names.tidy(cursor.name))
    return cursor.page(rows)
