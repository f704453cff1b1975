"""Queues the bot's replies. A send task makes them, ahead of the bot's runs and on its pace."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta

from django.db import transaction

from broadcasts.botapi.json_types import Json
from broadcasts.composing.message import Keyboard
from broadcasts.models import Reply
from broadcasts.sending import senders
from subscribers import clock
from subscribers.models import Bot

logger = logging.getLogger(__name__)

_WORTH_SENDING_FOR = timedelta(hours=24)

_queued: ContextVar[list[Reply] | None] = ContextVar("replies", default=None)


@contextmanager
def gathered() -> Iterator[None]:
    """Wakes a send task once, after the block, for all the replies that the block queues."""
    queued: list[Reply] = []
    token = _queued.set(queued)
    try:
        yield
    finally:
        _queued.reset(token)
    if queued:
        senders.wake()


def queue(bot: Bot, chat_id: int, method: str, **params: object) -> None:
    queue_all(bot, method, [(chat_id, params)])


def queue_all(bot: Bot, method: str, calls: Iterable[tuple[int, Json]]) -> None:
    """Each call is a chat's id and the parameters."""
    now = clock.now()
    made = Reply.objects.bulk_create(
        Reply(bot=bot, chat_id=chat_id, method=method, params=params, created_at=now, due_at=now)
        for chat_id, params in calls
    )
    if (queued := _queued.get()) is not None:
        queued += made
    elif made:
        transaction.on_commit(senders.wake, robust=True)


def say(
    bot: Bot,
    chat_id: int,
    html: str,
    buttons: Keyboard | None = None,
    replacing: int | None = None,
    markup: Json | None = None,
) -> None:
    """`replacing` is the id of a message, which is then edited. `markup` is any keyboard."""
    params: Json = {"text": html, "parse_mode": "HTML"}
    if buttons or markup:
        params["reply_markup"] = markup or {"inline_keyboard": buttons}
    if replacing:
        queue(bot, chat_id, "editMessageText", message_id=replacing, **params)
    else:
        queue(bot, chat_id, "sendMessage", **params)


def say_unless_queued(
    bot: Bot, chat_id: int, html: str, buttons: Keyboard | None = None, markup: Json | None = None
) -> None:
    """Queues one such reply at a time, or a flood of them would use up the bot's rate."""
    if not Reply.objects.filter(bot=bot, chat_id=chat_id, params__text=html).exists():
        say(bot, chat_id, html, buttons, markup=markup)


def wake_overlooked(now: datetime) -> None:
    stale = Reply.objects.filter(claim=None, created_at__lt=now - _WORTH_SENDING_FOR)
    if stale.exists():
        logger.warning(
            "Replies that could not be sent for a day are dropped: %d", stale.delete()[0]
        )
    senders.wake()
