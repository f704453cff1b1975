"""The bot's answers. They skip the broadcast rate, but each waits out its own 429."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta

from broadcasts.botapi.outcomes import Verdict
from broadcasts.composing.message import Keyboard
from broadcasts.models import Reply
from broadcasts.runtime import queues, telegram_client
from subscribers import clock
from subscribers.models import Bot

logger = logging.getLogger(__name__)

_WORTH_SENDING_FOR = timedelta(hours=24)
_RETRY_SECONDS = 10
_OVERLOOKED_AFTER = timedelta(seconds=2)

_collected: ContextVar[list[int] | None] = ContextVar("replies", default=None)


@contextmanager
def collected() -> Iterator[list[int]]:
    """The ids of the replies queued in the block, for `send` once they are committed."""
    ids: list[int] = []
    token = _collected.set(ids)
    try:
        yield ids
    finally:
        _collected.reset(token)


def queue(bot: Bot, chat_id: int, method: str, **params: object) -> None:
    now = clock.now()
    reply = Reply.objects.create(
        bot=bot, chat_id=chat_id, method=method, params=params, created_at=now, due_at=now
    )
    if (ids := _collected.get()) is not None:
        ids.append(reply.pk)
    else:
        queues.publish_on_commit(queues.REPLY, reply_ids=[reply.pk])


def say(bot: Bot, chat_id: int, html: str, buttons: Keyboard | None = None) -> None:
    markup = {"reply_markup": {"inline_keyboard": buttons}} if buttons else {}
    queue(bot, chat_id, "sendMessage", text=html, parse_mode="HTML", **markup)


def send(ids: Iterable[int]) -> None:
    due = Reply.objects.filter(pk__in=ids, due_at__lte=clock.now()).select_related("bot")
    for reply in due.order_by("pk"):
        if not Reply.objects.filter(pk=reply.pk, due_at=reply.due_at).delete()[0]:
            continue
        params = {"chat_id": reply.chat_id} | reply.params
        outcome = telegram_client.call_once(reply.bot.token, reply.method, params)
        if outcome.verdict in (Verdict.THROTTLED, Verdict.NEVER_LEFT):
            reply.due_at = clock.now() + timedelta(seconds=outcome.retry_after or _RETRY_SECONDS)
            if reply.due_at - reply.created_at < _WORTH_SENDING_FOR:
                reply.save()
        elif not outcome.accepted:
            logger.info("A reply of %s was not accepted: %s", reply.bot, outcome.description)


def wake_overlooked(now: datetime) -> None:
    due = Reply.objects.filter(due_at__lt=now - _OVERLOOKED_AFTER).order_by("pk")
    if ids := list(due.values_list("pk", flat=True)[:20]):
        queues.publish(queues.REPLY, reply_ids=ids)
