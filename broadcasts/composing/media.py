"""The kinds of message with files: one class for each kind of file."""

from __future__ import annotations

import hashlib
import math
import mimetypes
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from django.core.files import File
from PIL import Image

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.botapi.uploads import Upload
from broadcasts.composing import file_formats, videos
from broadcasts.composing.file_formats import MediaFormat
from broadcasts.composing.message_kinds import Files, MessageKind
from broadcasts.composing.videos import Shape
from broadcasts.models import Attachment
from subscribers import phrases
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _
from subscribers.phrases import gettext_lazy

if TYPE_CHECKING:
    from broadcasts.composing.message import Call, Keyboard, Message

Kind = Attachment.Kind
CANNOT_REPLACE = gettext_lazy(
    "Telegram cannot swap a voice note, a video note or a sticker for another file, or the other "
    "way round. For that, recall it."
)


class WithFiles(MessageKind):
    def check_contents(self, has_buttons: bool) -> None:
        for file in self.message.media:
            FILE_KINDS[file["kind"]].check_effects("spoiler" in file, "cover" in file)

    def check_replaces(self, old: Message, is_out: bool) -> None:
        can_replace = self.replaces_files and old.kind.replaces_files
        if is_out and old.upload_keys != self.message.upload_keys and not can_replace:
            raise Refusal(phrases.of(CANNOT_REPLACE))

    def file_edit_call(
        self, item: int, file: str | Upload, shape: Shape, text: str, buttons: Keyboard
    ) -> Call:
        """Replaces one file. Telegram drops the caption and buttons unless they are given again."""
        params = self._keyboard(buttons)
        params["media"] = self._input_media(item, file, shape, text, params)
        return "editMessageMedia", params

    def _edit(self, text: str) -> Call:
        return "editMessageCaption", self._caption(text) | self._placement()

    def _caption(self, text: str) -> Json:
        return {"caption": text, "parse_mode": "HTML"}

    def _placement(self) -> Json:
        return {"show_caption_above_media": True} if self.message.caption_above else {}

    def _input_media(
        self, item: int, file: str | Upload, shape: Shape, text: str, params: Json
    ) -> Json:
        """An upload is put into `params`. The first file has the caption."""
        if isinstance(file, Upload):
            params[f"file{item}"], file = file, f"attach://file{item}"
        named = {"type": self.message.media[item]["kind"], "media": file}
        return named | self._details(item, shape, params) | ({} if item else self._caption(text))

    def _details(self, item: int, shape: Shape, params: Json) -> Json:
        """Every file of an album must say where the caption is."""
        file = self.message.media[item]
        details = details_of(file["kind"], item, shape, params) | self._placement()
        return details | ({"has_spoiler": True} if "spoiler" in file else {})


class SingleFile(WithFiles):
    name: ClassVar[Attachment.Kind]  # which is also Telegram's parameter for the file
    method: ClassVar[str]
    media_types: ClassVar[tuple[str, ...]] = ()  # by which it is guessed from a name
    most_bytes: ClassVar[int] = limits.FILE_BYTES
    hints: ClassVar[Json] = {}  # further parameters
    album_group: ClassVar[str] = ""  # files of one group can share an album
    is_picture: ClassVar[bool] = False  # so nobody sees its name
    is_visual: ClassVar[bool] = False  # so it can be a spoiler, and have its caption above
    takes_cover: ClassVar[bool] = False
    icon: ClassVar[str] = "📎"

    @classmethod
    def is_shown(cls, file_name: str) -> bool:
        """Whether a preview shows the file itself, and not its name."""
        return cls.is_picture

    @classmethod
    def is_meant(cls, content: bytes, has_caption: bool) -> bool:
        """Whether a message's only file was made to be sent as this kind, whatever its name."""
        return False

    @classmethod
    def shape_of(cls, content: bytes) -> Shape:
        return {}

    @classmethod
    def check_effects(cls, is_spoiler: bool, has_cover: bool) -> None:
        if is_spoiler and not cls.is_visual:
            raise Refusal(_("Only a photo, a video or an animation can be a spoiler."))
        if has_cover and not cls.takes_cover:
            raise Refusal(_("Only a video can have a cover."))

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
        params: Json = {self.name.value: files[0]}
        details = self._details(0, shapes[0] if shapes else {}, params)
        return self.method, params | details | self._caption(text)


class Photo(SingleFile):
    name, method = Kind.PHOTO, "sendPhoto"
    media_types = ("image/jpeg", "image/png", "image/webp")
    most_bytes = limits.PHOTO_BYTES
    album_group = "visual"
    is_picture = is_visual = True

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


class _Moving(SingleFile):
    is_visual = True

    @classmethod
    def shape_of(cls, content: bytes) -> Shape:
        return videos.shape_of(content)


class Video(_Moving):
    name, method = Kind.VIDEO, "sendVideo"
    media_types = ("video/mp4", "video/quicktime")
    hints = {"supports_streaming": True}
    album_group = "visual"
    takes_cover = True


class Animation(_Moving):
    name, method = Kind.ANIMATION, "sendAnimation"
    media_types = ("image/gif",)


class Audio(SingleFile):
    name, method = Kind.AUDIO, "sendAudio"
    media_types = ("audio/mpeg", "audio/mp4")
    album_group = "audio"


