"""The data that a feed gives to a message, and how many items a message takes at once."""

from html import escape
from typing import NotRequired, TypedDict

from broadcasts.botapi.json_types import Json
from broadcasts.composing import data, personalisation
from broadcasts.composing.message import Message
from broadcasts.models import Feed

MOST_ITEMS = 100


class Item(TypedDict):
    """Plain texts, each empty if the feed does not give it."""

    title: str
    link: str
    summary: str
    content: NotRequired[str]  # the whole item, and the only one that is HTML
    author: str
    date: str
    categories: list[str]
    image: str  # its address


def of(about: Json, items: list[Item]) -> Json:
    return {"feed": about, "items": items, "item": items[0]}


_LINK = "https://example.org/"
# Has all that any feed gives, for checks that are made before there is an item to send.
EXAMPLE = of(
    {"title": "1", "link": _LINK},
    [
        Item(
            title="1",
            link=_LINK,
            summary="1",
            content="1",
            author="1",
            date="2030-01-01",
            categories=["1"],
            image=_LINK,
        )
    ],
)


def for_message(about: Json, items: list[Item], message: Message) -> Json:
    """Unless it is read, the content is left out, since it would crowd the other fields out."""
    is_read = any("content" in name for name in data.names(message))
    copies = [item.copy() for item in items]
    for item in copies:
        content = item.pop("content", escape(item["summary"]))
        if is_read:
            item["content"] = content
    return of(about, copies)


def of_newest(feed: Feed, message: Message) -> Json:
    """A preview's data from the newest items, whether they have been sent or not."""
    return for_message(feed.about, feed.newest[-items_at_once(message) :], message)


def is_read_by(message: Message) -> bool:
    names = data.names(message)
    return bool(names) and all(name[0] in EXAMPLE for name in names)


def may_bring_links(message: Message) -> bool:
    linking = {"link", "content", "image"}
    return is_read_by(message) and any(linking.intersection(name) for name in data.names(message))


def items_at_once(message: Message) -> int:
    """No more than every reader sees, because an item that a run has taken is never sent again."""
    return min(MOST_ITEMS, *map(_items_shown, data.readings(message)))


def _items_shown(texts: list[str]) -> int:
    loops = (loop for text in texts for loop in personalisation.data_loops(text))
    if limits := [limit or MOST_ITEMS for name, limit in loops if name == ("items",)]:
        return max(limits)
    names = (name for text in texts for name in personalisation.data_names(text))
    of_one = {("items", "first"), ("items", "last")}
    return 1 if any(name[0] == "item" or name[:2] in of_one for name in names) else MOST_ITEMS
