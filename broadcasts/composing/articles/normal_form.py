"""Turns an article's HTML as people write it into one form, or says where it cannot."""

import re
from dataclasses import dataclass, field

from broadcasts.botapi import limits
from broadcasts.composing import html_tokens, liquid_syntax, markup
from broadcasts.composing.articles import foreign_html, tags
from broadcasts.composing.text_cache import cached_by_text
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_ROW_GROUPS = {"thead", "tbody", "tfoot"}
# Those whose end need not be written, and the tags that end each.
_ENDED_BY = {"li": {"li"}, "tr": {"tr"}, **dict.fromkeys(tags.CELLS, {"tr", *tags.CELLS})}
_ENDED_BY["p"] = {"li", "tr", *tags.CELLS}
# The spaces after it have gone, so it is escaped like any brace that ends a text.
_LAST_BRACE = re.compile(r"(?<!\{)\{(?=\n?<|\n\{[{%]|$)")
_COUNT = "[1-9][0-9]{0,2}"
_CELL = {"colspan": _COUNT, "rowspan": _COUNT, "align": "left|center|right"}
# The values that each attribute may have. One whose pattern is empty is only present or absent.
_ATTRIBUTES = {
    "ol": {"start": "[0-9]{1,9}", "type": "[1aAiI]"},
    "blockquote": {"expandable": ""},
    "details": {"open": ""},
    "table": {"bordered": "", "striped": ""},
    **dict.fromkeys(tags.CELLS, _CELL),
}


@cached_by_text()
def normalise(source: str) -> str:
    """The result is its own normal form, and valid whichever way its conditions turn out."""
    text = tags.with_tidy_breaks(_Normaliser(markup.readable(source)).run())
    return _LAST_BRACE.sub("&#123;", text)


@dataclass
class _Normaliser(markup.Normaliser):
    blocks: list[tuple[str, int]] = field(default_factory=list)  # each with its place in `open`

    @property
    def _parent(self) -> str:
        return self.blocks[-1][0] if self.blocks else tags.TOP

    def _require_room_for_text(self) -> None:
        if not tags.holds_text(self._parent):
            raise Refusal(_("text cannot stand directly in <%s>") % self._parent)

    def _text(self, text: str) -> None:
        if text.strip(" \n\t"):
            self._require_room_for_text()
        super()._text(text)

    def _liquid(self, written: str) -> None:
        if written.startswith("{{"):
            self._require_room_for_text()
        if not (found := foreign_html.FIELD.fullmatch(written)):
            super()._liquid(written)
        elif self.formats:
            raise Refusal(_("a formatted field cannot stand in a block or in formatting"))
        else:
            checked = liquid_syntax.tidy(html_tokens.decode(found[1]) + "}}")
            self._write(f"{checked[:-2]}| {foreign_html.FILTER} }}}}")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        address = html_tokens.decode(attributes.get("href", "").strip())
        if name == "cite" and not tags.may_hold(self._parent, name):
            self._open_format(name, "<i>", "</i>")
        elif name in tags.BLOCKS:
            self._open_block(name, attributes)
        elif name in tags.INLINE:
            self._open_format(name, f"<{name}>", f"</{name}>")
        elif name == "a" and limits.is_article_link(address):
            self._open_format(name, markup.link_tag(address), "</a>")
        elif name == "a" and not address and re.fullmatch(r"[\w-]+", attributes.get("name", "")):
            self._require_room_for_text()
            self._open_format(name, f'<a name="{attributes["name"]}"></a>', "")
        elif name not in _ROW_GROUPS:
            super()._start(name, attributes)

    def _open_format(self, name: str, opening: str, closing: str) -> None:
        self._write(opening)
        self._push(name, closing)

    def _open_block(self, name: str, attributes: dict[str, str]) -> None:
        while self.open and name in _ENDED_BY.get(self.open[-1].name, ()):
            self._end(self.open[-1].name)
        if not tags.may_hold(self._parent, name):
            words = _("<%(tag)s> cannot stand in <%(parent)s>")
            raise Refusal(words % {"tag": name, "parent": self._parent or "article"})
        if name in tags.FILES:
            self._write(tags.file_tag(name, self._source(attributes), "tg-spoiler" in attributes))
            return
        opening = name + "".join(_kept(name, attributes))
        self._write(f"<{opening}>")
        if name != "hr":
            self.blocks.append((opening if name == "blockquote" else name, len(self.open)))
            self._push(name, f"</{name}>")

    def _source(self, attributes: dict[str, str]) -> str:
        written = attributes.get("src", "").strip()
        source = html_tokens.decode(written)
        if liquid_syntax.has_liquid(written):
            raise Refusal(_("a file's address cannot hold a field"))
        is_name = source and not re.match(r"\w+://|data:", source, re.IGNORECASE)
        if not (limits.is_link(source) if tags.is_remote(source) else is_name):
            raise Refusal(_("give the name of one of the message's files, or a full web address"))
        # Telegram gives an upload its id only if the first message shows it.
        if self.conditions and not tags.is_remote(source):
            raise Refusal(_("an uploaded file cannot stand in a condition or a loop"))
        return source

    def _close_optional(self, closing: str) -> None:
        while self.open and self.open[-1].name in _ENDED_BY.keys() - {closing}:
            self._end(self.open[-1].name)

    def _end(self, name: str) -> None:
        if name in _ROW_GROUPS or name in tags.FILES:
            return
        if name in tags.BLOCKS:
            self._close_optional(name)
        super()._end(name)
        if self.blocks and self.blocks[-1][1] >= len(self.open):
            self.blocks.pop()
            self.breaks = 0  # a block stands apart by itself


def _kept(name: str, attributes: dict[str, str]) -> list[str]:
    return [
        f' {key}="{attributes[key]}"' if pattern else f" {key}"
        for key, pattern in _ATTRIBUTES.get(name, {}).items()
        if key in attributes and (not pattern or re.fullmatch(pattern, attributes[key]))
    ]
