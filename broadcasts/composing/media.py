"""Telegram's rules for files and albums."""

import hashlib
import mimetypes
from collections.abc import Sequence

from django.core.files import File
from PIL import Image

from broadcasts.botapi import limits
from broadcasts.models import Attachment
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

Kind = Attachment.Kind

_KINDS = {
    **dict.fromkeys(("image/jpeg", "image/png", "image/webp"), Kind.PHOTO),
    **dict.fromkeys(("video/mp4", "video/quicktime"), Kind.VIDEO),
    **dict.fromkeys(("audio/mpeg", "audio/mp4"), Kind.AUDIO),
    "image/gif": Kind.ANIMATION,
}


def guess_kind(file_name: str) -> str:
    media_type = "image/webp" if file_name.endswith(".webp") else mimetypes.guess_type(file_name)[0]
    return _KINDS.get(media_type or "", Kind.DOCUMENT)


def digest(file: File) -> str:
    return hashlib.file_digest(file.open(), "sha256").hexdigest()


def check_file(file: File, kind: str) -> None:
    most = limits.PHOTO_BYTES if kind == Kind.PHOTO else limits.FILE_BYTES
    if not file.size:
        raise Refusal(_("The file is empty."))
    if file.size > most:
        raise Refusal(
            _("Telegram takes at most %(most)d MB as “%(kind)s”.")
            % {"most": most // 2**20, "kind": Kind(kind).label}
        )
    if kind != Kind.PHOTO:
        return
    try:
        file.seek(0)
        short, long = sorted(Image.open(file).size)
    except (OSError, Image.DecompressionBombError):
        raise Refusal(_("This is not a picture that Telegram can show.")) from None
    if short + long > limits.PHOTO_WIDTH_PLUS_HEIGHT or long > limits.PHOTO_RATIO * short:
        raise Refusal(
            _(
                "A photo's width and height may add up to 10,000 pixels, and neither may be over "
                "20 times the other. Resize it, or send it as a document."
            )
        )


def check_album(kinds: Sequence[str], has_buttons: bool) -> None:
    if len(kinds) < 2:
        return
    if len(kinds) > limits.ALBUM_ITEMS:
        raise Refusal(_("An album holds at most %d files.") % limits.ALBUM_ITEMS)
    if not any(set(kinds) <= mix for mix in ({"photo", "video"}, {"audio"}, {"document"})):
        raise Refusal(_("An album holds photos and videos, or only audio, or only documents."))
    if has_buttons:
        raise Refusal(_("Telegram shows no buttons under an album: remove them, or keep one file."))
