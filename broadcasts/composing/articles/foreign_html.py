"""The filter that brings other people's HTML, such as a feed's item, into an article.

It keeps what an article can show, and never refuses. No field or uploaded file comes through it.
"""

import re
from html.parser import HTMLParser
from urllib.parse import quote

import nh3

from broadcasts.botapi import limits
from broadcasts.composing import lookups, markup
from broadcasts.composing.articles import tags
from broadcasts.composing.text_cache import cached_by_text

FILTER = "formatted"
FIELD = re.compile(rf"(\{{\{{[^{{}}]*)\|\s*{FILTER}\s*\}}\}}")

_FORMATS = {name: name for name in ("b", "i", "u", "s", "code", *tags.INLINE)}
_FORMATS |= {"strong": "b", "em": "i", "del": "s", "strike": "s", "cite": "i", "figcaption": "i"}
_BLOCKS = {*tags.HEADINGS, *tags.CELLS, "ul", "ol", "li", "table", "caption", "tr"}
_BLOCKS |= {"blockquote", "pre", "details", "summary"}
_PARAGRAPHS = {"p", "div", "figure", "figcaption", "dt", "dd"}
TAGS = {*_FORMATS, *_BLOCKS, *_PARAGRAPHS, "a", "br", "hr", "img"}
ATTRIBUTES = {"a": {"href"}, "img": {"src"}, "ol": {"start"}}
_MOST_LEVELS = limits.ARTICLE_LEVELS - 4  # which leaves room for a table's rows and cells


class Formatted(str):
    """Markup that is safe in an article, and is not to be escaped."""


def formatted(value: object) -> Formatted:
    return Formatted(f"\n\n{_converted(lookups.printed(value))}\n\n")


@cached_by_text()
def _converted(source: str) -> str:
    converter = _Converter()
    converter.feed(nh3.clean(source, tags=TAGS, attributes=ATTRIBUTES))
    converter.close()
    return tags.with_tidy_breaks(re.sub(r"\0[\0 ]*", "\n\n", "".join(converter.pieces)))


class _Converter(HTMLParser):
    """Reads what nh3 has written, in which every tag is closed. A NUL marks a paragraph's edge."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._open: list[tuple[str, str, int]] = [("", tags.TOP, 0)]  # closing, block and level

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        _closing, parent, level = self._open[-1]
        given = dict(attrs)
        address = quote(given.get("href") or given.get("src") or "", "%/:?#[]@!$&'()*+,;=")
        is_web = tags.is_remote(address) and limits.is_link(address)
        has_room = level < _MOST_LEVELS or not tags.holds_text(parent)
        fits = has_room and tags.may_hold(parent, tag)
        if tag == "br":
            self.pieces.append("\n")
        elif tag == "hr":
            self.pieces.append("<hr>" if fits else "\0")
        elif tag == "img":
            is_photo = is_web and not re.search(r"\.svg([?#]|$)", address, re.IGNORECASE)
            self.pieces.append(tags.file_tag(tag, address) if fits and is_photo else "")
        elif tag in _BLOCKS and fits:
            start = re.fullmatch("[0-9]{1,9}", given.get("start") or "")
            self._begin(f'<ol start="{start[0]}">' if start else f"<{tag}>", f"</{tag}>", tag)
        else:
            edge = "\0" if tag in _PARAGRAPHS or tag in _BLOCKS else ""
            name = "a" if is_web else _FORMATS.get(tag)
            if name and has_room and tags.holds_text(parent):
                opening = markup.link_tag(address) if is_web else f"<{name}>"
                self._begin(edge + opening, f"</{name}>{edge}", parent)
            else:
                self.pieces.append(edge)
                self._open.append((edge, parent, level))

    def _begin(self, opening: str, closing: str, block: str) -> None:
        self.pieces.append(opening)
        self._open.append((closing, block, self._open[-1][2] + 1))

    def handle_endtag(self, tag: str) -> None:
        self.pieces.append(self._open.pop()[0])

    def handle_data(self, data: str) -> None:
        block = self._open[-1][1]
        text = markup.escape(data if block == "pre" else re.sub(r"[ \t\r\n]+", " ", data))
        if tags.holds_text(block):
            self.pieces.append(text)
        elif text.strip() and tags.may_hold(block, "li"):
            self.pieces.append(f"<li>{text}</li>")
