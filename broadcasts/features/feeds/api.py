"""The unsent items of a schedule's feed. The schedule's own routes take its address."""

from datetime import datetime
from typing import Literal

from ninja import Query, Schema
from pydantic import Field

from broadcasts.api.access import Request
from broadcasts.api.errors import Problem
from broadcasts.api.fields import Cursor, Input, responses
from broadcasts.api.routing import Router
from broadcasts.api.schedules import find_schedule
from broadcasts.botapi.json_types import Json
from broadcasts.features.feeds import actions, feed_reader, parser
from broadcasts.models import Feed, FeedItem
from subscribers.schema_types import Id

router = Router("feeds", tags=["Schedules"])
_VIEW = "broadcasts.view_schedule"
_ONE = "/schedules/{schedule_id}/feed"


class FeedOut(Schema):
    address: str
    read_at: datetime | None = Field(description="When it could last be read")
    problem: str = Field(description="Why the last reading failed")
    waiting: int
    held: int = Field(description="They came in a pause, or when nearly all looked new")


class ItemOut(Schema):
    id: int
    state: Literal["waiting", "held"]
    data: Json


class ItemPage(Schema):
    items: list[ItemOut]
    next: int | None


class ItemDecision(Input):
    send: list[Id] = Field([], max_length=parser.MOST_ENTRIES, examples=[[]])
    pass_over: list[Id] = Field([], max_length=parser.MOST_ENTRIES, examples=[[1]])


@router.get(_ONE, response=responses(FeedOut))
def get_feed(request: Request, schedule_id: int) -> Json:
    return _describe(_find(request, schedule_id, _VIEW))


@router.post(_ONE + "/read", response=responses(FeedOut))
def read_feed(request: Request, schedule_id: int) -> Json:
    """Looks for new items now. It sends nothing."""
    feed_reader.refresh(_find(request, schedule_id, actions.CHANGE))
    return _describe(_find(request, schedule_id, actions.CHANGE))


@router.get(_ONE + "/items", response=responses(ItemPage))
def list_feed_items(request: Request, schedule_id: int, cursor: Query[Cursor]) -> Json:
    """The items that are not yet sent, oldest first."""
    return cursor.page(_find(request, schedule_id, _VIEW).items.filter(state__in=FeedItem.UNSENT))


@router.post(_ONE + "/decide", response=responses(FeedOut))
def decide_on_feed_items(request: Request, schedule_id: int, body: ItemDecision) -> Json:
    """Lets held items go at the schedule's next times, or drops unsent ones for good."""
    feed = _find(request, schedule_id, actions.CHANGE)
    actions.decide(feed, body.send, body.pass_over, request.auth)
    return _describe(feed)


def _find(request: Request, schedule_id: int, permission: str) -> Feed:
    if not (feed := find_schedule(request, schedule_id, permission).feed):
        raise Problem(404, "The schedule has no feed.", "schedule_id")
    return feed


def _describe(feed: Feed) -> Json:
    counts = {state: feed.items.filter(state=state).count() for state in FeedItem.UNSENT}
    return {"address": feed.address, "read_at": feed.read_at, "problem": feed.problem} | counts
