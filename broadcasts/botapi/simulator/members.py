"""The bot's place in a group or channel, and how many members that has."""

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.simulator.errors import ApiError
from broadcasts.botapi.simulator.world import Chat, SimulatedBot

_IN_CHANNELS = ("can_post_messages", "can_edit_messages", "can_delete_messages")
_IN_GROUPS = ("can_pin_messages", "can_delete_messages")


def described(bot: SimulatedBot, chat: Chat, status: str) -> Json:
    """The bot as a `ChatMember`. It has every right that the chat's `rights` do not deny."""
    member: Json = {"user": bot.user, "status": status}
    if status in ("left", "kicked") or chat.type == "private":
        return member | ({"until_date": 0} if status == "kicked" else {})  # libraries insist on it
    if chat.type == "channel":
        rights = dict.fromkeys(_IN_CHANNELS, True) | chat.rights
        return member | rights | {"status": "administrator", "can_post_messages": chat.may_post}
    if not chat.may_post:
        return member | {"status": "restricted", "is_member": True, "can_send_messages": False}
    if status == "administrator":
        return member | dict.fromkeys(_IN_GROUPS, True) | chat.rights
    return member | {"status": "member"}


def get_chat(bot: SimulatedBot, params: Json) -> Json:
    chat = _joined(bot, params)
    if chat.type in ("private", "channel"):
        return chat.as_json()
    permissions = {"can_send_messages": True, "can_pin_messages": _may_pin(chat)}
    return chat.as_json() | {"permissions": permissions}


def get_member(bot: SimulatedBot, params: Json) -> Json:
    chat = _joined(bot, params)
    return described(bot, chat, "administrator" if chat.membership == "administrator" else "member")


def get_count(bot: SimulatedBot, params: Json) -> int:
    return _joined(bot, params).members


def check_pinning(chat: Chat) -> None:
    if not _may_pin(chat):
        raise ApiError(400, "not enough rights to manage pinned messages in the chat")


def check_buttons(chat: Chat, rows: list[list[Json]]) -> None:
    if chat.type != "private" and any("web_app" in button for row in rows for button in row):
        raise ApiError(400, "BUTTON_TYPE_INVALID")


def _may_pin(chat: Chat) -> bool:
    right = "can_edit_messages" if chat.type == "channel" else "can_pin_messages"
    return chat.rights.get(right, True)


def _joined(bot: SimulatedBot, params: Json) -> Chat:
    chat = bot.chat(params.get("chat_id"))
    if chat.migrated_to or chat.state not in ("open", "no_rights"):
        chat.refuse_if_closed()
    return chat
