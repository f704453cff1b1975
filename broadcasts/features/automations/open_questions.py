"""Keeps a person to one open question, and tidies up after it. The caller has them locked."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from broadcasts.composing import answer_keyboards
from broadcasts.features.automations import step_messages
from broadcasts.models import Enrolment, Reply, Step
from broadcasts.models.automation import LeftQuestion
from broadcasts.runtime import queues
from broadcasts.sending import senders, timing
from subscribers import clock, languages
from subscribers.models import Subscriber

# Notices of a crowd's questions take at most this part of the bot's rate.
_SHARE_OF_RATE = 0.5
_LEAST_WAIT = timedelta(minutes=10)


def of(ids: Collection[int]) -> QuerySet[Enrolment]:
    """These people's enrolments whose question is open, or on its way."""
    return Enrolment.objects.filter(Enrolment.IS_OPEN, subscriber__in=ids, asked_at__isnull=False)


def held_back(ready: list[Enrolment], now: datetime) -> dict[int, datetime]:
    """By enrolment, when those who have another question should be looked at again.

    A question that the person has called for since the other was asked takes its place.
    """
    wanting = {enrolment.subscriber_id: enrolment for enrolment in ready}
    until = {}
    for other in of(wanting).select_related("step", "automation"):
        assert other.asked_at
        own = wanting[other.subscriber_id]
        over_at = other.step.closes_at(other.asked_at)
        stands = other.automation.active if other.awaited else over_at > now
        if stands and not (own.is_prompt and own.started_at > other.asked_at):
            until[own.pk] = max(over_at, now + _LEAST_WAIT) if other.awaited else over_at
    return until


def wake_waiting(ids: Collection[int]) -> None:
    """Has the questions that wait their turn looked at now."""
    now = clock.now()
    theirs = Enrolment.objects.filter(Enrolment.IS_OPEN, subscriber__in=ids, due_at__gt=now)
    waiting = theirs.filter(step__kind=Step.Kind.ASK, asked_at=None)
    if automation_ids := set(waiting.values_list("automation", flat=True)):
        waiting.update(due_at=now)
        for pk in automation_ids:
            queues.publish_on_commit(queues.ADVANCE, automation_id=pk)


def tidy_after(left: Iterable[LeftQuestion], may_write: bool = True) -> None:
    """For questions that closed with no word from the person."""
    if not (left := list(left)):
        return
    wake_waiting([each.subscriber_id for each in left])
    if not may_write:
        return
    steps = Step.objects.filter(pk__in={each.step_id for each in left}, expect=Step.Expect.PHONE)
    for_phone = set(steps.values_list("pk", flat=True))
    left = [each for each in left if each.step_id in for_phone]
    shown = step_messages.arrival_times(each.awaited for each in left)
    ids = {each.subscriber_id for each in left if not each.awaited or each.awaited in shown}
    asked_again = of(ids).filter(step__expect=Step.Expect.PHONE, awaited=None)
    _take_keyboards_away(ids - set(asked_again.values_list("subscriber", flat=True)))


def call_off_notices(ids: Collection[int]) -> None:
    """For people who have left, or whose next keyboard must stay."""
    theirs = Subscriber.objects.filter(pk__in=ids, bot=OuterRef("bot"), chat_id=OuterRef("chat_id"))
    notices = Reply.objects.filter(claim=None, params__has_key="disable_notification")
    notices.filter(Exists(theirs), params__reply_markup__has_key="remove_keyboard").delete()


def _take_keyboards_away(ids: Collection[int]) -> None:
    """Only a message can do that. Nobody waits for it, so it is silent and in no hurry."""
    if not (people := list(Subscriber.objects.filter(pk__in=ids).prefetch_related("bot"))):
        return
    bot, now, notices = people[0].bot, clock.now(), []
    for place, person in enumerate(people, Reply.objects.filter(bot=bot).count()):
        zone = ZoneInfo(person.time_zone or bot.time_zone)
        delay = timedelta(seconds=place / (bot.rate * _SHARE_OF_RATE))
        at = now + delay
        if quiet_until := timing.end_of_quiet_hours(bot, zone, at):
            at = quiet_until + delay
        params = {
            "text": closed_words(person.language),
            "reply_markup": answer_keyboards.REMOVAL,
            "disable_notification": True,
        }
        call = {"chat_id": person.chat_id, "method": "sendMessage", "params": params}
        notices.append(Reply(bot=bot, created_at=at, due_at=at, **call))
    Reply.objects.bulk_create(notices)
    transaction.on_commit(senders.wake, robust=True)


def closed_words(language: str) -> str:
    with languages.speaking(language):
        return _("This question is closed.")
