"""Reads one of Telegram's messages for the inbox."""

from collections.abc import Iterator
from typing import NamedTuple

from django.utils.translation import gettext as _

from broadcasts.botapi import notices
from broadcasts.botapi.json_types import Json
from broadcasts.features.inbox import message_files, plain_text
from broadcasts.features.inbox.json_values import as_list, as_number, as_object, as_text, given
from broadcasts.features.inbox.plain_text import lines, place, values
from broadcasts.models import Incoming

_Kind = Incoming.Kind
# What a message of any kind may have beside its content.
_ENVELOPE = """
    message_id message_thread_id is_topic_message date edit_date chat from via_bot forward_origin
    forward_date forward_from forward_from_chat forward_from_message_id forward_sender_name
    forward_signature reply_to_message external_reply quote has_protected_content is_from_offline
    media_group_id effect_id text caption show_caption_above_media has_media_spoiler reply_markup
"""
_QUOTED_LENGTH = 200
_LONGEST_TEXT = 65_536  # twice a rich message's limit, for its addresses and layout


class Written(NamedTuple):
    message_id: int | None
    kind: str
    text: str
    file: message_files.File | None
    reply_to: int | None
    quoted: str


def read(message: Json) -> Written | None:
    message = given(message)
    if notices.is_one(message):
        return None
    file = next(_files([message, message.get("rich_message")]), None)
    kind = file.kind if file else _kind(message)
    entities = message.get("entities") or message.get("caption_entities")
    words = plain_text.with_addresses(_words(message), entities)
    replied = as_object(message.get("reply_to_message"))
    return Written(
        as_number(message.get("message_id")),
        kind,
        lines(_origin(message), words, _summary(kind, message))[:_LONGEST_TEXT],
        file,
        as_number(replied.get("message_id")),
        (_words(as_object(message.get("quote"))) or _words(replied))[:_QUOTED_LENGTH],
    )


def _files(holders: list[object]) -> Iterator[message_files.File]:
    for holder in map(as_object, holders):
        if file := message_files.held_by(holder):
            yield file
        yield from _files(as_list(holder.get("blocks")) + as_list(holder.get("items")))


def _kind(message: Json) -> str:
    if "rich_message" in message:
        return _Kind.TEXT.value
    if "venue" in message:
        return _Kind.LOCATION.value
    return next(filter(message.get, _Kind.values), _Kind.OTHER.value)


def _words(message: Json) -> str:
    written = as_text(message.get("text")) or as_text(message.get("caption"))
    return written or plain_text.of_blocks(as_object(message.get("rich_message")).get("blocks"))


def _origin(message: Json) -> str:
    """Whose words a forward holds."""
    if not (origin := as_object(message.get("forward_origin"))):
        return ""
    author = as_object(origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat"))
    name = values(origin | author, "sender_user_name", "title", "first_name", "last_name")
    if username := values(author, "username"):
        name += f" @{username}"
    if signature := values(origin, "author_signature"):
        name += f" ({signature})"
    return "[{}]".format(_("Forwarded from %s") % name)


def _summary(kind: str, message: Json) -> str:
    """What staff can use of a kind that is neither words nor a file."""
    content = as_object(message.get(kind))
    match kind:
        case _Kind.STICKER:
            return values(content, "emoji")
        case _Kind.CONTACT:
            return values(content, "first_name", "last_name", "phone_number")
        case _Kind.LOCATION:
            venue = as_object(message.get("venue"))
            where = place(venue.get("location", content))
            return lines(values(venue, "title"), values(venue, "address"), where)
        case _Kind.POLL:
            options = (f"• {values(each, 'text')}" for each in as_list(content.get("options")))
            return lines(values(content, "question", "description"), *options)
        case _Kind.OTHER:
            envelope = _ENVELOPE.split()
            return plain_text.outline({k: v for k, v in message.items() if k not in envelope})
    return ""