class Document(SingleFile):
    name, method = Kind.DOCUMENT, "sendDocument"
    # Otherwise Telegram may turn it into a sticker or a video.
    hints = {"disable_content_type_detection": True}
    album_group = "documents"


class Voice(SingleFile):
    name, method, icon = Kind.VOICE, "sendVoice", "🎤"
    replaces_files = False

    @classmethod
    def is_meant(cls, content: bytes, has_caption: bool) -> bool:
        return MediaFormat.of(content).is_opus

    @classmethod
    def shape_of(cls, content: bytes) -> Shape:
        return {"duration": math.ceil(MediaFormat.of(content).seconds)}

    @classmethod
    def check_file(cls, file: File) -> None:
        super().check_file(file)
        if not MediaFormat.of(_content(file)).is_voice:
            raise Refusal(
                _(
                    "A voice note must be Ogg with Opus, MP3 or M4A. Convert this file, or send it "
                    "as a document."
                )
            )


class _Uncaptioned(SingleFile):
    """A correction can change only its buttons."""

    length_limit = 0
    replaces_files = False

    def check_written(self, text: str) -> None:
        if text:
            words = _("Telegram shows no text with “%s”: move the text to a part of its own.")
            raise Refusal(words % self.name.label)

    def _edit(self, text: str) -> Call:
        return "editMessageReplyMarkup", {}

    def _caption(self, text: str) -> Json:
        return {}


class VideoNote(_Uncaptioned):
    name, method, icon = Kind.VIDEO_NOTE, "sendVideoNote", "🎥"

    @classmethod
    def is_meant(cls, content: bytes, has_caption: bool) -> bool:
        return not has_caption and MediaFormat.of(content).is_video_note

    @classmethod
    def shape_of(cls, content: bytes) -> Shape:
        found = MediaFormat.of(content)
        return {"length": found.width, "duration": math.floor(found.seconds) or 1}

    @classmethod
    def check_file(cls, file: File) -> None:
        super().check_file(file)
        if (found := MediaFormat.of(_content(file))).is_video_note:
            return
        if found.container != "MPEG-4" or not found.picture:
            raise Refusal(_("A video note must be a square MPEG-4 video of up to a minute."))
        words = _(
            "A video note must be square, at most 640 pixels wide and up to a minute long. This "
            "video is %(width)d×%(height)d, and lasts %(seconds)d s. Cut it, or send it as a video."
        )
        raise Refusal(
            words % {"width": found.width, "height": found.height, "seconds": found.seconds}
        )


class Sticker(_Uncaptioned):
    name, method, icon = Kind.STICKER, "sendSticker", "🏷️"

    @classmethod
    def is_shown(cls, file_name: str) -> bool:
        return file_name.lower().endswith(".webp")

    @classmethod
    def is_meant(cls, content: bytes, has_caption: bool) -> bool:
        """A WebP picture with a caption is a photo, but the animated ones are nothing else."""
        if side := file_formats.webp_side(content):
            return side == limits.STICKER_SIDE and not has_caption
        return file_formats.is_tgs(content) or MediaFormat.of(content).is_video_sticker

    @classmethod
    def check_file(cls, file: File) -> None:
        super().check_file(file)
        content = _content(file)
        if not (file_formats.webp_side(content) or cls.is_meant(content, has_caption=False)):
            raise Refusal(
                _(
                    "A sticker must be a WebP picture, a TGS animation of up to 64 KB, or a silent "
                    "WebM video in VP9 of up to 512 pixels and 3 seconds."
                )
            )


FILE_KINDS: dict[str, type[SingleFile]] = {
    kind.name: kind
    for kind in (Photo, Video, Animation, Audio, Document, Voice, VideoNote, Sticker)
}


def guess_kind(file_name: str) -> str:
    is_webp = file_name.lower().endswith(".webp")  # which Python's own list lacks
    media_type = "image/webp" if is_webp else mimetypes.guess_type(file_name)[0]
    fitting = (kind.name for kind in FILE_KINDS.values() if media_type in kind.media_types)
    return next(fitting, Kind.DOCUMENT)


def guess_from_content(file: File, file_name: str, has_caption: bool) -> str:
    """For a message's only file, since the kinds that take a look inside fit in no album."""
    content = _content(file) if 0 < file.size <= limits.FILE_BYTES else b""
    meant = (kind.name for kind in FILE_KINDS.values() if kind.is_meant(content, has_caption))
    return (content and next(meant, "")) or guess_kind(file_name)


def digest(file: File) -> str:
    return hashlib.file_digest(file.open(), "sha256").hexdigest()


def check_file(file: File, kind: str) -> None:
    FILE_KINDS[kind].check_file(file)


def details_of(kind: str, item: int, shape: Shape, params: Json) -> Json:
    """The parameters that go with one file of a request. A cover's upload is put into `params`."""
    details = FILE_KINDS[kind].hints | shape
    if isinstance(cover := shape.get("cover"), Upload):
        params[f"cover{item}"], details["cover"] = cover, f"attach://cover{item}"
    return details


def check_cover(cover: File, video: File) -> None:
    Photo.check_file(cover)
    if cover.size + video.size > limits.FILE_BYTES:
        raise Refusal(_("A video and its cover may have 50 MB together."))


def _content(file: File) -> bytes:
    content: bytes = file.open().read()
    file.seek(0)
    return content
