"""Stores one person's answer, by a tap or a vote, and moves their tags with it."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from broadcasts.bot import chats
from broadcasts.botapi.json_types import Json
from broadcasts.composing.message import Message
from broadcasts.composing.questions import Choice
from broadcasts.models import Answer, Delivery, Run, Topic, Update, Version
from broadcasts.webhooks import outbox
from subscribers import batches, consent, erasure, tagging, tags
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber, Tag

logger = logging.getLogger(__name__)

_TAPS_REMEMBERED = 50


class Sent(NamedTuple):
    """The columns of a delivery that an answer needs."""

    id: int
    run_id: int
    chat_id: int | None
    subscriber_id: int | None
    direct_id: int
    version_id: int
    variant: str
    state: str


def sent(**lookups: object) -> list[Sent]:
    rows = Delivery.objects.filter(**lookups).order_by("pk").values_list(*Sent._fields)
    return [Sent(*row) for row in rows]


@lru_cache(256)  # a version never changes
def offered(version_id: int, variant: str) -> tuple[Choice, ...]:
    message = Message.of(Version.objects.get(pk=version_id))
    return tuple(message.choices(message.variant_for(variant)))


def record(
    update: Update,
    delivery: Sent,
    question: str,
    person: Json,
    chosen: Sequence[Choice],
    tap_id: str = "",
) -> bool:
    """Returns whether this is now their answer. Call it in a transaction."""
    bot, voter = update.bot, person["id"]
    if type(voter) is not int or not 0 < abs(voter) < 2**53:
        raise ValueError("not a chat id")
    if delivery.chat_id is None or (delivery.chat_id > 0 and delivery.chat_id != voter):
        return False
    # Locked first, so that erasure comes wholly before or after.
    listed = Subscriber.objects.filter(bot=bot.pk, chat_id=voter).select_for_update(no_key=True)
    subscriber_id = next(iter(listed.values_list("pk", flat=True)), None)
    if not subscriber_id and erasure.erased_at(bot, voter):
        return False
    answer = _locked(delivery, question, person)
    if tap_id in answer.tap_ids:
        return False
    if tap_id:
        answer.tap_ids = [*answer.tap_ids, tap_id][-_TAPS_REMEMBERED:]
    if answer.outranks(update):
        Answer.objects.filter(pk=answer.pk).update(tap_ids=answer.tap_ids)
        return False

    earlier = answer.values
    answer.follow(update)
    answer.values = [choice.value for choice in chosen]
    answer.keys = " ".join(choice.key for choice in chosen)
    choices = offered(delivery.version_id, delivery.variant)
    gives_tags = answer.tag_ids or any(choice.tag for choice in (*chosen, *choices))
    # Whoever votes in a group's name is one member, and must not tag the group.
    if gives_tags and subscriber_id and voter > 0:
        _move_tags(update, answer, Subscriber(pk=subscriber_id, bot=bot), chosen)
    answer.save(
        update_fields=["values", "keys", "tag_ids", "tap_ids", "update_id", "is_relayed", "at"]
    )
    if answer.values != earlier and outbox.is_wanted(bot.pk, Topic.ANSWERS):
        _announce(bot, answer, earlier, subscriber_id)
    return True


def _locked(delivery: Sent, question: str, person: Json) -> Answer:
    """Made if need be. The unique key settles a race of two first answers."""
    key = {"delivery_id": delivery.id, "question": question, "voter": person["id"]}
    row = key | {"run_id": delivery.run_id, "name": "", "keys": "", "is_relayed": False}
    row |= {"values": [], "tag_ids": [], "tap_ids": []}
    if delivery.chat_id and delivery.chat_id < 0:
        names = filter(None, map(person.get, ("title", "first_name", "last_name")))
        row |= {"group_id": delivery.chat_id, "name": " ".join(names)[:255]}
    if made := batches.insert(Answer, [row], returning="id"):
        return Answer(pk=made[0][0], **row)
    return Answer.objects.select_for_update().get(**key)


def _move_tags(
    update: Update, answer: Answer, subscriber: Subscriber, chosen: Sequence[Choice]
) -> None:
    """It also takes the tags that they got by answering an earlier sending of the campaign."""
    campaign = Run.objects.filter(pk=answer.run_id).values("campaign")
    theirs = Answer.objects.filter(
        voter=answer.voter, question=answer.question, run__campaign__in=campaign
    )
    given = {pk for ids in theirs.values_list("tag_ids", flat=True) for pk in ids}
    wanted = _tags(update.bot, {choice.tag for choice in chosen if choice.tag})
    answer.tag_ids = [tag.pk for tag in wanted]
    lost = list(Tag.objects.filter(pk__in=given.difference(answer.tag_ids)))
    if lost:
        theirs.update(tag_ids=[])
    for topic in (tag for tag in (*lost, *wanted) if tag.public):
        consent.choose_topic(subscriber, topic, topic in wanted, chats.cause_of(update, {}))
    tagging.change(
        add=[(subscriber.pk, tag.pk) for tag in wanted if not tag.public],
        remove=[(subscriber.pk, tag.pk) for tag in lost if not tag.public],
        origin=tagging.Origin.OWN,
    )


def _tags(bot: Bot, names: set[str]) -> list[Tag]:
    found = list(bot.tags.filter(name__in=names))
    if len(found) == len(names):
        return found
    try:
        known = tags.ensure(bot, names)
    except Refusal as problem:  # the answer still counts
        logger.warning("An answer to %s gives no tag: %s", bot, problem)
        return found
    return list({known[name.lower()] for name in names})


def _announce(bot: Bot, answer: Answer, earlier: list[str], subscriber_id: int | None) -> None:
    event = "answer.given" if answer.values else "answer.retracted"
    body = {"answer": answer.as_json() | {"earlier": earlier}}
    outbox.announce(bot.pk, Topic.ANSWERS, [outbox.News(event, body, subscriber_id)])
