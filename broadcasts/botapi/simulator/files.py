"""Telegram's rules for each kind of file. What it would send as a document is refused here."""

import re

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.simulator.errors import ApiError

KINDS = ("photo", "video", "animation", "audio", "document", "voice", "video_note", "sticker")
UNCAPTIONED = ("video_note", "sticker")
UNREPLACEABLE = ("voice", *UNCAPTIONED)
ABOVE = "show_caption_above_media"

_BEGINNINGS = {
    "voice": rb"OggS.{24}OpusHead|ID3|\xff[\xe0-\xff]|.{4}ftyp",
    "video_note": rb".{4}ftyp",
    "sticker": rb"RIFF.{4}WEBP|\x1f\x8b|\x1a\x45\xdf\xa3",
}
OPTIONS = (
    "width",
    "height",
    "length",
    "duration",
    "supports_streaming",
    "disable_content_type_detection",
    "has_spoiler",
    ABOVE,
)


def check_format(kind: str, data: bytes) -> None:
    if not re.match(_BEGINNINGS.get(kind, b""), data, re.DOTALL):
        raise ApiError(400, "DOCUMENT_INVALID")


def as_field(file: Json) -> Json | list[Json]:
    """The file as a message holds it. A photo is a list of sizes."""
    described = {"file_id": file["file_id"], "file_unique_id": file["sha256"][:16]}
    if "cover" in file:
        described["cover"] = as_field(file["cover"])
    return [described] if file["kind"] == "photo" else described


def check_album(items: list[Json], params: Json) -> None:
    """Nobody has confirmed that 50 MB holds for a whole request, so this assumes the worst."""
    if sum(len(each[1]) for each in params.values() if isinstance(each, tuple)) > 50 * 2**20:
        raise ApiError(413, "Request Entity Too Large")
    kinds = {item["type"] for item in items}
    if kinds & {"animation", *UNREPLACEABLE} or (len(kinds) > 1 and kinds != {"photo", "video"}):
        raise ApiError(400, "document can't be mixed with other media types")
    if len({bool(item.get(ABOVE)) for item in items}) > 1:
        raise ApiError(400, f"parameter {ABOVE} must be the same for all messages")
