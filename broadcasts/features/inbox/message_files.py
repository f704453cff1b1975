"""The file that a message, or a block of a rich one, holds."""

from typing import NamedTuple

from broadcasts.botapi.json_types import Json
from broadcasts.features.inbox.json_values import as_number, as_object, as_text

# An animation comes with a document too.
_KINDS = ("photo", "voice", "animation", "video", "video_note", "audio", "document")
_ENDINGS = {"photo": "jpg", "voice": "ogg", "audio": "mp3", "document": "bin"}


class File(NamedTuple):
    kind: str
    id: str
    unique_id: str
    name: str
    size: int


def held_by(fields: Json) -> File | None:
    fields = {"voice": fields.get("voice_note")} | fields  # a block's name for it
    if not (kind := next(filter(fields.get, _KINDS), None)):
        return None
    # A photo comes as a list of sizes, with the largest last.
    described = as_object(fields[kind][-1] if isinstance(fields[kind], list) else fields[kind])
    name = safe_name(as_text(described.get("file_name"))) or f"{kind}.{_ENDINGS.get(kind, 'mp4')}"
    ids = as_text(described.get("file_id")), as_text(described.get("file_unique_id"))
    return File(kind, *ids, name, as_number(described.get("file_size")) or 0)


def safe_name(given: str) -> str:
    """A file's name without folders, or the invisible signs that can disguise its ending."""
    name = given.replace("\\", "/").rpartition("/")[2]
    return "".join(filter(str.isprintable, name)).strip()[-255:]
