"""Gives people the tags of their new answers, and takes back those that their earlier ones gave."""

import logging
from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery

from broadcasts.bot import chats
from broadcasts.features.automations import triggers
from broadcasts.models import Answer, Update
from subscribers import consent, prepared, tagging, tags
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber, Tag, Tagging
from subscribers.tagging import Pair

logger = logging.getLogger(__name__)


class Move(NamedTuple):
    update: Update
    answer: Answer
    campaign_id: int
    subscriber_id: int
    names: set[str]  # of the tags that the new answer gives


def move(bot: Bot, moves: Sequence[Move]) -> None:
    """Each person may be named once. The caller stores each answer's `tag_ids`."""
    if not moves:
        return
    by_name = _tags(bot, {name for each in moves for name in each.names})
    wanted = {
        (each.subscriber_id, by_name[name.lower()].pk)
        for each in moves
        for name in each.names
        if name.lower() in by_name
    }
    earlier, of_others = _take_earlier(bot, moves)
    held = Tagging.objects.filter(subscriber__in=[each.subscriber_id for each in moves])
    from_elsewhere = set(held.values_list("subscriber", "tag")) - earlier - of_others
    lost = earlier - of_others - wanted

    by_person = {each.subscriber_id: each for each in moves}
    for each in moves:
        each.answer.tag_ids = []
    for subscriber_id, tag_id in sorted(wanted - from_elsewhere):
        by_person[subscriber_id].answer.tag_ids.append(tag_id)
    triggers.answers_changed(lost)
    topics = bot.tags.filter(public=True).in_bulk({tag_id for _pk, tag_id in lost | wanted})
    # The lost ones first, since one of them may keep the person out of what a new one starts.
    tagging.change(remove=[pair for pair in lost if pair[1] not in topics])
    for subscriber_id, tag_id in (*sorted(lost), *sorted(wanted)):
        if topic := topics.get(tag_id):
            person = Subscriber(pk=subscriber_id, bot=bot)
            cause = chats.cause_of(by_person[subscriber_id].update, {})
            consent.choose_topic(person, topic, (subscriber_id, tag_id) in wanted, cause)
    private = [pair for pair in sorted(wanted) if pair[1] not in topics]
    tagging.change(add=private, origin=tagging.Origin.OWN)


def _take_earlier(bot: Bot, moves: Sequence[Move]) -> tuple[set[Pair], set[Pair]]:
    """The tags from answering any sending of this question, and those from other questions."""
    by_voter = {each.answer.voter: each for each in moves}
    theirs = Answer.objects.filter(voter__in=by_voter, run__bot=bot).exclude(tag_ids=[])
    columns = ("pk", "tag_ids", "voter", "question", "run__campaign")
    earlier: set[Pair] = set()
    of_others: set[Pair] = set()
    replaced = []
    for pk, tag_ids, voter, question, campaign_id in theirs.values_list(*columns):
        new = by_voter[voter]
        is_replaced = (question, campaign_id) == (new.answer.question, new.campaign_id)
        (earlier if is_replaced else of_others).update((new.subscriber_id, t) for t in tag_ids)
        if is_replaced:
            replaced.append(pk)
    Answer.objects.filter(pk__in=replaced).update(tag_ids=[])
    return earlier, of_others


def gained_anew(pairs: Collection[Pair], origin: tagging.Origin) -> None:
    """If an answer once gave one of these, it has been lost since, and is not that answer's."""
    gained = set(pairs)
    for pk, tag_ids, whose in _tagging_answers({pk for pk, _tag in pairs}):
        if (kept := [tag_id for tag_id in tag_ids if (whose, tag_id) not in gained]) != tag_ids:
            Answer.objects.filter(pk=pk).update(tag_ids=kept)


@prepared.select
def _tagging_answers(ids: Collection[int]) -> QuerySet[Answer, tuple[int, list[int], int]]:
    """The answers that have given tags in these subscribers' chats, each with its voter's id."""
    chats = Subscriber.objects.filter(pk__in=ids).values("chat_id")
    person = Subscriber.objects.filter(bot=OuterRef("run__bot"), chat_id=OuterRef("voter"))
    theirs = Answer.objects.filter(voter__in=chats).exclude(tag_ids=[])
    return theirs.values_list("pk", "tag_ids", Subquery(person.values("pk")))


def _tags(bot: Bot, names: set[str]) -> dict[str, Tag]:
    """The bot's tags, by lower-case name."""
    found = {tag.name.lower(): tag for tag in bot.tags.filter(name__in=names)}
    try:
        return found if len(found) == len(names) else tags.ensure(bot, names)
    except Refusal as problem:  # the answer still counts
        logger.warning("An answer to %s gives no tag: %s", bot, problem)
        return tags.by_name(bot)
