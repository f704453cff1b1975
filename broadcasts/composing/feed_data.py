"""The data that a feed gives to a message, and how many items a message takes at once."""

from typing import TypedDict

from broadcasts.botapi.json_types import Json
from broadcasts.composing import data
from broadcasts.composing.message import Message
from broadcasts.models import Feed

MOST_ITEMS = 100


class Item(TypedDict):
    """Plain texts, each empty if the feed does not give it."""

    title: str
    link: str
    summary: str
    author: str
    date: str
    categories: list[str]


def of(about: Json, items: list[Item]) -> Json:
    return {"feed": about, "items": items, "item": items[0]}


_LINK = "https://example.org/"
# Has all that any feed gives, for checks that are made before there is an item to send.
EXAMPLE = of(
    {"title": "1", "link": _LINK},
    [Item(title="1", link=_LINK, summary="1", author="1", date="2030-01-01", categories=["1"])],
)


def of_newest(feed: Feed, message: Message) -> Json:
    """For a preview, whether they have been sent or not."""
    return of(feed.about, feed.newest[-items_at_once(message) :])


def is_read_by(message: Message) -> bool:
    names = data.names(message)
    return bool(names) and all(name[0] in EXAMPLE for name in names)


def items_at_once(message: Message) -> int:
    """No more than it shows, because an item that a run has taken is never sent again."""
    if shown := data.loops(message).get(("items",)):
        return min(shown, MOST_ITEMS)
    of_one = {("items", "first"), ("items", "last")}
    is_single = any(name[0] == "item" or name[:2] in of_one for name in data.names(message))
    return 1 if is_single else MOST_ITEMS
