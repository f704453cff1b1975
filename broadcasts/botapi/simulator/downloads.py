"""The files that people send, and how a bot fetches them."""

import base64
import hashlib
import secrets
from pathlib import Path

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.simulator.errors import ApiError
from broadcasts.botapi.simulator.world import SimulatedBot

_MOST_BYTES = 20 * 1024 * 1024


def take(bot: SimulatedBot, given: Json) -> Json:
    """`given` has a `kind`, a `name`, and the `content` in base64 or a `size` to fill."""
    data = base64.b64decode(given.get("content", "")) or bytes(given.get("size", 1))
    kind, name = given.get("kind", "document"), given.get("name", "file")
    file_id = secrets.token_urlsafe(24)
    bot.files[file_id] = (kind, name, data)
    digest = hashlib.sha256(data).hexdigest()
    return {"kind": kind, "file_id": file_id, "file_name": name, "sha256": digest}


def described(bot: SimulatedBot, file: Json) -> Json:
    """The file as a message holds it."""
    kind, name, data = bot.files[file["file_id"]]
    shown = {"file_id": file["file_id"], "file_unique_id": file["sha256"][:16]}
    shown["file_size"] = len(data)
    if kind == "photo":
        return {kind: [shown | {"width": 320, "height": 200}]}
    return {kind: shown | ({"duration": 1} if kind == "voice" else {"file_name": name})}


def get_file(bot: SimulatedBot, params: Json) -> Json:
    file_id = params.get("file_id", "")
    if file_id not in bot.files:
        raise ApiError(400, "invalid file_id")
    kind, _name, data = bot.files[file_id]
    if len(data) > _MOST_BYTES and not bot.is_local:
        raise ApiError(400, "file is too big")
    path = f"{Path(kind).name}s/{file_id}"
    if bot.directory:
        stored = Path(bot.directory, bot.token, path)
        stored.parent.mkdir(parents=True, exist_ok=True)
        stored.write_bytes(data)
        path = str(stored.absolute()) if bot.is_local else path
    return {"file_id": file_id, "file_size": len(data), "file_path": path}
