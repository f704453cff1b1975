"""Takes what a person writes or taps while an ask step waits for their answer."""

from collections.abc import Callable
from datetime import datetime, timedelta

from django.db.models import F
from django.utils.translation import gettext as _

from broadcasts.bot import chats, keywords, replies
from broadcasts.botapi.json_types import Json
from broadcasts.composing import answer_keyboards
from broadcasts.composing.answer_keyboards import SKIP_DATA, Asking
from broadcasts.features.automations import (
    answer_readers,
    enrolment_store,
    open_questions,
    step_batches,
    step_messages,
)
from broadcasts.features.automations.workflow import Workflow
from broadcasts.models import Conversation, Enrolment, Step, Update
from broadcasts.runtime import queues
from subscribers import attributes, clock, date_changes, languages
from subscribers.importing.batch import ATTRIBUTE_LENGTH
from subscribers.models import Bot, Subscriber

# Telegram cuts a message's time to the second, and a question is recorded after it arrives.
_LEEWAY = timedelta(seconds=5)


def taker(bot: Bot, chat_id: int) -> Callable[[Subscriber, Json, datetime], bool] | None:
    """If the chat may have an open question."""
    theirs = Enrolment.objects.filter(subscriber__bot=bot, subscriber__chat_id=chat_id)
    return _take if theirs.filter(Enrolment.IS_OPEN, asked_at__isnull=False).exists() else None


def _take(subscriber: Subscriber, message: Json, at: datetime) -> bool:
    """`subscriber` must be locked. Returns whether the message closed their question."""
    attributes.hold_names(subscriber.bot)
    if not (enrolment := _question_at(subscriber, at)):
        return False
    step, text = enrolment.step, message.get("text", "").strip()
    reader = answer_readers.ALL[step.expect]
    with languages.speaking(subscriber.language):
        if _says_skip(subscriber.bot, text):
            _close(enrolment, subscriber, at, _("Skipped."))
            return True
        if text.startswith("/") or ("contact" not in message and _is_suspended(enrolment)):
            return False
        value = reader.read(message)
        is_name = step.store in Step.NAMES
        if not 0 < len(value) <= (Subscriber.TEXT_LENGTH if is_name else ATTRIBUTE_LENGTH):
            if not _is_suspended(enrolment):
                markup = Asking(step.pk, step.expect).markup(subscriber.language)
                replies.say_unless_queued(
                    subscriber.bot, subscriber.chat_id, str(reader.hint), markup=markup
                )
            return False
        _close(enrolment, subscriber, at, _("Thank you."))
    _store(subscriber, step.store, value)
    Step.objects.filter(pk=step.pk).update(answered=F("answered") + 1)
    return True


def is_skip_tap(query: Json) -> bool:
    return str(query.get("data", "")).startswith(SKIP_DATA)


def skip_tapped(update: Update, query: Json) -> None:
    bot, chat_id, words = update.bot, query["from"]["id"], ""
    theirs = bot.subscribers.select_for_update(no_key=True).filter(chat_id=chat_id)
    if chats.tapped_in(query) == chat_id and (subscriber := theirs.first()):
        words = open_questions.closed_words(subscriber.language)
        enrolment = _question_at(subscriber, update.received_at)
        if enrolment and query["data"] == f"{SKIP_DATA}{enrolment.step_id}":
            with languages.speaking(subscriber.language):
                _close(enrolment, subscriber, update.received_at, words := _("Skipped."))
    replies.queue(bot, chat_id, "answerCallbackQuery", callback_query_id=query["id"], text=words)


def _question_at(subscriber: Subscriber, at: datetime) -> Enrolment | None:
    """The question that they had before them then. An answer can beat the news of its arrival."""
    asked = open_questions.of([subscriber.pk]).filter(step__removed=False)
    enrolments = list(asked.select_related("step", "automation__bot"))
    arrivals = step_messages.arrival_times(each.awaited for each in enrolments)
    times = {
        each: arrivals.get(each.awaited) if each.awaited else each.asked_at for each in enrolments
    }
    shown = {each: asked_at for each, asked_at in times.items() if asked_at}
    if not shown:
        return None
    latest = max(shown, key=shown.__getitem__)
    latest.asked_at = asked_at = shown[latest]
    is_open = asked_at - _LEEWAY <= at <= latest.step.closes_at(asked_at)
    return latest if is_open and not step_messages.is_recalled(latest) else None


def _says_skip(bot: Bot, text: str) -> bool:
    words = ("skip", answer_keyboards.skip_label())
    return keywords.key_of(text, bot.username) in {keywords.key_of(w, bot.username) for w in words}


def _is_suspended(enrolment: Enrolment) -> bool:
    """After staff's reply, messages are for staff, until one has come and they have closed it."""
    replied = Conversation.objects.filter(
        subscriber=enrolment.subscriber_id, replied_at__gt=enrolment.asked_at
    )
    return replied.exclude(is_open=False, written_at__gt=F("replied_at")).exists()


def _close(enrolment: Enrolment, subscriber: Subscriber, at: datetime, words: str) -> None:
    """`words` are sent only where a keyboard has to be taken away."""
    now, workflow = clock.now(), Workflow(enrolment.automation)
    step_batches.close_other_questions([enrolment], now)
    if enrolment.step.expect == Step.Expect.PHONE:
        replies.say(subscriber.bot, subscriber.chat_id, words, markup=answer_keyboards.REMOVAL)
    enrolment.asked_at, enrolment.since = None, now
    enrolment.is_prompt = not step_batches.is_late(at, now)
    workflow.advance(enrolment, now)
    workflow.settle(enrolment, workflow.zone(subscriber.time_zone), now)
    enrolment_store.store([enrolment])
    open_questions.wake_waiting([subscriber.pk])
    queues.publish_on_commit(queues.ADVANCE, automation_id=enrolment.automation_id)


def _store(subscriber: Subscriber, name: str, value: str) -> None:
    if name in Step.NAMES:
        setattr(subscriber, name, " ".join(value.split()))
        subscriber.has_given_name = True
        subscriber.save(update_fields=[name, "has_given_name"])
    else:
        subscriber.attributes[name] = value
        subscriber.save(update_fields=["attributes"])
        date_changes.notify_listeners(subscriber.bot_id, [subscriber.pk])
