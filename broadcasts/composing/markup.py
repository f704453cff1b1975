"""Turns HTML as people write it into the few tags that Telegram takes, or says where it cannot."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.entities import html5

from django.utils.translation import gettext as _

from broadcasts.botapi import limits
from broadcasts.composing import liquid_syntax
from subscribers.errors import Refusal

_ALIASES = {"strong": "b", "em": "i", "ins": "u", "strike": "s", "del": "s"}
_STYLES = {"b", "i", "u", "s", "tg-spoiler", "code", "pre", "blockquote"}
_HEADINGS = {f"h{level}" for level in range(1, 7)}
# How many line breaks stand between each block and its neighbours.
_BLOCKS = {"p": 2, "div": 1, "ul": 1, "ol": 1, "li": 1, **dict.fromkeys(_HEADINGS, 2)}
_TIME_FORMAT = re.compile("r|[tTdDw]*")

_LIQUID = r"\{\{[^{}]*\}\}|\{%[^{}]*%\}"
_TOKEN = re.compile(
    rf"""(?P<liquid>{_LIQUID})
    | (?P<broken>\{{[{{%])
    | (?P<comment><!--.*?-->)
    | (?P<address><(?:[a-z]+://|www\.|mailto:|[\w.+-]+@)[^\s<>{{}}]*>)
    | (?P<end></(?P<closes>[a-z][\w-]*)?\s*>)
    | (?P<start><(?P<opens>[a-z][\w-]*)(?P<attributes>(?:\s(?:"[^"]*"|'[^']*'|[^<>"'])*)?)/?>)
    | (?P<cut></[a-z][\w-]*\s*$|<a\s+href|<!--)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_ATTRIBUTE = re.compile(
    rf"""([\w-]+)(?:\s*=\s*(?:"((?:{_LIQUID}|[^"])*)"|'((?:{_LIQUID}|[^'])*)'|(\S+)))?"""
)
_REFERENCE = re.compile(r"&(?:#[xX][0-9a-fA-F]{1,6}|#[0-9]{1,7}|[A-Za-z][A-Za-z0-9]{1,31});")
_SURROGATE_PAIR = re.compile(r"&#(5[56]\d{3}|x[dD][89abAB]\w\w);&#(5[67]\d{3}|x[dD][c-fC-F]\w\w);")
_TAG = re.compile("<[^>]*>")


def normalise(source: str) -> str:
    """The result is its own normal form, and valid whichever way its conditions turn out."""
    if len(source.encode(errors="replace")) > 4 * limits.RAW_TEXT_BYTES:
        raise Refusal(_("The message is far longer than Telegram allows."))
    if bad := re.search("[\0\ud800-\udfff]", source):
        raise _refusal(source, bad.start(), _("this is not a valid character"))
    return _Normaliser(re.sub(r"\r\n?", "\n", source)).run()


def plain_text(normal_html: str) -> str:
    """What the reader sees, which is what Telegram counts."""
    return html.unescape(_TAG.sub("", normal_html)).strip(" \n\t")


def addresses(normal_html: str) -> Iterator[str]:
    for quoted in re.findall(r'<a href="([^"{]*)">', normal_html):
        yield html.unescape(quoted)


def escape(text: str) -> str:
    """Text that neither Telegram nor Liquid will read as markup."""
    return re.sub(r"\{(?=[{%]|$)", "&#123;", html.escape(text, quote=False))


def link_tag(address: str) -> str:
    return f'<a href="{_escape_attribute(address)}">'


def _escape_attribute(text: str) -> str:
    return escape(text).replace('"', "&quot;")


def _refusal(source: str, at: int, problem: str) -> Refusal:
    place = {
        "line": source.count("\n", 0, at) + 1,
        "near": source[at : at + 30].split("\n")[0].encode(errors="replace").decode().strip("\0"),
        "problem": problem,
    }
    return Refusal(_("Line %(line)d, at “%(near)s”: %(problem)s.") % place)


def _decode(text: str) -> str:
    def join_halves(match: re.Match[str]) -> str:
        halves = "".join(chr(int(half.replace("x", "0x"), 0)) for half in match.groups())
        return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def decode(match: re.Match[str]) -> str:
        # Only with its semicolon, so that an address keeps its "&copy=3".
        name = match[0][1:]
        decoded = html.unescape(match[0]) if name[0] == "#" else html5.get(name)
        return match[0] if decoded in (None, "", "\ufffd", "\r") else decoded

    return _REFERENCE.sub(decode, _SURROGATE_PAIR.sub(join_halves, text))


@dataclass
class _Open:
    name: str
    closing: str
    at: int
    items: int = 0


@dataclass
class _Normaliser:
    source: str
    out: str = ""
    breaks: int = 0
    at: int = 0
    open: list[_Open] = field(default_factory=list)
    conditions: list[list[_Open]] = field(default_factory=list)

    def run(self) -> str:
        position = 0
        try:
            for token in _TOKEN.finditer(self.source):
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
        return self.out.strip(" \n\t")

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
            found = _ATTRIBUTE.findall(token["attributes"])
            self._start(token["opens"].lower(), {key.lower(): "".join(v) for key, *v in found})
        elif token["end"]:
            self._end((token["closes"] or "").lower())

    def _text(self, text: str) -> None:
        if self.breaks or self.out.endswith("\n") and self.source[self.at :][:3].lower() == "<br":
            # The line break that follows a block or <br> in the source only lays the source out.
            text = text.lstrip(" \n\t") if self.breaks else text.removeprefix("\n")
        if text:
            self._write(escape(_decode(text)))

    def _write(self, piece: str) -> None:
        if self.breaks and plain_text(self.out):
            self.out = self.out.rstrip(" \t")
            shown = _TAG.sub("", self.out)
            self.out += "\n" * (self.breaks - (len(shown) - len(shown.rstrip("\n"))))
        self.breaks = 0
        self.out += piece

    def _liquid(self, written: str) -> None:
        piece = liquid_syntax.tidy(_decode(written))
        role = liquid_syntax.role(piece)
        if role == "opens":
            self.conditions.append(list(self.open))
        elif role and self.conditions:
            if self._formats(self.conditions[-1]) != self._formats(self.open):
                raise Refusal(_("formatting must begin and end within one branch of a condition"))
            if role == "closes":
                self.conditions.pop()
        self._write(piece)

    @staticmethod
    def _formats(tags: list[_Open]) -> list[str]:
        return [tag.closing for tag in tags if tag.closing]

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name = _ALIASES.get(name, name)
        if name in _BLOCKS:
            self._start_block(name)
            return
        is_spoiler = name == "span" and attributes.get("class") == "tg-spoiler"
        output = "tg-spoiler" if is_spoiler else name
        self._write(self._opening_tag(output, attributes))
        self.open.append(_Open(name, f"</{output}>", self.at))

    def _start_block(self, name: str) -> None:
        if self.open and self.open[-1].name == name and name in ("p", "li"):
            self.open.pop()
        in_item = bool(self.open) and self.open[-1].name == "li"
        if not (in_item and name in ("p", "div")):
            self.breaks = max(self.breaks, _BLOCKS[name])
        if name == "li":
            lists = [tag for tag in self.open if tag.name in ("ul", "ol")] or [_Open("ul", "", 0)]
            lists[-1].items += 1
            self.breaks = min(self.breaks, 1) if lists[-1].items > 1 else self.breaks
            marker = f"{lists[-1].items}." if lists[-1].name == "ol" else "•"
            self._write(f"{'   ' * (len(lists) - 1)}{marker} ")
        if name in _HEADINGS:
            self._write("<b>")
        self.open.append(_Open(name, "</b>" if name in _HEADINGS else "", self.at))

    def _opening_tag(self, name: str, attributes: dict[str, str]) -> str:
        language = attributes.get("class", "")
        if name == "code" and re.fullmatch(r"language-[\w+#.-]+", language):
            return f'<code class="{language}">'
        if name == "blockquote" and "expandable" in attributes:
            return "<blockquote expandable>"
        if name in _STYLES:
            return f"<{name}>"
        if name == "a":
            return self._link(attributes["href"].strip()) if "href" in attributes else "<a>"
        if name == "tg-emoji" and re.fullmatch("[1-9][0-9]{0,18}", attributes.get("emoji-id", "")):
            return f'<tg-emoji emoji-id="{attributes["emoji-id"]}">'
        unix, time_format = attributes.get("unix", ""), attributes.get("format", "")
        if (
            name == "tg-time"
            and re.fullmatch("[0-9]+", unix)
            and _TIME_FORMAT.fullmatch(time_format)
        ):
            return f'<tg-time unix="{unix}" format="{time_format}">'
        if name in ("tg-emoji", "tg-time"):
            raise Refusal(_("this tag's attributes are missing or wrong"))
        raise Refusal(_("Telegram has no tag <%s>; to show it as text, write &lt; for <") % name)

    def _link(self, written: str) -> str:
        parts = re.split(f"({_LIQUID})", _decode(written))
        texts, fields = parts[::2], [liquid_syntax.tidy(part) for part in parts[1::2]]
        if any(map(liquid_syntax.role, fields)):
            raise Refusal(_("put the condition around the link, not in its address"))
        is_all_field = fields and not texts[0]
        if not (is_all_field or limits.is_link("x".join(texts))):
            raise Refusal(_("the link needs a full address, such as https://example.org"))
        parts[::2], parts[1::2] = map(_escape_attribute, texts), fields
        return f'<a href="{"".join(parts)}">'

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
        self.out += tag.closing
        self.breaks = max(self.breaks, _BLOCKS.get(tag.name, 0))
