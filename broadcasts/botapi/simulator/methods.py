"""The Bot API methods that send, change or describe things."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.simulator import articles, content, downloads, files, members, polls
from broadcasts.botapi.simulator.errors import ApiError
from broadcasts.botapi.simulator.world import Chat, SimulatedBot

_OPTIONS = ("disable_notification", "protect_content", "link_preview_options", "message_thread_id")
_DELETABLE_SECONDS = 48 * 3600
_GENERAL_THREAD = 1


def as_message(bot: SimulatedBot, chat: Chat, message: Json) -> Json:
    shown = {"message_id": message["message_id"], "date": int(message["at"]), "from": bot.user}
    shown |= {"chat": chat.as_json(), "caption" if "file" in message else "text": message["text"]}
    if poll := message.get("poll"):
        del shown["text"]
        shown["poll"] = poll
    if article := message.get("article"):
        del shown["text"]
        shown["rich_message"] = article
    if file := message.get("file"):
        shown[file["kind"]] = files.as_field(file)
    return shown


def _deliver(bot: SimulatedBot, params: Json, chat: Chat, messages: list[Json]) -> list[Json]:
    paid = content.structured(params.get("allow_paid_broadcast")) is True
    bot.spend(len(messages), paid)
    chat.spend(len(messages), is_limited=bool(bot.limit))
    chat.refuse_if_closed(in_album=len(messages) > 1)
    members.check_buttons(chat, messages[0]["buttons"])
    thread = int(params.get("message_thread_id", 0))
    if thread == _GENERAL_THREAD or (thread and not chat.is_forum):
        raise ApiError(400, "message thread not found")
    options = {name: content.structured(params[name]) for name in _OPTIONS if name in params}
    if (keyboard := content.keyboard(params, chat)) is not None:
        chat.keyboard = options["keyboard"] = keyboard
    for message in messages:
        bot.received.append(chat.add(message | options | {"paid": paid}))
    return [as_message(bot, chat, message) for message in chat.messages[-len(messages) :]]


def _send(kind: str | None, bot: SimulatedBot, params: Json) -> Json:
    written = {} if kind in files.UNCAPTIONED else params
    message = content.words(written, "caption" if kind else "text")
    chat = bot.recipient(params)
    if chat.state == "no_voice" and kind in ("voice", "video_note"):
        raise ApiError(400, "VOICE_MESSAGES_FORBIDDEN")
    content.check_length(message, is_caption=bool(kind))
    message["buttons"] = content.buttons(params)
    if kind:
        message["file"] = content.file(bot, kind, params.get(kind, ""), params)
    return _deliver(bot, params, chat, [message])[0]


def _send_poll(bot: SimulatedBot, params: Json) -> Json:
    chat = bot.recipient(params)
    poll = polls.made(params, chat)
    message = {"poll": poll, "text": poll["question"], "buttons": content.buttons(params)}
    return _deliver(bot, params, chat, [message | {"html": "", "entities": []}])[0]


def _send_article(bot: SimulatedBot, params: Json) -> Json:
    chat = bot.recipient(params)
    message = articles.made(bot, params) | {"buttons": content.buttons(params)}
    return _deliver(bot, params, chat, [message])[0]


def _send_album(bot: SimulatedBot, params: Json) -> list[Json]:
    items = content.structured(params.get("media")) or []
    messages = [content.words(item, "caption") for item in items]
    chat = bot.recipient(params)
    if not 2 <= len(items) <= 10:
        raise ApiError(400, "too many messages to send as an album")
    files.check_album(items, params)
    for item, message in zip(items, messages, strict=True):
        content.check_length(message, is_caption=True)
        file = content.file(bot, item["type"], item["media"], params | item)
        message |= {"file": file, "buttons": [], "album": True}
    return _deliver(bot, params, chat, messages)


def _copy(bot: SimulatedBot, params: Json) -> Json:
    original = bot.chat(params.get("from_chat_id")).find(params.get("message_id"))
    if not original:
        raise ApiError(400, "message to copy not found")
    copy: Json = {
        key: original[key] for key in ("html", "text", "entities", "file") if key in original
    }
    copy["buttons"] = content.buttons(params)
    sent = _deliver(bot, params, bot.chat(params.get("chat_id")), [copy])
    return {"message_id": sent[0]["message_id"]}


def _edit(key: str, bot: SimulatedBot, params: Json) -> Json:
    is_article = key == "text" and "rich_message" in params
    changes = articles.made(bot, params) if is_article else content.words(params, key)
    chat = bot.recipient(params)
    if not is_article:
        content.check_length(changes, is_caption=key == "caption")
    changes["buttons"] = content.buttons(params)
    bot.spend(1, paid=False)
    chat.refuse_if_closed()
    if not (message := chat.find(params.get("message_id"))):
        raise ApiError(400, "message to edit not found")
    if "keyboard" in message:
        raise ApiError(400, "message can't be edited")
    file = message.get("file", {})
    if "poll" in message or file.get("kind") in files.UNCAPTIONED or bool(file) != (key != "text"):
        raise ApiError(400, f"there is no {key} in the message to edit")
    if file.get(files.ABOVE, False) != (is_above := params.get(files.ABOVE, False)):
        changes["file"] = file | {files.ABOVE: is_above}
    if "article" in message and not is_article:
        changes |= {"article": None, "files": [], "links": []}
    return _change(bot, chat, message, changes)


def _edit_buttons(bot: SimulatedBot, params: Json) -> Json:
    chat, buttons = bot.recipient(params), content.buttons(params)
    bot.spend(1, paid=False)
    chat.refuse_if_closed()
    if not (message := chat.find(params.get("message_id"))):
        raise ApiError(400, "message to edit not found")
    return _change(bot, chat, message, {"buttons": buttons})


def _change(bot: SimulatedBot, chat: Chat, message: Json, changes: Json) -> Json:
    if all(message.get(name) == value for name, value in changes.items() if name != "html"):
        raise ApiError(400, "message is not modified: the new content and markup are the same")
    message |= changes | {"edits": message.get("edits", 0) + 1}
    return as_message(bot, chat, message)


def _edit_media(bot: SimulatedBot, params: Json) -> Json:
    item, chat = content.structured(params.get("media")), bot.recipient(params)
    if not isinstance(item, dict):
        raise ApiError(400, "can't parse InputMedia: expected an Object")
    changes = content.words(item, "caption")
    content.check_length(changes, is_caption=True)
    bot.spend(1, paid=False)
    chat.refuse_if_closed()
    if not (message := chat.find(params.get("message_id"))):
        raise ApiError(400, "message to edit not found")
    kinds = {item["type"], message.get("file", {}).get("kind")}
    breaks_album = message.get("album") and kinds - {"photo", "video"} and kinds - {item["type"]}
    if "poll" in message or breaks_album or kinds.intersection(files.UNREPLACEABLE):
        raise ApiError(400, "message can't be edited")
    changes |= {"file": content.file(bot, item["type"], item["media"], params | item)}
    message |= changes | {"buttons": content.buttons(params), "edits": message.get("edits", 0) + 1}
    return as_message(bot, chat, message)


def _delete(bot: SimulatedBot, params: Json) -> bool:
    chat = bot.chat(params.get("chat_id"))
    bot.spend(1, paid=False)
    if not (message := chat.find(params.get("message_id"))):
        raise ApiError(400, "message to delete not found")
    if time.time() - message["at"] > _DELETABLE_SECONDS:
        raise ApiError(400, "message can't be deleted for everyone")
    message["deleted"] = True
    return True


def _delete_several(bot: SimulatedBot, params: Json) -> bool:
    """The result is True even for messages that could not be looked up, as after a 429."""
    ids = content.structured(params.get("message_ids", []))
    if not 1 <= len(ids) <= 100:
        raise ApiError(400, "message identifiers are not specified, or too many")
    for message_id in ids:
        with suppress(ApiError):
            _delete(bot, params | {"message_id": message_id})
    return True


def _pin(bot: SimulatedBot, params: Json) -> bool:
    chat = bot.chat(params.get("chat_id"))
    bot.spend(1, paid=False)
    if not (message := chat.find(params.get("message_id"))):
        raise ApiError(400, "message to pin not found")
    members.check_pinning(chat)
    message["pinned"] = True
    return True


def _answer_callback(bot: SimulatedBot, params: Json) -> bool:
    if len(params.get("text", "")) > 200:
        raise ApiError(400, "MESSAGE_TOO_LONG")
    if tap := bot.taps.get(params.get("callback_query_id", "")):
        tap |= {"answer": params.get("text", ""), "answered_at": time.time()}
    return True


def _set_commands(bot: SimulatedBot, params: Json) -> bool:
    language = params.get("language_code", "")
    if not re.fullmatch("([a-z]{2})?", language):
        raise ApiError(400, "invalid language code specified")
    bot.commands.pop(language, None)
    if commands := content.structured(params.get("commands")):
        bot.commands[language] = commands
    return True


METHODS: dict[str, Callable[[SimulatedBot, Json], Any]] = {
    "getme": lambda bot, params: bot.user,
    "sendmessage": partial(_send, None),
    **{f"send{kind.replace('_', '')}": partial(_send, kind) for kind in files.KINDS},
    "sendmediagroup": _send_album,
    "sendrichmessage": _send_article,
    "sendpoll": _send_poll,
    "copymessage": _copy,
    "editmessagetext": partial(_edit, "text"),
    "editmessagecaption": partial(_edit, "caption"),
    "editmessagereplymarkup": _edit_buttons,
    "editmessagemedia": _edit_media,
    "deletemessage": _delete,
    "deletemessages": _delete_several,
    "pinchatmessage": _pin,
    "getfile": downloads.get_file,
    "getchat": members.get_chat,
    "getchatmember": members.get_member,
    "getchatmembercount": members.get_count,
    "answercallbackquery": _answer_callback,
    "setmycommands": _set_commands,
    "deletemycommands": _set_commands,
}
