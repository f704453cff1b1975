"""Stores people's answers, by taps or votes. Many take as few queries as one."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from broadcasts.botapi.json_types import Json
from broadcasts.composing import questions
from broadcasts.composing.message import Message
from broadcasts.composing.questions import Choice
from broadcasts.features.questions import answer_tags
from broadcasts.features.webhooks import outbox
from broadcasts.models import Answer, Delivery, Topic, Update, Version
from subscribers import activity, admission, batches, erasure
from subscribers.models import Bot, Subscriber

_MAY_HAVE_ARRIVED = (Delivery.State.SENT, Delivery.State.SENDING, Delivery.State.UNKNOWN)
_TAPS_REMEMBERED = 50
_KEY = ("delivery_id", "question", "voter")
_CHANGING = ("values", "keys", "is_right", "tag_ids", "tap_ids", "update_id", "is_relayed", "at")


class Sent(NamedTuple):
    """The columns of a delivery that an answer needs."""

    id: int
    run_id: int
    run__campaign: int
    chat_id: int | None
    subscriber_id: int | None
    direct_id: int
    version_id: int
    variant: str
    state: str
    arm: int | None
    run__winner: int | None
    part: int

    @property
    def parts_out(self) -> int:
        """How many parts of its post may be in the chat."""
        return self.part + 1 if self.state in _MAY_HAVE_ARRIVED else self.part


class Given(NamedTuple):
    update: Update
    delivery: Sent
    question: str
    person: Json
    chosen: Sequence[Choice]
    tap_id: str = ""

    @property
    def voter(self) -> int:
        voter = self.person["id"]
        if type(voter) is not int or not 0 < abs(voter) < 2**53:
            raise ValueError("not a chat id")
        return voter

    @property
    def key(self) -> tuple[int, str, int]:
        return self.delivery.id, self.question, self.voter

    @property
    def is_theirs(self) -> bool:
        """Only in a group or channel can anyone answer."""
        chat_id = self.delivery.chat_id
        return chat_id is not None and (chat_id < 0 or chat_id == self.voter)


def sent(**lookups: object) -> list[Sent]:
    rows = Delivery.objects.filter(**lookups).order_by("pk").values_list(*Sent._fields)
    return [Sent(*row) for row in rows]


def offered(delivery: Sent) -> tuple[Choice, ...]:
    """The choices offered by every part of its post."""
    arm = (delivery.run__winner or 0) if delivery.arm is None else delivery.arm
    return _offered(delivery.version_id, delivery.variant, arm)


@lru_cache(256)  # a version never changes
def _offered(version_id: int, variant: str, arm: int) -> tuple[Choice, ...]:
    post = Message.of(Version.objects.get(pk=version_id)).posts[arm]
    variant = post[0].variant_for(variant)
    return tuple(choice for n, each in enumerate(post) for choice in each.choices(variant, n))


def record(bot: Bot, all_given: Sequence[Given]) -> list[Given]:
    """Returns those that became the person's answer. Call it in a transaction."""
    waiting = [given for given in all_given if given.is_theirs]
    voters = {given.voter for given in waiting}
    # Locked first, so that erasure comes wholly before or after.
    listed = Subscriber.objects.filter(bot=bot.pk, chat_id__in=voters).order_by("pk")
    subscriber_ids = dict(listed.select_for_update(no_key=True).values_list("chat_id", "pk"))
    if unlisted := voters - subscriber_ids.keys():
        erased = erasure.erased_among(bot, unlisted)
        waiting = [given for given in waiting if given.voter not in erased]
    chats = {given.delivery.subscriber_id or 0 for given in waiting}
    barred = admission.barred_among({*chats, *subscriber_ids.values()})
    waiting = [
        given
        for given in waiting
        if barred.isdisjoint({given.delivery.subscriber_id, subscriber_ids.get(given.voter)})
    ]
    counted: list[Given] = []
    while waiting:
        # Each person once at a time, so that their tags move in order.
        first = {given.voter: given for given in reversed(waiting)}
        now = [given for given in waiting if first[given.voter] is given]
        waiting = [given for given in waiting if first[given.voter] is not given]
        counted += _store(bot, now, subscriber_ids)
    if counted:
        people = listed.filter(chat_id__in={given.voter for given in counted})
        activity.note(people, activity.Kind.ANSWER, max(g.update.received_at for g in counted))
    return counted


def _store(bot: Bot, batch: list[Given], subscriber_ids: dict[int, int]) -> list[Given]:
    answers, counted, moves, news = _locked(batch), [], [], []
    for given in batch:
        answer, subscriber_id = answers[given.key], subscriber_ids.get(given.voter)
        earlier = answer.values
        if not _take(answer, given):
            continue
        counted.append(given)
        choices = (*given.chosen, *offered(given.delivery))
        # Whoever votes in a group's name is one member, and must not tag the group.
        if subscriber_id and given.voter > 0 and (answer.tag_ids or any(c.tag for c in choices)):
            names = {choice.tag for choice in given.chosen if choice.tag}
            campaign_id = given.delivery.run__campaign
            moves.append(answer_tags.Move(given.update, answer, campaign_id, subscriber_id, names))
        if answer.values != earlier:
            event = "answer.given" if answer.values else "answer.retracted"
            body = {"answer": answer.as_json() | {"earlier": earlier}}
            news.append(outbox.News(event, body, subscriber_id))
    answer_tags.move(bot, moves)
    rows = [
        _blank(given) | {name: getattr(answers[given.key], name) for name in _CHANGING}
        for given in batch
    ]
    batches.insert(Answer, rows, unique=_KEY, overwrite=_CHANGING)
    outbox.announce(bot.pk, Topic.ANSWERS, news)
    return counted


def _take(answer: Answer, given: Given) -> bool:
    """Takes a choice into the answer, unless it is a replay or a later one is known."""
    if given.tap_id in answer.tap_ids:
        return False
    if given.tap_id:
        answer.tap_ids = [*answer.tap_ids, given.tap_id][-_TAPS_REMEMBERED:]
    if answer.outranks(given.update):
        return False
    answer.follow(given.update)
    answer.values = [choice.value for choice in given.chosen]
    answer.keys = " ".join(choice.key for choice in given.chosen)
    asked = (choice for choice in offered(given.delivery) if choice.question == given.question)
    answer.is_right = questions.is_right(given.chosen, asked)
    return True


def _locked(batch: list[Given]) -> dict[tuple[int, str, int | None], Answer]:
    """Made if need be. The unique key settles a race of two first answers."""
    batches.insert(Answer, [_blank(given) for given in sorted(batch, key=lambda given: given.key)])
    found = Answer.objects.filter(
        delivery__in=[given.delivery.id for given in batch],
        voter__in=[given.voter for given in batch],
    )
    return {
        (a.delivery_id, a.question, a.voter): a for a in found.order_by("pk").select_for_update()
    }


def _blank(given: Given) -> Json:
    chat_id, names = given.delivery.chat_id or 0, ("title", "first_name", "last_name")
    name = " ".join(filter(None, map(given.person.get, names)))[:255]
    return dict(zip(_KEY, given.key, strict=True)) | {
        "run_id": given.delivery.run_id,
        "group_id": chat_id if chat_id < 0 else None,
        "name": name if chat_id < 0 else "",
        "values": [],
        "keys": "",
        "tag_ids": [],
        "tap_ids": [],
        "is_relayed": False,
    }
