"""What the bot may do in a group or channel, by Telegram's descriptions of both."""

from datetime import datetime

from broadcasts.bot.membership import OUT
from broadcasts.botapi.json_types import Json
from broadcasts.models import ChannelCheck
from subscribers.models import ChatType, Reachability, Subscriber

_IN_CHARGE = ("administrator", "creator")


def profile(chat: Json) -> dict[str, str]:
    return {
        "chat_type": ChatType.CHANNEL if chat["type"] == "channel" else ChatType.GROUP,
        "first_name": chat.get("title", "")[: Subscriber.TEXT_LENGTH],
        "username": chat.get("username", ""),
    }


def may_post(chat: Json, member: Json) -> bool:
    if member["status"] in OUT:
        return False
    if chat["type"] == "channel":
        return bool(member.get("can_post_messages"))
    if member["status"] == "restricted":
        return bool(member.get("is_member") and member.get("can_send_messages"))
    if member["status"] == "member":
        return chat.get("permissions", {}).get("can_send_messages", True)
    return member["status"] in _IN_CHARGE


def note(subscriber: Subscriber, chat: Json, member: Json, at: datetime) -> Reachability:
    """Stores the rights, unless later ones are known. Call it with the subscriber locked."""
    is_in, can_post = member["status"] not in OUT, may_post(chat, member)
    if chat["type"] == "channel":  # the right to post covers the bot's own posts
        can_pin = bool(member.get("can_edit_messages"))
        can_edit = can_post or can_pin
        can_delete = can_post or bool(member.get("can_delete_messages"))
    else:
        granted = chat.get("permissions", {}) if member["status"] == "member" else member
        can_pin, can_edit, can_delete = bool(granted.get("can_pin_messages")), can_post, is_in
    row = ChannelCheck.objects.get_or_create(chat=subscriber)[0]
    # An update's time is given to the second.
    if not row.heard_at or row.heard_at.replace(microsecond=0) <= at:
        row.heard_at, row.status, row.can_post = at, member["status"], can_post
        row.can_edit, row.can_delete, row.can_pin = can_edit, can_delete, can_pin
        row.save()
    if can_post:
        return Reachability.REACHABLE
    return Reachability.UNREACHABLE if is_in else Reachability.BLOCKED
