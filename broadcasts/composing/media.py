"""The kinds of message with files: one class for each kind of file, and the album."""

from __future__ import annotations

import hashlib
import mimetypes
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from django.core.files import File
from PIL import Image

from broadcasts.botapi import limits
from broadcasts.botapi.client import Upload
from broadcasts.botapi.json_types import Json
from broadcasts.composing.message_kinds import Files, MessageKind
from broadcasts.composing.videos import Shape
from broadcasts.models import Attachment
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

if TYPE_CHECKING:
    from broadcasts.composing.message import Call, Keyboard, Message

Kind = Attachment.Kind


class _Captioned(MessageKind):
    def file_edit_call(
        self, item: int, file: str | Upload, shape: Shape, text: str, buttons: Keyboard
    ) -> Call:
        """Replaces one file. Telegram drops the caption and buttons unless they are given again."""
        params = self._keyboard(buttons)
        params["media"] = self._input_media(item, file, shape, text, params)
        return "editMessageMedia", params

    def _edit(self, text: str) -> Call:
        return "editMessageCaption", self._caption(text)

    def _caption(self, text: str) -> Json:
        return {"caption": text, "parse_mode": "HTML"}

    def _input_media(
        self, item: int, file: str | Upload, shape: Shape, text: str, params: Json
    ) -> Json:
        """An upload is put into `params`. The first file has the caption."""
        kind = self.message.media[item]["kind"]
        if isinstance(file, Upload):
            params[f"file{item}"], file = file, f"attach://file{item}"
        caption = {} if item else self._caption(text)
        return {"type": kind, "media": file, **FILE_KINDS[kind].hints, **shape, **caption}


class SingleFile(_Captioned):
    name: ClassVar[Attachment.Kind]  # which is also Telegram's parameter for the file
    method: ClassVar[str]
    media_types: ClassVar[tuple[str, ...]] = ()  # by which it is guessed
    most_bytes: ClassVar[int] = limits.FILE_BYTES
    hints: ClassVar[Json] = {}  # further parameters
    album_group: ClassVar[str] = ""  # files of one group can share an album
    has_shape: ClassVar[bool] = False  # see `videos`
    is_picture: ClassVar[bool] = False  # so previews show it, and nobody sees its name

    @classmethod
    def check_file(cls, file: File) -> None:
        if not file.size:
            raise Refusal(_("The file is empty."))
        if file.size > cls.most_bytes:
            raise Refusal(
                _("Telegram takes at most %(most)d MB as “%(kind)s”.")
                % {"most": cls.most_bytes // 2**20, "kind": cls.name.label}
            )

    def _send(self, text: str, files: Files, shapes: Sequence[Shape], variant: str) -> Call:
        shape = shapes[0] if shapes else {}
        file = {self.message.media[0]["kind"]: files[0]}
        return self.method, {**file, **self.hints, **shape, **self._caption(text)}


class Photo(SingleFile):
    name, method = Kind.PHOTO, "sendPhoto"
    media_types = ("image/jpeg", "image/png", "image/webp")
    most_bytes = limits.PHOTO_BYTES
    album_group = "visual"
    is_picture = True

    @classmethod
    def check_file(cls, file: File) -> None:
        super().check_file(file)
        try:
            file.seek(0)
            short, long = sorted(Image.open(file).size)
        except (OSError, Image.DecompressionBombError):
            raise Refusal(_("This is not a picture that Telegram can show.")) from None
        if short + long > limits.PHOTO_WIDTH_PLUS_HEIGHT or long > limits.PHOTO_RATIO * short:
            raise Refusal(
                _(
                    "A photo's width and height may add up to 10,000 pixels, and neither may be "
                    "over 20 times the other. Resize it, or send it as a document."
                )
            )


class Video(SingleFile):
    name, method = Kind.VIDEO, "sendVideo"
    media_types = ("video/mp4", "video/quicktime")
    hints = {"supports_streaming": True}
    album_group = "visual"
    has_shape = True


class Animation(SingleFile):
    name, method = Kind.ANIMATION, "sendAnimation"
    media_types = ("image/gif",)
    has_shape = True


class Audio(SingleFile):
    name, method = Kind.AUDIO, "sendAudio"
    media_types = ("audio/mpeg", "audio/mp4")
    album_group = "audio"


class Document(SingleFile):
    name, method = Kind.DOCUMENT, "sendDocument"
    # Otherwise Telegram may turn it into a sticker or a video.
    hints = {"disable_content_type_detection": True}
    album_group = "documents"


FILE_KINDS: dict[str, type[SingleFile]] = {
    kind.name: kind for kind in (Photo, Video, Animation, Audio, Document)
}


class Album(_Captioned):
    takes_buttons = False

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.size = len(message.media)

    def check_contents(self, has_buttons: bool) -> None:
        if self.size > limits.ALBUM_ITEMS:
            raise Refusal(_("An album holds at most %d files.") % limits.ALBUM_ITEMS)
        self._check_mix([file["kind"] for file in self.message.media])
        if has_buttons:
            raise Refusal(
                _("Telegram shows no buttons under an album: remove them, or keep one file.")
            )

    def check_replaces(self, old: Message, is_out: bool) -> None:
        if is_out:
            self._check_mix([old.media[0]["kind"], self.message.media[0]["kind"]])

    def _check_mix(self, kinds: list[str]) -> None:
        groups = {FILE_KINDS[kind].album_group for kind in kinds}
        if len(groups) > 1 or "" in groups:
            raise Refusal(_("An album holds photos and videos, or only audio, or only documents."))

    def _send(self, text: str, files: Files, shapes: Sequence[Shape], variant: str) -> Call:
        params: Json = {}
        params["media"] = [
            self._input_media(item, file, shapes[item] if shapes else {}, text, params)
            for item, file in enumerate(files)
        ]
        return "sendMediaGroup", params


def guess_kind(file_name: str) -> str:
    is_webp = file_name.lower().endswith(".webp")  # which Python's own list lacks
    media_type = "image/webp" if is_webp else mimetypes.guess_type(file_name)[0]
    fitting = (kind.name for kind in FILE_KINDS.values() if media_type in kind.media_types)
    return next(fitting, Kind.DOCUMENT)


def digest(file: File) -> str:
    return hashlib.file_digest(file.open(), "sha256").hexdigest()


def check_file(file: File, kind: str) -> None:
    FILE_KINDS[kind].check_file(file)
