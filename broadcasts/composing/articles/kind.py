"""The article as a kind of message. Its text names each of its files where that is to stand."""

from __future__ import annotations

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.botapi.uploads import Upload
from broadcasts.composing import link_limits, markup
from broadcasts.composing.articles import layout, tags
from broadcasts.composing.media import details_of
from broadcasts.composing.message_kinds import Files, MessageKind, Text
from broadcasts.composing.videos import Shape
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

if TYPE_CHECKING:
    from broadcasts.composing.message import Call, Keyboard, Message

# For each kind of file, its tag and the word by which Telegram's address names it.
_SHOWN_AS = {
    "photo": ("img", "photo"),
    "video": ("video", "video"),
    "animation": ("video", "video"),
    "audio": ("audio", "audio"),
    "document": ("tg-document", "document"),
}


class Article(MessageKind):
    length_limit = limits.ARTICLE_LENGTH
    most_formats = None
    can_be_split = False
    has_files_in_text = True

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self._items = {file["name"]: item for item, file in enumerate(message.media)}

    def check_contents(self, has_buttons: bool) -> None:
        files = self.message.media
        if self.message.poll:
            raise Refusal(_("An article cannot be a poll. Answer buttons can go under one."))
        if self.message.copy_of:
            raise Refusal(_("A copy of a post cannot be an article."))
        if len(files) > limits.ARTICLE_FILES:
            raise Refusal(layout.too_many_files())
        for name, count in Counter(file["name"] for file in files).items():
            if count > 1:
                raise Refusal(_("Two of the article's files are named “%s”: rename one.") % name)
        for file in files:
            if file["kind"] not in _SHOWN_AS:
                raise Refusal(_("An article cannot show “%s” as that kind of file.") % file["name"])

    def check_shortest(self, text: str) -> None:
        self.check_size(self.with_files(text, None))

    def check_written(self, text: str) -> None:
        self._require_content(self.with_files(text, None))

    def check_complete(self) -> None:
        for variant in self.message.variants.values():
            self._require_files(variant["text"])

    def check_replaces(self, old: Message, is_out: bool) -> None:
        self.check_complete()

    def check_size(self, text: str) -> None:
        if (length := len(markup.plain_text(text))) > self.length_limit:
            words = _("It has %(length)d characters, and Telegram allows %(limit)d here.")
            raise Refusal(words % {"length": length, "limit": self.length_limit})
        layout.of(text)

    def check_filled(self, text: str) -> None:
        self._require_files(text)
        self._require_content(text)

    def _require_content(self, text: str) -> None:
        if not (markup.plain_text(text).strip() or tags.FILE.search(text)):
            raise Refusal(_("The message is empty."))

    def check_link_room(self, text: str, uncounted: Iterable[str] = ()) -> None:
        """Telegram names no limit for an article's addresses."""

    def opens(self, address: str) -> bool:
        return link_limits.is_link(address) or limits.is_article_link(address)

    def with_files(self, text: str, data: Json | None) -> str:
        """Files that the text does not place stand above it, as they do in any message."""
        placed = set(_sources(text))
        above = [
            tags.file_tag(_SHOWN_AS[file["kind"]][0], file["name"])
            for file in self.message.media
            if file["name"] not in placed
        ]
        if not (placed or above) and (picture := Text(self.message).picture_in(data)):
            above = [tags.file_tag("img", picture)]
        return "\n".join([*above, text])

    def edit_call(
        self,
        text: str,
        buttons: Keyboard,
        message_id: int,
        files: Files = (),
        shapes: Sequence[Shape] = (),
    ) -> Call:
        params = self._params(text, files, shapes) | self._keyboard(buttons)
        return "editMessageText", params | {"message_id": message_id}

    def without_data_pictures(self, text: str, variant: str) -> str:
        own = {*_sources(self.message.variants[variant]["text"]), *self._items}
        rest = tags.FILE.sub(lambda f: f[0] if html.unescape(f["source"]) in own else "", text)
        return rest or text

    def file_holders(self, sent: list[Json], text: str) -> list[Json]:
        """Telegram describes the files in the order of the text, with those that it has fetched."""
        sources, blocks = list(_sources(text)), list(_file_blocks(sent))
        found = dict(zip(sources, blocks, strict=True)) if len(sources) == len(blocks) else {}
        return [found.get(file["name"], {}) for file in self.message.media]

    def _send(self, text: str, files: Files, shapes: Sequence[Shape], variant: str) -> Call:
        return "sendRichMessage", self._params(text, files, shapes)

    def _params(self, text: str, files: Files, shapes: Sequence[Shape]) -> Json:
        article: Json = {"html": tags.FILE.sub(self._addressed, layout.of(text))}
        params: Json = {"rich_message": article}
        for item, file in enumerate(files):
            kind, name = self.message.media[item]["kind"], f"file{item}"
            if isinstance(file, Upload):
                params[name], file = file, f"attach://{name}"
            shape = shapes[item] if shapes else {}
            described = {"type": kind, "media": file, **details_of(kind, item, shape, params)}
            article.setdefault("media", []).append({"id": name, "media": described})
        if _is_right_to_left(text):
            article["is_rtl"] = True
        return params

    def _addressed(self, file: re.Match[str]) -> str:
        name, source = file["name"], html.unescape(file["source"])
        is_spoiler = bool(file["spoiler"])
        if not tags.is_remote(source):
            item = self._items[source]
            is_spoiler |= "spoiler" in self.message.media[item]
            name, word = _SHOWN_AS[self.message.media[item]["kind"]]
            source = f"tg://{word}?id=file{item}"
        tag = tags.file_tag(name, source, is_spoiler)
        return f"{tag[:-1]}/>" if name == "img" else tag

    def _require_files(self, text: str) -> None:
        for source in _sources(text):
            if not (tags.is_remote(source) or source in self._items):
                words = _("The article shows “%s”, but has no such file: add it, or take it out.")
                raise Refusal(words % source[:100])


def _sources(text: str) -> Iterator[str]:
    return (html.unescape(file["source"]) for file in tags.FILE.finditer(text))


def _file_blocks(value: object) -> Iterator[Json]:
    if isinstance(value, list):
        for each in value:
            yield from _file_blocks(each)
    elif isinstance(value, dict):
        if value.get("type") in (*_SHOWN_AS, "voice_note"):
            yield value
        yield from _file_blocks(
            [value[k] for k in ("rich_message", "blocks", "items") if k in value]
        )


def _is_right_to_left(text: str) -> bool:
    """By most of its first letters, since a name or a brand may open it."""
    directions = Counter(map(unicodedata.bidirectional, markup.plain_text(text)[:300]))
    return directions["R"] + directions["AL"] > directions["L"]
