"""Splits a text into tags, fields and the rest, in time proportional to its length."""

import html
import re
from collections.abc import Iterator
from html.entities import html5

from broadcasts.composing.liquid_syntax import PIECE

# Each pattern can match in one way only, and gives up at the next "<" or brace. A start tag reads
# past a "<" in quotes, but with two kinds of quote at most three attempts cover any character.
_TOKEN = re.compile(
    rf"""(?P<liquid>{PIECE})
    | (?P<broken>\{{[{{%])
    | (?P<comment><!--.*?-->)
    | (?P<address><(?:[a-z]+://|www\.|mailto:|[\w.+-]+@)[^\s<>{{}}]*>)
    | (?P<end></(?P<closes>[a-z][\w-]*)?\s*>)
    | (?P<start><(?P<opens>[a-z][\w-]*)(?P<attributes>(?:\s(?:"[^"]*"|'[^']*'|[^<>"'])*)?)/?>)
    | (?P<cut></[a-z][\w-]*\s*$|<a\s+href|<!--)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_NAME = re.compile(r"([\w-]+)(\s*=\s*(?=\S))?")
_BARE_VALUE = re.compile(r"\S*")
_PIECE_OR_QUOTE = re.compile(rf"{PIECE}|[\"']")
_REFERENCE = re.compile(r"&(?:#[xX][0-9a-fA-F]{1,6}|#[0-9]{1,7}|[A-Za-z][A-Za-z0-9]{1,31});")
_SURROGATE_PAIR = re.compile(
    r"&#(5[56]\d{3}|x[dD][89abAB][0-9a-fA-F]{2});&#(5[67]\d{3}|x[dD][c-fC-F][0-9a-fA-F]{2});"
)


def tokens(source: str) -> Iterator[re.Match[str]]:
    """What lies between them is text."""
    return _TOKEN.finditer(source)


def attributes(written: str) -> dict[str, str]:
    found, position = {}, 0
    while name := _NAME.search(written, position):
        value, position = "", name.end()
        if name[2]:
            value, position = _value(written, position)
        found[name[1].lower()] = value
    return found


def decode(text: str) -> str:
    if "&" not in text:
        return text
    return _REFERENCE.sub(_character, _SURROGATE_PAIR.sub(_joined_halves, text))


def _value(written: str, start: int) -> tuple[str, int]:
    """The attribute's value, and the position after it."""
    if written[start] in "\"'" and (end := _closing_quote(written, start)):
        return written[start + 1 : end], end + 1
    bare = _BARE_VALUE.match(written, start)
    assert bare
    return bare[0], bare.end()


def _closing_quote(written: str, start: int) -> int | None:
    """A quote inside a field belongs to the field, unless no other is left to end the value."""
    quote, in_last_field = written[start], None
    for match in _PIECE_OR_QUOTE.finditer(written, start + 1):
        if match[0] == quote:
            return match.start()
        if quote in match[0]:
            in_last_field = match.start() + match[0].index(quote)
    return in_last_field


def _joined_halves(match: re.Match[str]) -> str:
    halves = "".join(chr(int(half.replace("x", "0x"), 0)) for half in match.groups())
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(match: re.Match[str]) -> str:
    # Only with its semicolon, so that an address keeps its "&copy=3".
    name = match[0][1:]
    decoded = html.unescape(match[0]) if name[0] == "#" else html5.get(name)
    return match[0] if decoded in (None, "", "\ufffd", "\r") else decoded
