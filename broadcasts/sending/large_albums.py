"""Telegram may refuse a request of over 50 MB, although each of an album's files is within that.

It takes a file only as part of a message, and no subscriber should see one come and go. So a test
uploads such files one at a time, in its sender's own chat, and runs then use their ids.
"""

from django.core.files.storage import default_storage

from broadcasts.botapi import limits
from broadcasts.composing.message import MediaFile, Message
from broadcasts.sending import file_ids
from subscribers.models import Bot
from subscribers.phrases import gettext as _


def to_upload_first(bot: Bot, message: Message) -> list[MediaFile]:
    """The fewest files of this one message, after which the others fit in one request."""
    if message.size < 2:
        return []
    known, keyed = (
        file_ids.known(bot, message),
        zip(message.upload_keys, message.media, strict=True),
    )
    new = sorted((file for key, file in keyed if key not in known), key=_size)
    first = []
    while len(new) > 1 and sum(map(_size, new)) > limits.REQUEST_BYTES:
        first.append(new.pop())
    return first


def warnings(bot: Bot, whole: Message) -> list[str]:
    return [advice()] if any(to_upload_first(bot, each) for each in whole.each()) else []


def advice() -> str:
    return _(
        "Telegram may refuse an album of over 50 MB in all. Send yourself a test of it first, "
        "which uploads its files one at a time, or divide them among several parts."
    )


def _size(file: MediaFile) -> int:
    try:
        return default_storage.size(file["path"]) + (_size(file["cover"]) if "cover" in file else 0)
    except OSError:  # sending names the file that is missing
        return 0
