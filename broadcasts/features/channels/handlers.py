"""The bot's joining and leaving of groups and channels, and what is written there."""

from broadcasts.bot import chats, commands, join_requests
from broadcasts.bot.membership import OUT
from broadcasts.botapi.json_types import Json
from broadcasts.composing import unsubscribe_button
from broadcasts.features.channels import rights
from broadcasts.models import Update
from broadcasts.runtime import queues
from broadcasts.sending import leavers, supergroups
from subscribers import consent
from subscribers.models import Bot


def is_group_or_channel(content: Json) -> bool:
    return content["chat"]["type"] != "private"


def membership_changed(update: Update, change: Json) -> None:
    member, cause = change["new_chat_member"], chats.cause_of(update, change)
    is_in = member["status"] not in OUT
    can_post = rights.may_post(change["chat"], member)
    is_welcome = not chats.is_by_banned(update.bot, change)
    joins = can_post and is_welcome
    if not (subscriber := chats.meet(update.bot, change, cause, joins)):
        return
    # Being made an administrator, or getting a right back, is not being added.
    was_out = change.get("old_chat_member", {}).get("status", "left") in OUT
    is_added = is_in and was_out and is_welcome
    if is_added or (joins and not chats.has_ever_joined(subscriber)):
        join_requests.arrive(subscriber, "", cause)
    reachability = rights.note(subscriber, change["chat"], member, cause.at)
    if can_post:
        consent.set_reachability(subscriber, reachability, cause)
        queues.publish_on_commit(queues.CHECK_CHANNELS, subscriber_id=subscriber.pk)
    else:
        leavers.lose(subscriber, reachability, cause)


def handle_message(update: Update, message: Json) -> None:
    """Only /start counts in a group or channel, where other bots' commands reach this one too."""
    _follow_migration(update.bot, message)
    bot, written = update.bot, commands.COMMAND.fullmatch(message.get("text", "").strip())
    if not written or written[1].lower() != "start" or written[3] == unsubscribe_button.START_CODE:
        return
    if written[2] and written[2].lower() != bot.username.lower():
        return
    if not chats.is_by_banned(bot, message):
        join_requests.start(bot, message, written[3] or "", chats.cause_of(update, message))


def _follow_migration(bot: Bot, message: Json) -> None:
    chat_id = message["chat"]["id"]
    if new_id := message.get("migrate_to_chat_id"):
        supergroups.migrate(bot, chat_id, int(new_id))
    elif old_id := message.get("migrate_from_chat_id"):
        supergroups.migrate(bot, int(old_id), chat_id)
