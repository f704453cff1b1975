"""Chooses the waiting items that one run takes, and starts that run."""

from dataclasses import dataclass
from itertools import islice

from django.db import transaction
from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import runs
from broadcasts.composing import (
    data_truncation,
    feed_data,
    feed_links,
    message_rendering,
    tag_conditions,
)
from broadcasts.composing.message import Message
from broadcasts.features.feeds import feed_reader
from broadcasts.models import Feed, FeedItem, Run, Version
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber

_MOST_LOOKED_AT = 2 * feed_data.MOST_ITEMS


class Outdated(Refusal):
    """One of a batch's items has been sent or passed over since it was chosen."""

    def __init__(self) -> None:
        super().__init__(_("The waiting items have changed meanwhile. Look at them again."))


@dataclass(frozen=True)
class Batch:
    item_ids: list[int]
    data: Json


def next_of(feed: Feed, version: Version) -> Batch | None:
    """The oldest waiting items, as many as the message has room for. The rest go on waiting."""
    message = Message.of(version)
    waiting = feed.items.filter(state=FeedItem.State.WAITING).order_by("pk")[:_MOST_LOOKED_AT]
    if not waiting:
        return None
    most = feed_data.items_at_once(message)
    # One bad item must not hold up the others. If all are bad, the run's check says why.
    good = (item for item in waiting if _can_be_sent(message, feed, item))
    chosen = list(islice(good, most)) or list(waiting)[:most]

    def data_of(count: int) -> Json:
        return feed_data.for_message(feed.about, [item.data for item in chosen[:count]], message)

    def has_room_for(count: int) -> bool:
        data = data_truncation.only_read(message, data_of(count))
        return data_truncation.fits(message, data) and feed_links.have_room(message, data)

    count = data_truncation.most_that(has_room_for, 1, len(chosen)) or 1
    return Batch([item.pk for item in chosen[:count]], data_of(count))


@transaction.atomic
def start(
    feed: Feed, batch: Batch, version: Version, key: str, actor: Actor, local_time: str = ""
) -> Run:
    """The run and its items' new state are stored together, or neither is."""
    feed_reader.lock(feed.pk)
    taken = feed.items.filter(pk__in=batch.item_ids, state=FeedItem.State.WAITING)
    if taken.update(state=FeedItem.State.SENT) < len(batch.item_ids):
        raise Outdated()
    run, _is_new = runs.start_run(version, key, actor, local_time=local_time, data=batch.data)
    run.feed_items.add(*batch.item_ids)
    runs.store_links(run)
    return run


def _can_be_sent(message: Message, feed: Feed, item: FeedItem) -> bool:
    """Whatever its length, which can be cut. An item may lack all that a message shows."""
    brief = item.data | {name: item.data[name][:20] for name in ("title", "summary")}
    brief["content"] = item.data.get("content", brief["summary"]) and "…"
    data = feed_data.of(feed.about, [brief])
    reader = tag_conditions.with_every_tag(Subscriber(chat_id=0))
    try:
        for part in message.each():
            for variant in part.variants:
                message_rendering.fill(part, variant, reader, Bot(), data)
    except Refusal:
        return False
    return True
