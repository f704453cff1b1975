"""Claims and records the bot's replies to people, which take the first slots of its pace."""

import logging
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet

from broadcasts.botapi.outcomes import Verdict
from broadcasts.composing.message import Message
from broadcasts.models import Pace, Reply
from broadcasts.sending import chat_limits, responses
from broadcasts.sending import pace as pacing
from broadcasts.sending.outgoing import Content, Outgoing, Result
from subscribers import clock, prepared

logger = logging.getLogger(__name__)

# It is no message, so it takes no slot, and it is worthless unless it comes within seconds.
_TAP_RESPONSE = "answerCallbackQuery"
# For messages, and again for taps. With a run's 900, that is under Telegram's limit.
_MOST_IN_FLIGHT = 45
# A run has at most a second's worth open, so a slow bot has room for a wave of taps.
_MOST_TAPS_ON_TOP = 150
_RETRY_AFTER = timedelta(seconds=10)


def due(by: datetime) -> QuerySet[Reply]:
    return Reply.objects.filter(claim=None, due_at__lte=by, bot__token_revoked=False)


def any_due(bot_id: int, by: datetime) -> bool:
    return bool(_first_due(bot_id, by))


@prepared.select
def _first_due(bot_id: int, by: datetime) -> QuerySet[Reply, tuple[int]]:
    return due(by).filter(bot=bot_id).values_list("pk")[:1]


def claim(pace: Pace, slots: pacing.Slots, token: UUID, watch: clock.Running) -> list[Outgoing]:
    """`pace` must be locked."""
    now = watch.now()
    if not any_due(pace.bot_id, now):
        return []
    waiting = due(now).filter(bot=pace.bot_id).order_by("due_at", "pk")
    in_flight = Reply.objects.filter(bot=pace.bot_id, claim__isnull=False)
    content = Content(pace.bot, pace.bot.token, Message(variants={}))

    most = _MOST_IN_FLIGHT + max(0, _MOST_TAPS_ON_TOP - pace.bot.rate)
    room = max(0, most - in_flight.filter(method=_TAP_RESPONSE).count())
    claimed = [
        Outgoing(content, reply.chat_id, may_be_late=True, reply=reply)
        for reply in waiting.filter(method=_TAP_RESPONSE)[:room]
    ]

    # A chat has one message in flight at a time, so that its replies arrive in order.
    busy_chats = set(in_flight.exclude(method=_TAP_RESPONSE).values_list("chat_id", flat=True))
    messages = waiting.exclude(method=_TAP_RESPONSE).exclude(chat_id__in=list(busy_chats))
    for reply in messages[: max(0, _MOST_IN_FLIGHT - len(busy_chats))]:
        if not slots.room(1, paid=False):
            break
        if reply.chat_id in busy_chats:
            continue
        busy_chats.add(reply.chat_id)
        if until := chat_limits.busy_until(pace, reply.chat_id, now):
            _put_off_chat(reply, until)
            continue
        slot = slots.take(1, paid=False)
        chat_limits.spend(pace, reply.chat_id, 1, now)
        send_at = watch.as_monotonic(slot)
        claimed.append(
            Outgoing(
                content, reply.chat_id, send_at=send_at, throttles=reply.throttles, reply=reply
            )
        )

    ids = [outgoing.reply.pk for outgoing in claimed if outgoing.reply]
    Reply.objects.filter(pk__in=ids).update(claim=token)
    return claimed


def record(pace: Pace, results: list[Result], token: UUID, now: datetime) -> None:
    """`pace` must be locked. A reply is tried again only if it surely did not arrive."""
    own = Reply.objects.filter(claim=token)
    done = []
    for result in results:
        reply, outcome = result.outgoing.reply, result.outcome
        assert reply
        throttles = responses.note(pace, result, reply.created_at, now)
        verdict = outcome.verdict if outcome else None
        if verdict is Verdict.NEVER_LEFT:
            _put_off_chat(reply, now + _RETRY_AFTER)
        is_unsent = verdict in (None, Verdict.NEVER_LEFT, Verdict.THROTTLED, Verdict.TOKEN_REVOKED)
        if is_unsent and throttles < responses.MOST_THROTTLES:
            own.filter(pk=reply.pk).update(claim=None, throttles=throttles)
            continue
        done.append(reply.pk)
        if outcome and not outcome.accepted:
            logger.info("A reply of %s was not accepted: %s", pace.bot, outcome.description)
    own.filter(pk__in=done).delete()


def _put_off_chat(reply: Reply, until: datetime) -> None:
    """Puts off all of the chat's replies together, so that they keep their order."""
    same_chat = Reply.objects.filter(bot=reply.bot_id, chat_id=reply.chat_id)
    same_chat.filter(due_at__lt=until).update(due_at=until)
