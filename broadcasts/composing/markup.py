"""Turns HTML as people write it into the few tags that Telegram takes, or says where it cannot."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from broadcasts.botapi import limits
from broadcasts.composing import html_tokens, liquid_syntax
from broadcasts.composing.html_output import Output
from broadcasts.composing.text_cache import cached_by_text
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

MOST_BYTES = 4 * limits.RAW_TEXT_BYTES
MOST_NESTED_FORMATS = 100

_ALIASES = {"strong": "b", "em": "i", "ins": "u", "strike": "s", "del": "s"}
_STYLES = {"b", "i", "u", "s", "tg-spoiler", "code", "pre", "blockquote"}
_LISTS = {"ul", "ol"}
_HEADINGS = {f"h{level}" for level in range(1, 7)}
# How many line breaks stand between each block and its neighbours.
_BLOCKS = {"p": 2, "div": 1, "ul": 1, "ol": 1, "li": 1, **dict.fromkeys(_HEADINGS, 2)}
_TIME_FORMAT = re.compile("r|[tTdDw]*")
_TAG = re.compile("<[^>]*>")
_OPENING_BRACE = re.compile(r"\{(?=[{%]|$)")


@cached_by_text()
def normalise(source: str) -> str:
    """The result is its own normal form, and valid whichever way its conditions turn out."""
    return Normaliser(readable(source)).run()


def readable(source: str) -> str:
    """The source with one kind of line break. Refuses what no message can hold."""
    check_size(source)
    if bad := re.search("[\0\ud800-\udfff]", source):
        raise _refusal(source, bad.start(), _("this is not a valid character"))
    return re.sub(r"\r\n?", "\n", source)


def check_size(source: str) -> None:
    if len(source.encode(errors="replace")) > MOST_BYTES:
        raise Refusal(too_long())


def too_long() -> str:
    return _("The message is far longer than Telegram allows.")


def plain_text(normal_html: str) -> str:
    """What the reader sees, which is what Telegram counts."""
    # Past the last ">" no tag can end, and the search would start again from every "<".
    tagged, bracket, rest = normal_html.rpartition(">")
    return html.unescape(_TAG.sub("", tagged + bracket) + rest).strip(" \n\t")


def addresses(normal_html: str) -> Iterator[str]:
    for quoted in re.findall(r'<a href="([^"{]*)">', normal_html):
        yield html.unescape(quoted)


def escape(text: str) -> str:
    """Text that neither Telegram nor Liquid will read as markup."""
    return _OPENING_BRACE.sub("&#123;", html.escape(text, quote=False))


def link_tag(address: str) -> str:
    return f'<a href="{escape_attribute(address)}">'


def personal_link_tag(address: str) -> str:
    """The opening tag for an address that may hold fields."""
    parts = re.split(f"({liquid_syntax.PIECE})", address)
    texts, fields = parts[::2], [liquid_syntax.tidy(part) for part in parts[1::2]]
    if any(map(liquid_syntax.role, fields)):
        raise Refusal(_("put the condition around the link, not in its address"))
    is_all_field = fields and not texts[0]
    # A field may be a part of the address, or its whole host. Each recipient's is checked.
    could_be_link = any(limits.is_link(value.join(texts)) for value in ("x", "x.x"))
    if not (is_all_field or could_be_link):
        raise Refusal(_("the link needs a full address, such as https://example.org"))
    parts[::2], parts[1::2] = map(escape_attribute, texts), fields
    return f'<a href="{"".join(parts)}">'


def escape_attribute(text: str) -> str:
    return escape(text).replace('"', "&quot;")


def _refusal(source: str, at: int, problem: str) -> Refusal:
    place = {
        "line": source.count("\n", 0, at) + 1,
        "near": source[at : at + 30].split("\n")[0].encode(errors="replace").decode().strip("\0"),
        "problem": problem,
    }
    return Refusal(_("Line %(line)d, at “%(near)s”: %(problem)s.") % place)


def _is_at_most(digits: str, most: int) -> bool:
    digits = digits.lstrip("0")
    return len(digits) <= len(str(most)) and int(digits or 0) <= most


@dataclass
class _Open:
    name: str
    closing: str
    at: int
    items: int = 0


@dataclass
class Normaliser:
    source: str
    out: Output = field(default_factory=Output)
    breaks: int = 0
    at: int = 0
    open: list[_Open] = field(default_factory=list)
    # Parts of `open`, kept beside it so that no step has to search it.
    lists: list[_Open] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)
    conditions: list[list[str]] = field(default_factory=list)  # the formats open at each

    def run(self) -> str:
        position = 0
        try:
            for token in html_tokens.tokens(self.source):
                self._text(self.source[position : token.start()])
                self.at, position = token.span()
                self._token(token)
            self._text(self.source[position:])
            self._close_optional("")
            if self.open:
                self.at = self.open[-1].at
                raise Refusal(_("this tag is never closed"))
        except Refusal as problem:
            raise _refusal(self.source, self.at, str(problem)) from None
        return str(self.out)

    def _token(self, token: re.Match[str]) -> None:
        if token["liquid"]:
            self._liquid(token[0])
        elif token["broken"]:
            raise Refusal(_("this field or condition is not closed"))
        elif token["cut"]:
            raise Refusal(_("this tag is not complete"))
        elif token["address"]:
            self._text(token[0])
        elif (token["opens"] or token["closes"] or "").lower() == "br":
            self._write("\n")
        elif token["start"]:
            self._start(token["opens"].lower(), html_tokens.attributes(token["attributes"]))
        elif token["end"]:
            self._end((token["closes"] or "").lower())

    def _text(self, text: str) -> None:
        # The line break that follows a block or <br> in the source only lays the source out.
        if self.breaks:
            text = text.lstrip(" \n\t")
        elif self.source[self.at : self.at + 3].lower() == "<br" and self.out.ends_with_break():
            text = text.removeprefix("\n")
        if text:
            self._write(escape(html_tokens.decode(text)))

    def _write(self, piece: str) -> None:
        if self.breaks:
            self.out.end_with_breaks(self.breaks)
        self.breaks = 0
        self.out.add(piece)
        # The indents of nested lists can make it far longer than its source.
        if self.out.length > MOST_BYTES:
            raise Refusal(_("by here the message is far longer than Telegram allows"))

    def _liquid(self, written: str) -> None:
        piece = liquid_syntax.tidy(html_tokens.decode(written))
        role = liquid_syntax.role(piece)
        if role == "opens":
            self.conditions.append(list(self.formats))
        elif role and self.conditions:
            if self.conditions[-1] != self.formats:
                raise Refusal(_("formatting must begin and end within one branch or loop"))
            if role == "closes":
                self.conditions.pop()
        self._write(piece)

    def _push(self, name: str, closing: str) -> None:
        self.open.append(_Open(name, closing, self.at))
        if name in _LISTS:
            self.lists.append(self.open[-1])
        if closing:
            self.formats.append(closing)
        if len(self.formats) > MOST_NESTED_FORMATS:
            raise Refusal(_("formatting is nested more than %d deep") % MOST_NESTED_FORMATS)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name = _ALIASES.get(name, name)
        if name in _BLOCKS:
            self._start_block(name)
            return
        is_spoiler = name == "span" and attributes.get("class") == "tg-spoiler"
        output = "tg-spoiler" if is_spoiler else name
        self._write(self._opening_tag(output, attributes))
        self._push(name, f"</{output}>")

    def _start_block(self, name: str) -> None:
        if self.open and self.open[-1].name == name and name in ("p", "li"):
            self.open.pop()
        in_item = bool(self.open) and self.open[-1].name == "li"
        if not (in_item and name in ("p", "div")):
            self.breaks = max(self.breaks, _BLOCKS[name])
        if name == "li":
            lists = self.lists or [_Open("ul", "", 0)]
            lists[-1].items += 1
            self.breaks = min(self.breaks, 1) if lists[-1].items > 1 else self.breaks
            marker = f"{lists[-1].items}." if lists[-1].name == "ol" else "•"
            self._write(f"{'   ' * (len(lists) - 1)}{marker} ")
        if name in _HEADINGS:
            self._write("<b>")
        self._push(name, "</b>" if name in _HEADINGS else "")

    def _opening_tag(self, name: str, attributes: dict[str, str]) -> str:
        language = attributes.get("class", "")
        if name == "code" and re.fullmatch(r"language-[\w+#.-]+", language):
            return f'<code class="{language}">'
        if name == "blockquote" and "expandable" in attributes:
            return "<blockquote expandable>"
        if name in _STYLES:
            return f"<{name}>"
        if name == "a":
            address = html_tokens.decode(attributes.get("href", "").strip())
            return personal_link_tag(address) if "href" in attributes else "<a>"
        emoji = attributes.get("emoji-id", "")
        is_emoji = re.fullmatch("[1-9][0-9]*", emoji) and _is_at_most(emoji, limits.LAST_EMOJI_ID)
        if name == "tg-emoji" and is_emoji:
            return f'<tg-emoji emoji-id="{emoji}">'
        unix, time_format = attributes.get("unix", ""), attributes.get("format", "")
        if (
            name == "tg-time"
            and re.fullmatch("[0-9]+", unix)
            and _TIME_FORMAT.fullmatch(time_format)
        ):
            if not _is_at_most(unix, limits.LAST_TIME):
                raise Refusal(_("give the time in seconds, and before 19 January 2038"))
            return f'<tg-time unix="{unix}" format="{time_format}">'
        if name in ("tg-emoji", "tg-time"):
            raise Refusal(_("this tag's attributes are missing or wrong"))
        raise Refusal(_("Telegram has no tag <%s>; to show it as text, write &lt; for <") % name)

    def _close_optional(self, closing: str) -> None:
        while self.open and self.open[-1].name in {"p", "li"} - {closing}:
            self.open.pop()

    def _end(self, name: str) -> None:
        name = _ALIASES.get(name, name)
        if name in _BLOCKS:
            self._close_optional(name)
        if not self.open:
            raise Refusal(_("this closes a tag that is not open"))
        tag = self.open.pop()
        if name not in ("", tag.name):
            raise Refusal(_("<%s> must be closed first") % tag.name)
        if tag.name in _LISTS:
            self.lists.pop()
        if tag.closing:
            self.out.add(self.formats.pop())
        self.breaks = max(self.breaks, _BLOCKS.get(tag.name, 0))
