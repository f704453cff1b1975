"""Reads one of Telegram's messages. A relayed one may hold anything, so no type is trusted."""

from typing import NamedTuple

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.models import Incoming

_Kind = Incoming.Kind
_WITH_FILE = ("photo", "voice", "animation", "video", "video_note", "audio", "document")
_ENDINGS = {"photo": "jpg", "voice": "ogg", "audio": "mp3", "document": "bin"}
# Telegram's own notes on a chat, which nobody wrote.
_SERVICE = {
    "pinned_message",
    "write_access_allowed",
    "message_auto_delete_timer_changed",
    "connected_website",
    "chat_background_set",
}
_QUOTED_LENGTH = 200


class File(NamedTuple):
    id: str
    unique_id: str
    name: str
    size: int


class Written(NamedTuple):
    message_id: int | None
    kind: str
    text: str
    file: File | None
    reply_to: int | None
    quoted: str


def read(message: Json) -> Written | None:
    if _SERVICE & message.keys():
        return None
    kind = next((each.value for each in _Kind if message.get(each.value)), _Kind.OTHER.value)
    replied = _object(message.get("reply_to_message"))
    return Written(
        number(message.get("message_id")),
        kind,
        _words(message) or _summary(kind, _object(message.get(kind))),
        _file(kind, message[kind]) if kind in _WITH_FILE else None,
        number(replied.get("message_id")),
        _words(replied)[:_QUOTED_LENGTH],
    )


def number(value: object) -> int | None:
    return value if type(value) is int and 0 < value < 2**53 else None


def file_name(given: str) -> str:
    """Without folders, or the invisible signs that can disguise its ending."""
    name = given.replace("\\", "/").rpartition("/")[2]
    return "".join(filter(str.isprintable, name)).strip()[-255:]


def _words(message: Json) -> str:
    return (_text(message.get("text")) or _text(message.get("caption")))[: limits.TEXT_LENGTH]


def _summary(kind: str, content: Json) -> str:
    """What staff can use of a kind that is not shown."""
    names = {
        "sticker": ["emoji"],
        "contact": ["first_name", "last_name", "phone_number"],
        "location": ["latitude", "longitude"],
        "poll": ["question"],
    }
    parts = [str(content[name]) for name in names.get(kind, ()) if name in content]
    return " ".join(parts)[: limits.TEXT_LENGTH]


def _file(kind: str, given: object) -> File:
    # A photo comes as a list of sizes, with the largest last.
    described = _object(given[-1] if isinstance(given, list) else given)
    name = file_name(_text(described.get("file_name"))) or f"{kind}.{_ENDINGS.get(kind, 'mp4')}"
    ids = _text(described.get("file_id")), _text(described.get("file_unique_id"))
    return File(*ids, name, number(described.get("file_size")) or 0)


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return value.replace("\0", "").encode(errors="replace").decode() if type(value) is str else ""
