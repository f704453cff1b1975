"""Sends one post outside any run, as a test, within the bot's shared rate."""

import asyncio
import time
from copy import copy
from dataclasses import replace

from django.db import transaction
from django.utils import formats, timezone

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.composing.message import MediaFile, Message
from broadcasts.runtime import telegram_client
from broadcasts.sending import file_ids, large_albums, requests
from broadcasts.sending import pace as pacing
from broadcasts.sending.outgoing import Content, Outgoing, Result
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber
from subscribers.phrases import gettext as _

_AT_ONCE = 3  # parts, after which Telegram's limit for one chat allows one a second


class MayHaveArrived(Refusal):
    """Sending did not go well, but some or all of the post may be in the chat."""


def send(
    bot: Bot, message: Message, chat_id: int, like: Subscriber, data: Json | None = None
) -> None:
    """Send to `chat_id` what `like` would get, but with no link that acts in their name.

    A post stops at the first part that is not accepted. The refusal says how far it got.
    """
    stand_in = copy(like)
    stand_in.tag_names = like.tag_names  # which the thread that sends could not read
    stand_in.pk = stand_in.topic_id = None
    post = message.posts[0]
    for part, each in enumerate(post):
        if part >= _AT_ONCE:
            time.sleep(1)
        try:
            for file in large_albums.to_upload_first(bot, each):
                _upload(bot, file, chat_id, stand_in)
            _require_accepted(_send_part(bot, each, chat_id, stand_in, data))
        except Refusal as problem:
            if not part:
                raise
            words = _("The test stopped after %(sent)d of its %(total)d messages. %(problem)s")
            figures = {"sent": part, "total": len(post), "problem": problem}
            raise MayHaveArrived(words % figures) from None


def _upload(bot: Bot, file: MediaFile, chat_id: int, stand_in: Subscriber) -> None:
    """Gets an id for the file, by a message that is deleted at once."""
    alone = Message({"": {"text": "", "buttons": []}}, [file], silent=True)
    _require_accepted(outcome := _send_part(bot, alone, chat_id, stand_in, None))
    sent = {"chat_id": chat_id, "message_id": outcome.result["message_id"]}
    telegram_client.call_once(bot.token, "deleteMessage", sent)


def _require_accepted(outcome: Outcome) -> None:
    if outcome.verdict is Verdict.UNKNOWN:
        words = _("Telegram gave no clear answer, so the test may have arrived: %s.")
        raise MayHaveArrived(words % outcome.description)
    if not outcome.accepted:
        raise Refusal(_("Telegram answered: %s.") % outcome.description)


def _send_part(
    bot: Bot, message: Message, chat_id: int, stand_in: Subscriber, data: Json | None
) -> Outcome:
    content = Content(
        bot,
        bot.token,
        message,
        file_ids=file_ids.known(bot, message),
        shapes=file_ids.shapes(bot, message),
    )
    outcome = _post(content, chat_id, stand_in, data)
    if outcome.verdict is Verdict.FILE_REFUSED and file_ids.forget(content):
        return _post(replace(content, file_ids={}), chat_id, stand_in, data)
    return outcome


def _post(content: Content, chat_id: int, subscriber: Subscriber, data: Json | None) -> Outcome:
    bot, message = content.bot, content.message
    variant = message.variant_for(subscriber.language)
    outgoing = Outgoing(content, chat_id, subscriber, variant, data=data)

    async def post() -> Result:
        async with telegram_client.client() as client:
            return await requests.post(client, outgoing)

    time.sleep(reserve(bot, message.cost))
    result = asyncio.run(post())
    if not result.outcome:
        raise Refusal(result.bad_values)
    file_ids.remember(bot, result.new_file_ids, result.shapes)
    if result.outcome.retry_after:
        with transaction.atomic():
            pace = pacing.lock(bot.pk)
            pacing.throttle(
                pace, result.outcome.retry_after, result.outcome.description, clock.now()
            )
            pace.save()
    return result.outcome


@transaction.atomic
def reserve(bot: Bot, cost: int) -> float:
    """Takes a slot of the bot's rate, and returns the seconds until it."""
    pace, now = pacing.lock(bot.pk), clock.now()
    if pace.hold_until and pacing.is_held(pace, now):
        until = formats.date_format(timezone.localtime(pace.hold_until), "DATETIME_FORMAT")
        raise Refusal(_("The bot must wait until %s before it sends anything.") % until)
    any_paid = bot.runs.broadcasts().filter(ended_at=None, paid=True).exists()
    slot = pacing.Slots(pace, any_paid, now).take(cost, paid=False)
    pace.save()
    return (slot - now).total_seconds()
