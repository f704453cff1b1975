"""An article's blocks, and what each may hold.

An article is written like any message, in lines, with these blocks among them. So fields,
conditions and links work as they do elsewhere, and only `layout` knows of paragraphs.
"""

import html
import re
from collections.abc import Mapping

from broadcasts.composing import markup

HEADINGS = {f"h{level}" for level in range(1, 7)}
FILES = {"img", "video", "audio", "tg-document"}
GALLERIES = {"figure", "tg-collage", "tg-slideshow"}
CELLS = {"th", "td"}
INLINE = {"mark", "sub", "sup"}  # beside those of any message
TOP = ""  # stands for the article itself
FOLDED_QUOTE = "blockquote expandable"

_FREE = HEADINGS | FILES | GALLERIES
_FREE |= {"hr", "pre", "footer", "aside", "blockquote", "ul", "ol", "table", "details"}
_WITHOUT_TEXT = {
    **dict.fromkeys(("ul", "ol"), {"li"}),
    **dict.fromkeys(GALLERIES, FILES | {"figcaption"}),
    "table": {"caption", "tr"},
    "tr": CELLS,
}
_CHILDREN = {
    **_WITHOUT_TEXT,
    **dict.fromkeys((TOP, "li"), _FREE),
    **dict.fromkeys(("aside", "figcaption", FOLDED_QUOTE), {"cite"}),
    "blockquote": _FREE | {"cite"},
    "details": _FREE | {"summary"},
}
BLOCKS = {name for names in _CHILDREN.values() for name in names}

FILE = re.compile(
    r'<(?P<name>img|video|audio|tg-document) src="(?P<source>[^"<>]*)"'
    r"(?P<spoiler> tg-spoiler)?>(?:</(?P=name)>)?"
)
_BLOCK = re.compile(rf"{FILE.pattern}|</?(?:{'|'.join(sorted(BLOCKS))})(?: [^<>]*)?>")
_REMOTE = re.compile("https?://", re.IGNORECASE)


def may_hold(parent: str, name: str) -> bool:
    return name in _CHILDREN.get(parent, ())


def holds_text(name: str) -> bool:
    return name not in _WITHOUT_TEXT


def is_remote(source: str) -> bool:
    """Telegram fetches such a file. Any other source is the name of one of the message's own."""
    return bool(_REMOTE.match(source))


def file_tag(name: str, source: str, is_spoiler: bool = False) -> str:
    opening = f'<{name} src="{markup.escape_attribute(source)}"{" tg-spoiler" * is_spoiler}>'
    return opening if name == "img" else f"{opening}</{name}>"


def with_renamed_files(text: str, names: Mapping[str, str]) -> str:
    def renamed(file: re.Match[str]) -> str:
        source = html.unescape(file["source"])
        return file_tag(file["name"], names.get(source, source), bool(file["spoiler"]))

    return FILE.sub(renamed, text)


def with_tidy_breaks(text: str) -> str:
    """One line break parts a block from its neighbours, and none stands just inside it."""
    pieces: list[str] = []
    position, last = 0, ""

    def add(piece: str, follows_opening: bool) -> None:
        pieces.extend([piece] if follows_opening or not pieces else ["\n", piece])

    for tag in [*_BLOCK.finditer(text), None]:
        between = text[position : tag.start() if tag else None]
        is_inside = bool(last) and not (last.startswith(("</", "<hr")) or FILE.match(last))
        if between := between if last == "<pre>" else between.strip(" \n\t"):
            add(between, is_inside)
        if tag:
            add(tag[0], tag[0].startswith("</") or (is_inside and not between))
            position, last = tag.end(), tag[0]
    return "".join(pieces)
