"""Segments."""

from collections.abc import Collection
from typing import Annotated

from django.db import transaction
from ninja import Query, Schema, Status
from pydantic import Field

from broadcasts.api.access import Request, find_bot, find_own
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import NO_NUL, BotName, Cursor, Input, Line, Text, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import references, saved_segments
from broadcasts.team import edits
from subscribers import segments, selection
from subscribers.audiences import PEOPLE
from subscribers.models import Bot, Segment

router = Router("segments", tags=["Segments"])
_ONE = "/segments/{segment_id}"
_EXAMPLE = [{"field": "activity", "name": "click", "operator": "within", "value": "90"}]
_MOST_NAMED = 50


class ConditionIn(Input):
    field: Line
    operator: Line
    value: Text | int | float = Field("", description="A tag or a campaign is given by its id")
    name: Line | None = Field(None, description="Of an attribute, an event or a kind of activity")
    count: Line | int | None = Field(None, description="Of messages, for the field `sent`")


Name = Annotated[str, Field(min_length=1, max_length=100, pattern=NO_NUL)]
Conditions = Annotated[list[ConditionIn], Field(min_length=1, max_length=segments.MOST_CONDITIONS)]


class SegmentIn(Input):
    name: Name = Field(examples=["Clicked lately"])
    match: Segment.Match = Segment.Match.ALL
    conditions: Conditions = Field(examples=[_EXAMPLE])


class SegmentUpdate(Input):
    """What is left out stays as it is."""

    name: Name | None = Field(None, examples=["Readers"])
    match: Segment.Match | None = None
    conditions: Conditions | None = None


class SegmentOut(Schema):
    id: int
    name: str
    match: Segment.Match
    conditions: list[dict[str, str]]
    count: int = Field(description="The active subscribers who are in it now")
    warnings: list[str] = Field(description="What its conditions cannot know")

    @staticmethod
    def resolve_count(segment: Segment) -> int:
        return selection.recipients(segment.bot_id, PEOPLE | {"segments": [segment.rule]}).count()

    @staticmethod
    def resolve_warnings(segment: Segment) -> list[str]:
        return segments.warnings(segment.bot, segment.conditions)


class SegmentPage(Schema):
    items: list[SegmentOut]
    next: int | None


@router.get("/bots/{bot}/segments", response=responses(SegmentPage))
def list_segments(request: Request, bot: BotName, cursor: Query[Cursor]) -> Json:
    return cursor.page(find_bot(request, bot, "subscribers.view_segment").segments.all())


@router.post("/bots/{bot}/segments", response=responses(SegmentOut, 201))
def create_segment(request: Request, bot: BotName, body: SegmentIn) -> Status[Segment]:
    segment = Segment(bot=find_bot(request, bot, "subscribers.add_segment"))
    return Status(201, _store(request, segment, body))


@router.get(_ONE, response=responses(SegmentOut))
def get_segment(request: Request, segment_id: int) -> Segment:
    return _find(request, segment_id, "view")


@router.put(_ONE, response=responses(SegmentOut))
def replace_segment(request: Request, segment_id: int, body: SegmentIn) -> Segment:
    return _store(request, _find(request, segment_id, "change"), body)


@router.patch(_ONE, response=responses(SegmentOut))
def change_segment(request: Request, segment_id: int, body: SegmentUpdate) -> Segment:
    """A change voids the approval of each campaign that uses the segment."""
    return _store(request, _find(request, segment_id, "change"), body)


@router.delete(_ONE, response=responses(None, 204))
def delete_segment(request: Request, segment_id: int) -> Status[None]:
    """A segment cannot be deleted while a campaign uses it."""
    segment = _find(request, segment_id, "delete")
    with transaction.atomic():
        edits.record_deletion(segment, request.auth)
        references.require_unused_segment(segment)
        segment.delete()
    return Status(204, None)


def _find(request: Request, pk: int, verb: str) -> Segment:
    right = f"subscribers.{verb}_segment"
    return find_own(request, Segment.objects.all(), "segment_id", pk, right)


@transaction.atomic
def _store(request: Request, segment: Segment, body: SegmentIn | SegmentUpdate) -> Segment:
    if before := edits.begin(segment):
        segment.refresh_from_db()  # now that it is locked
    if body.name:
        with blaming("name"):
            saved_segments.check_name(segment, body.name)
        segment.name = body.name
    if body.match:
        segment.match = body.match.value
    if body.conditions:
        for number, condition in enumerate(body.conditions):
            _check_words(segment.bot, condition, f"conditions.{number}")
        given = [condition.dict(exclude_none=True) for condition in body.conditions]
        with blaming("conditions"):
            segment.conditions = saved_segments.clean_conditions(segment, given)
    segment.save()
    edits.record(segment, before, request.auth)
    return segment


def _check_words(bot: Bot, condition: ConditionIn, path: str) -> None:
    """Names the choices, which a page shows in its lists."""
    _require_among(segments.all_fields(), condition.field, f"{path}.field")
    field = segments.all_fields()[condition.field]
    _require_among(field.operators, condition.operator, f"{path}.operator")
    if field.names:
        _require_among(field.names(bot), condition.name, f"{path}.name")
    if field.operators[condition.operator].value == "choice":
        _require_among(dict(field.options(bot)), str(condition.value), f"{path}.value")


def _require_among(choices: Collection[str], given: str | None, path: str) -> None:
    if given not in choices:
        named = ", ".join(list(choices)[:_MOST_NAMED])
        raise Problem(422, f"Give one of: {named}." if named else "The bot has none yet.", path)
