"""Reads from a file's content whether it can be a voice note, a video note or a sticker."""

import io
import json
import math
import zlib
from typing import NamedTuple

from PIL import Image
from pymediainfo import MediaInfo

from broadcasts.botapi import limits


class MediaFormat(NamedTuple):
    """Formats have MediaInfo's names. What a file lacks is empty."""

    container: str
    sound: str
    picture: str
    width: int
    height: int
    seconds: float

    @classmethod
    def of(cls, content: bytes) -> "MediaFormat":
        found = MediaInfo.parse(io.BytesIO(content))
        whole, video = found.general_tracks[0], next(iter(found.video_tracks), None)
        return cls(
            whole.format or "",
            (found.audio_tracks[0].format or "?") if found.audio_tracks else "",
            (video.format or "?") if video else "",
            int(video and video.width or 0),
            int(video and video.height or 0),
            float(whole.duration or 0) / 1000,
        )

    @property
    def is_opus(self) -> bool:
        return (self.container, self.sound, self.picture) == ("Ogg", "Opus", "")

    @property
    def is_voice(self) -> bool:
        is_mp3_or_m4a = self.container in ("MPEG Audio", "MPEG-4") and bool(self.sound)
        return self.is_opus or (is_mp3_or_m4a and not self.picture)

    @property
    def is_video_note(self) -> bool:
        is_square = 0 < self.width == self.height <= limits.VIDEO_NOTE_SIDE
        # A minute's recording ends a frame or two late.
        is_short = math.floor(self.seconds) <= limits.VIDEO_NOTE_SECONDS
        return self.container == "MPEG-4" and is_square and is_short

    @property
    def is_video_sticker(self) -> bool:
        is_small = max(self.width, self.height) <= limits.STICKER_SIDE
        is_brief = self.seconds <= limits.STICKER_SECONDS
        is_silent_vp9 = (self.container, self.picture, self.sound) == ("WebM", "VP9", "")
        return is_silent_vp9 and is_small and is_brief


def webp_side(content: bytes) -> int:
    """The longer side of a WebP picture, and 0 for any other file."""
    try:
        return max(Image.open(io.BytesIO(content), formats=["WEBP"]).size)
    except (OSError, Image.DecompressionBombError):
        return 0


def is_tgs(content: bytes) -> bool:
    """An animated sticker is a Lottie animation in gzip."""
    if len(content) > limits.TGS_BYTES:
        return False
    try:
        animation = json.loads(zlib.decompressobj(wbits=31).decompress(content, 4 * 2**20))
    except (zlib.error, ValueError, RecursionError):
        return False
    return isinstance(animation, dict) and "layers" in animation
