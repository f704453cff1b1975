"""Reads a rich message as Telegram does. It shares no code with the checks that it tests."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.simulator import content, markup
from broadcasts.botapi.simulator.errors import ApiError
from broadcasts.botapi.simulator.world import SimulatedBot

_INLINE = {"b", "strong", "i", "em", "u", "ins", "s", "strike", "del", "code", "a", "span"}
_INLINE |= {"tg-spoiler", "tg-emoji", "tg-time", "mark", "sub", "sup", "br"}
_FILES = {"img": "photo", "video": "video", "audio": "audio", "tg-document": "document"}
_OF_TEXT = {"p": "paragraph", "pre": "pre", "footer": "footer", "aside": "pullquote"}
_OF_TEXT |= {f"h{size}": "heading" for size in range(1, 7)}
_GALLERIES = {"figure", "tg-collage", "tg-slideshow"}
_BLOCKS = {*_FILES, *_OF_TEXT, *_GALLERIES, "hr", "ul", "ol", "blockquote", "details", "table"}
# What each tag may hold. One that is not listed holds only inline formatting.
_CHILDREN = {
    **dict.fromkeys(("", "li"), _BLOCKS | _INLINE),
    **dict.fromkeys(("ul", "ol"), {"li"}),
    **dict.fromkeys(_GALLERIES, {*_FILES, "figcaption"}),
    **dict.fromkeys(("aside", "figcaption"), _INLINE | {"cite"}),
    "blockquote": _BLOCKS | _INLINE | {"cite"},
    "details": _BLOCKS | _INLINE | {"summary"},
    "table": {"caption", "tr"},
    "tr": {"th", "td"},
}
_ENTITIES = "lt|gt|amp|quot|apos|nbsp|hellip|mdash|ndash|lsquo|rsquo|ldquo|rdquo"


@dataclass
class _Element:
    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: "list[_Element | str]" = field(default_factory=list)

    def named(self, *names: str) -> "list[_Element]":
        return [each for each in self.children if isinstance(each, _Element) and each.name in names]

    @property
    def text(self) -> str:
        inner = (each if isinstance(each, str) else each.text for each in self.children)
        return "\n" if self.name == "br" else "".join(inner)


def _fail(problem: str) -> ApiError:
    return ApiError(400, f"can't parse rich message: {problem}")


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [_Element("")]
        self.all: list[_Element] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in _CHILDREN.get(self.open[-1].name, _INLINE):
            raise _fail(f'unexpected tag "{tag}"')
        if len(self.open) > 16 and tag != "br":
            raise _fail("too many levels")
        element = _Element(tag, {name: value or "" for name, value in attrs})
        self.open[-1].children.append(element)
        self.all.append(element)
        if tag not in ("br", "hr", "img"):
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        if tag not in ("br", "hr", "img") and (len(self.open) < 2 or self.open.pop().name != tag):
            raise _fail(f'unmatched end tag "{tag}"')

    def handle_data(self, data: str) -> None:
        if data.strip() and "b" not in _CHILDREN.get(self.open[-1].name, _INLINE):
            raise _fail(f'unexpected text in "{self.open[-1].name}"')
        is_kept = any(each.name == "pre" for each in self.open)
        self.open[-1].children.append(data if is_kept else re.sub("[ \n\t]+", " ", data))


class _Reader:
    """Makes the blocks with which Telegram describes a message."""

    def __init__(self, media: dict[str, Json]) -> None:
        self._media = media
        self.files: list[Json] = []
        self.lines: list[str] = []

    def blocks(self, parent: _Element) -> list[Json]:
        found: list[Json] = []
        loose = _Element("p")
        for child in [*parent.children, _Element("")]:
            if isinstance(child, str) or child.name in _INLINE:
                loose.children.append(child)
                continue
            found += [self._block(loose)] if loose.text.strip() else []
            loose = _Element("p")
            found += [self._block(child)] if child.name in _BLOCKS else []
        return found

    def _words(self, *elements: _Element) -> str:
        words = "".join(each.text for each in elements).strip(" ")
        self.lines += [words] if words else []
        return words

    def _block(self, element: _Element) -> Json:
        name = element.name
        if name in _FILES:
            return self._file(_FILES[name], element.attributes.get("src", ""))
        if name in _OF_TEXT:
            size = {"size": int(name[1])} if _OF_TEXT[name] == "heading" else {}
            return {"type": _OF_TEXT[name], "text": self._words(element), **size}
        if name in ("ul", "ol"):
            items = enumerate(element.named("li"), int(element.attributes.get("start", 1)))
            labelled = ((f"{n}." if name == "ol" else "•", item) for n, item in items)
            listed = [{"label": label, "blocks": self.blocks(item)} for label, item in labelled]
            return {"type": "list", "items": listed}
        if name == "table":
            caption = self._words(*element.named("caption"))
            rows = list(map(self._row, element.named("tr")))
            return {"type": "table", "caption": caption, "cells": rows}
        if name == "details":
            summary = self._words(*element.named("summary"))
            return {"type": "details", "summary": summary, "blocks": self.blocks(element)}
        if name == "blockquote":
            inner = self.blocks(element)
            return {"type": name, "blocks": inner, "credit": self._words(*element.named("cite"))}
        return {"type": "divider"} if name == "hr" else self._gallery(element)

    def _row(self, row: _Element) -> list[Json]:
        cells = row.named("th", "td")
        if sum(int(cell.attributes.get("colspan", 1)) for cell in cells) > 20:
            raise _fail("too many columns")
        place = {"align": "left", "valign": "top"}
        return [{"text": self._words(c), "is_header": c.name == "th", **place} for c in cells]

    def _gallery(self, element: _Element) -> Json:
        inner = self.blocks(element)
        caption = {"caption": {"text": self._words(*element.named("figcaption"))}}
        if element.name != "figure":
            return {"type": element.name.removeprefix("tg-"), "blocks": inner, **caption}
        if len(inner) != 1:
            raise _fail("a figure needs one file")
        return inner[0] | caption

    def _file(self, kind: str, address: str) -> Json:
        if re.match("https?://", address, re.IGNORECASE) and markup.opens_in_telegram(address):
            file: Json = {"kind": kind, "file_id": "fetched", "file_name": address, "sha256": "0"}
        else:
            file = self._media.get(address.removeprefix(f"tg://{kind}?id="), {})
            if kind != {"animation": "video"}.get(file.get("kind", ""), file.get("kind")):
                raise _fail(f'there is no {kind} "{address}"')
        self.files.append(file)
        described = {"file_id": file["file_id"], "file_unique_id": file["sha256"][:16]}
        described |= {name: file.get(name, 1) for name in ("width", "height", "duration")}
        return {"type": file["kind"], file["kind"]: [described] if kind == "photo" else described}


def made(bot: SimulatedBot, params: Json) -> Json:
    """The message, with its blocks as `article`, and its files, links and formats."""
    given = content.structured(params.get("rich_message")) or {}
    if given.keys() & {"html", "markdown", "blocks"} != {"html"}:
        raise _fail("the simulator takes html, and nothing beside it")
    parser = _Parser()
    parser.feed(re.sub(rf"&(?!#|(?:{_ENTITIES});)", "&amp;", given["html"]))
    parser.close()
    if len(parser.open) > 1:
        raise _fail(f'tag "{parser.open[-1].name}" is not closed')
    reader = _Reader({each["id"]: _stored(bot, each, params) for each in given.get("media", [])})
    blocks = reader.blocks(parser.open[0])
    if not blocks:
        raise ApiError(400, "rich message must be non-empty")
    if sum(map(len, reader.lines)) > 32768:
        raise ApiError(400, "rich message is too long")
    if sum(each.name in {*_BLOCKS, "li", "tr"} for each in parser.all) > 500:
        raise _fail("too many blocks")
    if len(reader.files) > 50:
        raise _fail("too many files")
    links = [each.attributes["href"] for each in parser.all if "href" in each.attributes]
    formats = [[each.name, each.text] for each in parser.all if each.name in _INLINE]
    words = {"html": given["html"], "text": "\n".join(reader.lines), "entities": []}
    article = {"blocks": blocks, "is_rtl": bool(given.get("is_rtl"))}
    return words | {"article": article, "files": reader.files, "links": links, "formats": formats}


def _stored(bot: SimulatedBot, entry: Json, params: Json) -> Json:
    if not re.fullmatch("[A-Za-z0-9_-]{1,64}", entry["id"]):
        raise _fail("invalid media identifier")
    item = entry["media"]
    given = params.get(item["media"].removeprefix("attach://"), item["media"])
    return content.file(bot, item["type"], given, params | item)
