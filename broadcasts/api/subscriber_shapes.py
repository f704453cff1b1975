"""Subscribers as requests and responses describe them."""

from datetime import UTC, datetime
from functools import reduce
from operator import or_
from typing import Annotated, Literal

from django.db.models import Q
from django.utils import timezone
from ninja import Schema
from pydantic import AfterValidator, AwareDatetime, Field, StrictBool

from broadcasts.api import drafts
from broadcasts.api.errors import blaming
from broadcasts.api.fields import NO_NUL, Input, Line, Since, Tags, Zone
from broadcasts.api.people import (
    ChatId,
    ExternalId,
    PersonCursor,
)
from subscribers import (
    attributes,
    changed,
    languages,
    segments,
    tags,
)
from subscribers.importing.batch import ATTRIBUTE_LENGTH, Record
from subscribers.models import Bot, ChatType, Status, Subscriber
from subscribers.schema_types import TagName

MOST_AT_ONCE = 1000


def _past(moment: datetime) -> datetime:
    return min(moment, timezone.now())


Code = Annotated[str, Field(pattern=r"^[-a-zA-Z0-9_]{0,64}$")]
JoinTime = Annotated[
    AwareDatetime, Field(gt=datetime(1970, 1, 1, tzinfo=UTC)), AfterValidator(_past)
]
Value = Annotated[str, Field(max_length=ATTRIBUTE_LENGTH, pattern=NO_NUL)]
Attributes = Annotated[dict[Line, Value | StrictBool | int | float], Field(max_length=200)]


def as_stored(given: Attributes) -> dict[str, str]:
    return {
        attributes.name_for(name): str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in given.items()
    }


class Details(Input):
    username: Line | None = None
    first_name: Line | None = Field(None, examples=["Sample"])
    last_name: Line | None = None
    language: Line | None = None
    time_zone: Zone | None = None
    source: Line | None = None
    chat_type: ChatType | None = None
    joined_at: JoinTime | None = None
    status: Literal["unsubscribed", "blocked", "unreachable"] | None = None
    tags: Tags = Field([], examples=[["vip"]])
    attributes: Attributes = {}

    def record(self, position: int) -> Record:
        profile = self.dict(exclude={"status", "tags", "attributes", "chat_id"}, exclude_none=True)
        if self.language:
            profile["language"] = languages.code(self.language)
        if self.username:
            profile["username"] = self.username.removeprefix("@")
        values = as_stored(self.attributes)
        statuses = {Status(self.status)} if self.status else set()
        return Record(position, statuses, profile, values, list(self.tags))


class Profile(Details):
    """What is left out stays as it is. Tags are added, and a status never resubscribes."""

    external_id: Literal[""] | ExternalId | None = Field(
        None, description="It replaces the one that they have. An empty one disconnects them"
    )
    note: str | None = Field(
        None, max_length=Subscriber.NOTE_LENGTH, pattern=NO_NUL, description="For staff"
    )


class Row(Details):
    chat_id: ChatId | None = None
    external_id: ExternalId | None = Field(
        None, description="Alone it names a known chat. Beside `chat_id` it is given to that chat"
    )


class Rows(Input):
    subscribers: list[Row] = Field(
        max_length=MOST_AT_ONCE, examples=[[{"chat_id": 5012345671, "first_name": "Sample"}]]
    )


class TagChange(Input):
    add: Tags = Field([], examples=[["vip"]])
    remove: Tags = []


class SubscriberOut(Schema):
    chat_id: int
    external_id: str | None
    chat_type: str
    username: str
    first_name: str
    last_name: str
    language: str
    time_zone: str
    source: str
    status: Status
    tags: list[str]
    attributes: dict[str, str]
    note: str
    joined_at: datetime = Field(description="Or when they first wrote, if they have not joined")
    has_joined: bool

    @staticmethod
    def resolve_has_joined(subscriber: Subscriber) -> bool:
        return bool(subscriber.joined_by)

    @staticmethod
    def resolve_tags(subscriber: Subscriber) -> list[str]:
        return subscriber.tag_list


class SubscriberPage(Schema):
    items: list[SubscriberOut]
    next: int | None
    next_since: datetime | None = Field(
        None, description="On the first page with `changed_since`: what to give there next time"
    )
    erased: list[int] = Field(
        [], description="On that page too: the chat ids erased since then, up to 14 days back"
    )


class SubscriberCursor(PersonCursor):
    status: Status | None = None
    tag: TagName | None = None
    segment: Line | None = Field(None, description="Its name")
    changed_since: Since | None = Field(
        None, description="The last `next_since`, or 1970-01-01T00:00:00Z to begin"
    )

    def matches(self, bot: Bot) -> Q:
        query = self.status.condition if self.status else Q()
        if (people := self.people(bot)) is not None:
            query &= Q(pk__in=people)
        if self.tag is not None:
            with blaming("tag"):
                query &= segments.has_any_tag(tag.pk for tag in tags.find(bot, [self.tag]))
        if self.segment is not None:
            named = drafts.find_segments(bot, [self.segment], "segment")
            query &= reduce(or_, (segments.query(segment.rule, bot.pk) for segment in named))
        if self.changed_since:
            query &= changed.since(bot, self.changed_since)
        return query


class Stored(Schema):
    new: int
    updated: int
    unchanged: int
    erased: list[int] = Field(description="Chat ids that were left out, because they were erased")
    not_connected: list[str] = Field(description="External ids left out, because they have no chat")
