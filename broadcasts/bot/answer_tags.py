"""Gives people the tags of their new answers, and takes those of their earlier ones."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from broadcasts.bot import chats
from broadcasts.models import Answer, Update
from subscribers import consent, tagging, tags
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber, Tag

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
    earlier = _take_earlier(moves)
    by_id = Tag.objects.in_bulk({pk for ids in earlier.values() for pk in ids})
    add, remove = [], []
    for update, answer, _campaign_id, subscriber_id, names in moves:
        wanted = {by_name[name.lower()] for name in names if name.lower() in by_name}
        lost = {by_id[pk] for pk in earlier[subscriber_id] if pk in by_id} - wanted
        answer.tag_ids = sorted(tag.pk for tag in wanted)
        for tag in (*lost, *wanted):
            if tag.public:
                person, cause = Subscriber(pk=subscriber_id, bot=bot), chats.cause_of(update, {})
                consent.choose_topic(person, tag, tag in wanted, cause)
        add += [(subscriber_id, tag.pk) for tag in wanted if not tag.public]
        remove += [(subscriber_id, tag.pk) for tag in lost if not tag.public]
    tagging.change(add=add, remove=remove, origin=tagging.Origin.OWN)


def _take_earlier(moves: Sequence[Move]) -> dict[int, set[int]]:
    """By subscriber, the tags that they got by answering this or another sending of it."""
    whose = {(m.answer.voter, m.answer.question, m.campaign_id): m.subscriber_id for m in moves}
    theirs = Answer.objects.filter(
        voter__in=[each.answer.voter for each in moves],
        run__campaign__in={each.campaign_id for each in moves},
    )
    columns = ("pk", "tag_ids", "voter", "question", "run__campaign")
    given, replaced = defaultdict(set), []
    for pk, tag_ids, voter, question, campaign_id in theirs.values_list(*columns):
        if tag_ids and (subscriber_id := whose.get((voter, question, campaign_id))):
            given[subscriber_id].update(tag_ids)
            replaced.append(pk)
    Answer.objects.filter(pk__in=replaced).update(tag_ids=[])
    return given


def _tags(bot: Bot, names: set[str]) -> dict[str, Tag]:
    """By lower-case name."""
    found = {tag.name.lower(): tag for tag in bot.tags.filter(name__in=names)}
    try:
        return found if len(found) == len(names) else tags.ensure(bot, names)
    except Refusal as problem:  # the answer still counts
        logger.warning("An answer to %s gives no tag: %s", bot, problem)
        return tags.by_name(bot)
