"""A subscriber as the sender needs them. At 1,000 a second, building models costs too much."""

from collections import defaultdict
from collections.abc import Collection
from itertools import starmap
from typing import NamedTuple

from django.db.models import QuerySet

from subscribers import prepared, tags
from subscribers.models import Subscriber


class Recipient(NamedTuple):
    id: int
    chat_id: int
    topic_id: int | None
    first_name: str
    last_name: str
    username: str
    language: str
    time_zone: str
    source: str
    attributes: dict[str, str]
    subscribed: bool
    reachability: str
    admission: str = ""
    tag_names: frozenset[str] = frozenset()  # no column: only a message that tests them reads them


_COLUMNS = Recipient._fields[:-1]


def by_id(ids: Collection[int]) -> dict[int, Recipient]:
    return {recipient.id: recipient for recipient in starmap(Recipient, _rows(ids))}


@prepared.select
def _rows(ids: Collection[int]) -> QuerySet[Subscriber, tuple[object, ...]]:
    return Subscriber.objects.filter(pk__in=ids).values_list(*_COLUMNS)


def by_chat_id(bot_id: int, chat_ids: Collection[int]) -> dict[int, Recipient]:
    found = starmap(Recipient, _rows_of_chats(bot_id, chat_ids))
    return {recipient.chat_id: recipient for recipient in found}


@prepared.select
def _rows_of_chats(
    bot_id: int, chat_ids: Collection[int]
) -> QuerySet[Subscriber, tuple[object, ...]]:
    return Subscriber.objects.filter(bot=bot_id, chat_id__in=chat_ids).values_list(*_COLUMNS)


def zones_by_id(ids: Collection[int]) -> dict[int, str]:
    return dict(Subscriber.objects.filter(pk__in=ids).values_list("pk", "time_zone"))


def tag_names_by_id(ids: Collection[int]) -> dict[int, frozenset[str]]:
    """As `Subscriber.tag_names`, for each of these."""
    found = defaultdict(list)
    for subscriber_id, name in tags.held_by(ids):
        found[subscriber_id].append(name.lower())
    return {pk: frozenset(found[pk]) for pk in ids}
