"""Telegram's checks on a message's text, buttons and files."""

import hashlib
import io
import json
import secrets
from typing import Any

from PIL import Image

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.simulator import files, markup
from broadcasts.botapi.simulator.errors import ApiError
from broadcasts.botapi.simulator.world import Chat, SimulatedBot

_MEGABYTE = 1024 * 1024


def structured(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ApiError(400, "can't parse JSON object") from None


def words(params: Json, key: str) -> Json:
    html = str(params.get(key) or "")
    if len(html.encode()) > 32768:
        raise ApiError(400, "text is too long")
    is_html = str(params.get("parse_mode")).lower() == "html"
    parsed = markup.parse(html) if is_html else markup.Parsed(html)
    text = parsed.text.replace("\r", "").replace("\t", " ").strip(" \n")
    return {"html": html, "text": text, "entities": parsed.entities[:100]}


def check_length(message: Json, is_caption: bool) -> None:
    if is_caption and len(message["text"]) > 1024:
        raise ApiError(400, "message caption is too long")
    if len(message["text"]) > 4096:
        raise ApiError(400, "message is too long")
    if len(message["text"]) + sum(len(e.get("url", "")) for e in message["entities"]) > 9500:
        raise ApiError(400, "ENTITIES_TOO_LONG")
    if not is_caption and not message["text"].strip():
        raise ApiError(
            400, "text must be non-empty" if message["html"] else "message text is empty"
        )


def buttons(params: Json) -> list[list[Json]]:
    rows = (structured(params.get("reply_markup")) or {}).get("inline_keyboard", [])
    for button in (button for row in rows for button in row):
        url = button.get("url") or button.get("web_app", {}).get("url")
        if url and not markup.opens_in_telegram(url):
            raise ApiError(400, f"inline keyboard button URL '{url}' is invalid: Wrong HTTP URL")
        if "web_app" in button and not str(url).startswith("https://"):
            raise ApiError(400, "BUTTON_URL_INVALID")
        if button.get("style", "") not in ("", "primary", "success", "danger"):
            raise ApiError(
                400, "can't parse inline keyboard button: invalid button style specified"
            )
        if "copy_text" in button:
            if not 0 < len(button["copy_text"].get("text", "")) <= 256:
                raise ApiError(400, "BUTTON_COPY_TEXT_INVALID")
        elif not url and not 0 < len(button.get("callback_data", "").encode()) <= 64:
            raise ApiError(400, "BUTTON_DATA_INVALID")
    kept: list[list[Json]] = []
    for row in rows:
        room = min(12, 300 - sum(map(len, kept)))
        kept.append([button for button in row if button.get("text")][:room])
    return list(filter(None, kept))


def keyboard(params: Json, chat: Chat) -> list[list[Json]] | None:
    """The rows of a reply keyboard. They are empty if the message takes it away."""
    given = structured(params.get("reply_markup")) or {}
    if "keyboard" not in given:
        return [] if given.get("remove_keyboard") else None
    rows = [
        [{"text": key} if isinstance(key, str) else key for key in r] for r in given["keyboard"]
    ]
    if chat.type != "private" and any(key.get("request_contact") for row in rows for key in row):
        raise ApiError(400, "phone number can be requested in private chats only")
    return rows


def file(bot: SimulatedBot, kind: str, given: Any, params: Json) -> Json:
    """`given` is a `file_id`, or the name and bytes of an upload. An id keeps its first name."""
    if isinstance(given, str) and given.startswith("attach://"):
        given = params.get(given.removeprefix("attach://"), given)
    file_id = given if isinstance(given, str) else _upload(bot, kind, *given)
    if file_id not in bot.files:
        raise ApiError(400, "wrong file identifier/HTTP URL specified")
    stored_kind, name, data = bot.files[file_id]
    if stored_kind != kind:
        raise ApiError(400, f"can't use file of type {stored_kind.title()} as {kind.title()}")
    digest = hashlib.sha256(data).hexdigest()
    described: Json = {"kind": kind, "file_id": file_id, "file_name": name, "sha256": digest}
    described |= {name: structured(params[name]) for name in files.OPTIONS if name in params}
    if described.get("length", 0) > 640:
        raise ApiError(400, "wrong video note length")
    if kind == "video" and (cover := params.get("cover")):
        uploads = {name: value for name, value in params.items() if isinstance(value, tuple)}
        described["cover"] = file(bot, "photo", cover, uploads)
    return described


def _upload(bot: SimulatedBot, kind: str, name: str, data: bytes) -> str:
    if not data:
        raise ApiError(400, "file must be non-empty")
    if len(data) > (10 if kind == "photo" else 50) * _MEGABYTE:
        raise ApiError(413, "Request Entity Too Large")
    files.check_format(kind, data)
    if kind == "photo":
        try:
            short, long = sorted(Image.open(io.BytesIO(data)).size)
        except OSError:
            raise ApiError(400, "IMAGE_PROCESS_FAILED") from None
        if short + long > 10_000 or long > 20 * short:
            raise ApiError(400, "PHOTO_INVALID_DIMENSIONS")
    if bot.limit and len(data) > 100_000 and not bot.uploads_by_size[len(data)].take(1, rate=2):
        raise ApiError.throttled(60)
    bot.counts["uploads"] += 1
    file_id = secrets.token_urlsafe(24)
    bot.files[file_id] = (kind, name, data)
    return file_id
