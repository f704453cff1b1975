"""The one place where a subscriber gains or loses a tag. Whoever left a topic stays out of it."""

from collections import defaultdict
from collections.abc import Callable, Collection
from enum import Enum, auto
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, QuerySet

from subscribers import batches, extensions, id_lists, locks, prepared
from subscribers.models import ConsentEvent, Subscriber, Tagging

Pair = tuple[int, int]  # the ids of a subscriber and a tag

_SUBJECT = "topic:"


class Origin(Enum):
    """Decides what gaining a tag may start."""

    LIST = auto()  # an import, or a merger of two rows: nothing
    OWN = auto()  # the person's own action, which gets a reply at once
    OTHER = auto()


class Outcome(NamedTuple):
    changed: int  # people who gained or lost a tag
    kept_out: int  # additions that were not made, because the person left that topic


# Each hears who has gained which tag, inside that transaction and with them locked.
listeners: set[Callable[[Collection[Pair], Origin], None]] = set()


def subject_of(tag_id: int) -> str:
    """A tag's name in the consent history. It holds the id, so that it outlasts a renaming."""
    return f"{_SUBJECT}{tag_id}"


def _held(subscriber_ids: Collection[int], tag_id: int) -> QuerySet[Tagging]:
    # Found by person. Until it has statistics, a database may read the whole table if it is not
    # given the range, and all of the tag's holders if it is not given the sum.
    theirs = Tagging.objects.filter(
        subscriber__in=id_lists.as_sql(subscriber_ids),
        subscriber__pk__range=(min(subscriber_ids), max(subscriber_ids)),
    )
    return theirs.alias(of_tag=F("tag") + 0).filter(of_tag=tag_id)


@transaction.atomic(savepoint=False)
def change(
    add: Collection[Pair] = (),
    remove: Collection[Pair] = (),
    marked: Collection[int] = (),
    origin: Origin = Origin.OTHER,
) -> Outcome:
    """`marked` are those whom the caller's transaction has already stamped as changed."""
    if not add and not remove:
        return Outcome(0, 0)
    # Locked, or someone could leave the topic between the look at their history and the write.
    present = set(locks.lock({pk for pk, _tag in (*add, *remove)}))
    kept_out = left_topics(present).intersection(add) if add else set()
    rows = [
        {"subscriber_id": subscriber_id, "tag_id": tag_id}
        for subscriber_id, tag_id in add
        if subscriber_id in present and (subscriber_id, tag_id) not in kept_out
    ]
    gained = batches.insert(Tagging, rows, returning="subscriber_id, tag_id")
    changed = {pk for pk, _tag in gained}
    losers_by_tag = defaultdict(list)
    for subscriber_id, tag_id in remove:
        losers_by_tag[tag_id].append(subscriber_id)
    for tag_id, losers in losers_by_tag.items():
        lost = _held(losers, tag_id)
        changed.update(lost.values_list("subscriber", flat=True))
        lost.delete()
    if unmarked := changed.difference(marked):
        Subscriber.objects.filter(pk__in=id_lists.as_sql(unmarked)).mark_changed()
    notify_listeners(gained, origin)
    return Outcome(len(changed), len(kept_out))


def notify_listeners(gained: Collection[Pair], origin: Origin) -> None:
    if gained:
        extensions.load()
        for listener in listeners:
            listener(gained, origin)


def left_topics(subscriber_ids: Collection[int]) -> set[Pair]:
    """The topics that these people have left, and not followed again."""
    holding: dict[Pair, ConsentEvent] = {}
    for event in _topic_choices(subscriber_ids):
        pair = (event.subscriber_id, int(event.subject.removeprefix(_SUBJECT)))
        if pair not in holding or not holding[pair].outranks(event.at, event.update_id):
            holding[pair] = event
    return {pair for pair, event in holding.items() if event.kind == ConsentEvent.Kind.TOPIC_OFF}


@prepared.select
def _topic_choices(ids: Collection[int]) -> QuerySet[ConsentEvent]:
    kinds = (ConsentEvent.Kind.TOPIC_ON, ConsentEvent.Kind.TOPIC_OFF)
    return ConsentEvent.objects.filter(subscriber__in=ids, kind__in=kinds).order_by("pk")
