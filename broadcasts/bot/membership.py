"""Blocking and unblocking, and the bot's joining and leaving of groups and channels."""

from broadcasts.bot import chats, groups
from broadcasts.botapi.json_types import Json
from broadcasts.models import Update
from broadcasts.sending import leavers, merging
from subscribers import consent
from subscribers.models import Bot, Reachability


def changed(update: Update, change: Json) -> None:
    chat, member = change["chat"], change["new_chat_member"]
    is_private, cause = chat["type"] == "private", chats.cause_of(update, change)
    is_in = member["status"] not in ("kicked", "left")
    can_post = is_in and (is_private or groups.may_post(chat, member))
    joins = can_post and not is_private
    if not (subscriber := chats.meet(update.bot, change, cause, joins)):
        return
    if joins and not chats.has_ever_joined(subscriber):
        consent.subscribe(subscriber, cause)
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
