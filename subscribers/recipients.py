"""A subscriber as the sender needs them. At 1,000 a second, building models costs too much."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import QuerySet

from subscribers import prepared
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


def by_id(ids: Collection[int]) -> dict[int, Recipient]:
    return {recipient.id: recipient for recipient in map(Recipient._make, _rows(ids))}


@prepared.select
def _rows(ids: Collection[int]) -> QuerySet[Subscriber, tuple[object, ...]]:
    return Subscriber.objects.filter(pk__in=ids).values_list(*Recipient._fields)


def by_chat_id(bot_id: int, chat_ids: Collection[int]) -> dict[int, Recipient]:
    rows = Subscriber.objects.filter(bot=bot_id, chat_id__in=chat_ids)
    found = map(Recipient._make, rows.values_list(*Recipient._fields))
    return {recipient.chat_id: recipient for recipient in found}


def zones_by_id(ids: Collection[int]) -> dict[int, str]:
    return dict(Subscriber.objects.filter(pk__in=ids).values_list("pk", "time_zone"))
