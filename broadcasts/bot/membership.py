"""Blocking and unblocking, and the bot's joining and leaving of groups and channels."""

from broadcasts.bot import chats, joining
from broadcasts.botapi.json_types import Json
from broadcasts.features.channels import groups
from broadcasts.models import Update
from broadcasts.sending import leavers, merging
from subscribers import consent
from subscribers.models import Bot, Reachability

_OUT = ("kicked", "left")


def changed(update: Update, change: Json) -> None:
    chat, member = change["chat"], change["new_chat_member"]
    is_private, cause = chat["type"] == "private", chats.cause_of(update, change)
    is_in = member["status"] not in _OUT
    can_post = is_in and (is_private or groups.may_post(chat, member))
    is_welcome = not is_private and not chats.is_by_banned(update.bot, change)
    joins = can_post and is_welcome
    if not (subscriber := chats.meet(update.bot, change, cause, joins)):
        return
    # Being made an administrator, or getting a right back, is not being added.
    was_out = change.get("old_chat_member", {}).get("status", "left") in _OUT
    is_added = is_in and was_out and is_welcome
    if is_added or (joins and not chats.has_ever_joined(subscriber)):
        joining.arrive(subscriber, "", cause)
    if can_post:
        consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
    else:
        leavers.lose(subscriber, Reachability.UNREACHABLE if is_in else Reachability.BLOCKED, cause)


def follow_migration(bot: Bot, message: Json) -> None:
    chat_id = message["chat"]["id"]
    if new_id := message.get("migrate_to_chat_id"):
        merging.migrate(bot, chat_id, int(new_id))
    elif old_id := message.get("migrate_from_chat_id"):
        merging.migrate(bot, int(old_id), chat_id)
