"""Takes what people write to the bot, and their edits, into the inbox."""

from datetime import timedelta

from broadcasts.bot import chats, commands, replies
from broadcasts.botapi.json_types import Json
from broadcasts.composing import markup
from broadcasts.features.inbox import message_store
from broadcasts.models import Conversation, Incoming, Update
from subscribers.models import Bot, Subscriber


def written(update: Update, message: Json, subscriber: Subscriber, has_reply: bool) -> None:
    if update.bot.has_inbox:
        kept = message_store.keep(update, message, subscriber, opens=not has_reply)
        if kept and not has_reply:
            _acknowledge(update.bot, kept)


def edited(update: Update, message: Json) -> None:
    """An edit gives no command and starts nothing."""
    bot, text = update.bot, message.get("text", "").strip()
    if (
        not bot.has_inbox
        or message["chat"]["type"] != "private"
        or commands.COMMAND.fullmatch(text)
    ):
        return
    if subscriber := chats.meet_insider(bot, message, chats.cause_of(update, message)):
        message_store.keep(update, {"edit_date": None} | message, subscriber, opens=True)


def _acknowledge(bot: Bot, row: Incoming) -> None:
    """No acknowledgement is sent in the middle of a conversation with staff."""
    conversation, since = row.conversation, row.at - timedelta(hours=bot.acknowledge_hours)
    replied = filter(None, (conversation.acknowledged_at, conversation.replied_at))
    if not bot.acknowledgement or any(at > since for at in replied):
        return
    Conversation.objects.filter(pk=conversation.pk).update(acknowledged_at=row.at)
    Incoming.objects.filter(pk=row.pk).update(is_acknowledged=True)
    replies.say(bot, conversation.subscriber.chat_id, markup.escape(bot.acknowledgement))
