"""Parses HTML as Telegram does. It shares no code with the checks that it is used to test."""

import re
from dataclasses import dataclass, field

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.simulator.errors import ApiError

_ENTITY_TYPES = {
    **dict.fromkeys(("b", "strong"), "bold"),
    **dict.fromkeys(("i", "em"), "italic"),
    **dict.fromkeys(("u", "ins"), "underline"),
    **dict.fromkeys(("s", "strike", "del"), "strikethrough"),
    **dict.fromkeys(("span", "tg-spoiler"), "spoiler"),
    **{name: name for name in ("code", "pre", "blockquote")},
    "a": "text_link",
    "tg-emoji": "custom_emoji",
    "tg-time": "date_time",
}
_NAMED = {b"lt": "<", b"gt": ">", b"amp": "&", b"quot": '"'}
_REFERENCE = re.compile(rb"&(?:#x([0-9a-fA-F]*)|#([0-9]*)|([A-Za-z]*))(;?)")
_SPACES = re.compile(rb"\s*")
_TAG_NAME = re.compile(rb"[^\s>]*")
_ATTRIBUTE_NAME = re.compile(rb"[^\s=>/\"']*")
_BARE_VALUE = re.compile(rb"[A-Za-z0-9.-]*")
_APP_ADDRESS = re.compile(r"tg:(//)?[\w-]+([/?#].*)?", re.IGNORECASE | re.ASCII)
_HOST_CHARACTER = r"(?:[a-z0-9_.!$,~*'();&+=-]|[^\0-\x7f]|%[0-9a-f]{2})"
_WEB_ADDRESS = re.compile(
    rf"""(https?://)?
    (([^/?\#]*@)?\[[0-9a-f:.]+\]
     | (({_HOST_CHARACTER}|:)*@)? (?=[^/:?\#]*\.){_HOST_CHARACTER}+)
    (:(?P<port>[0-9]{{1,5}}))?
    ([/?\#].*)?""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass
class Parsed:
    text: str = ""
    entities: list[Json] = field(default_factory=list)


def parse(html: str) -> Parsed:
    return _Parser(html.encode()).run()


def opens_in_telegram(url: str) -> bool:
    if url.lower().startswith("tg:"):
        return _APP_ADDRESS.fullmatch(url) is not None
    address = _WEB_ADDRESS.fullmatch(url)
    return address is not None and 0 < int(address["port"] or 80) < 2**16


def _fail(problem: str) -> ApiError:
    return ApiError(400, f"can't parse entities: {problem}")


def _decode(raw: bytes) -> str:
    def replace(match: re.Match[bytes]) -> bytes:
        if match[3] is not None:
            return _NAMED[match[3]].encode() if match[3] in _NAMED else match[0]
        is_short = len(match[0]) - len(match[4]) < 10
        code = int(match[1] or b"0", 16) or int(match[2] or b"0") if is_short else 0
        if 0xD800 <= code <= 0xDFFF:
            raise _fail(
                "Text contains invalid Unicode characters after decoding HTML entities, "
                "check for unmatched surrogate code units"
            )
        return chr(code).encode() if 0 < code < 0x10FFFF else match[0]

    return _REFERENCE.sub(replace, raw).decode()


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


class _Parser:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.at = 0
        self.parsed = Parsed()
        self.open: list[tuple[str, dict[str, str], int]] = []

    def run(self) -> Parsed:
        while (start := self.source.find(b"<", self.at)) >= 0:
            self.parsed.text += _decode(self.source[self.at : start])
            self.at = start + 1
            (self._end_tag if self._skip(b"/") else self._start_tag)(start)
        self.parsed.text += _decode(self.source[self.at :])
        if self.open:
            raise _fail(f'Can\'t find end tag corresponding to start tag "{self.open[-1][0]}"')
        return self.parsed

    def _take(self, pattern: re.Pattern[bytes]) -> str:
        match = pattern.match(self.source, self.at)
        assert match
        self.at = match.end()
        return match[0].decode()

    def _skip(self, expected: bytes) -> bool:
        if not self.source.startswith(expected, self.at):
            return False
        self.at += len(expected)
        return True

    def _start_tag(self, start: int) -> None:
        unclosed = _fail(f"Unclosed start tag at byte offset {start}")
        name = self._take(_TAG_NAME).lower()
        if self.at == len(self.source):
            raise unclosed
        if name not in _ENTITY_TYPES:
            raise _fail(f'Unsupported start tag "{name}" at byte offset {start}')
        attributes = {}
        while self._take(_SPACES) is not None and not self._skip(b">"):
            if self.at == len(self.source):
                raise unclosed
            if not (attribute := self._take(_ATTRIBUTE_NAME)):
                raise _fail(f'Empty attribute name in the tag "{name}" at byte offset {start}')
            self._take(_SPACES)
            attributes[attribute] = self._value(unclosed) if self._skip(b"=") else ""
        if name == "span" and attributes.get("class") != "tg-spoiler":
            raise _fail(f'Tag "span" must have class "tg-spoiler" at byte offset {start}')
        self.open.append((name, attributes, len(self.parsed.text)))

    def _value(self, unclosed: ApiError) -> str:
        self._take(_SPACES)
        start, quote = self.at, self.source[self.at : self.at + 1]
        if quote in (b'"', b"'"):
            if (end := self.source.find(quote, start + 1)) < 0:
                raise unclosed
            self.at = end + 1
            return _decode(self.source[start + 1 : end])
        value = self._take(_BARE_VALUE)
        if not re.match(rb"[\s>]", self.source[self.at : self.at + 1]):
            raise _fail(f"Unexpected end of name token at byte offset {start}")
        return value

    def _end_tag(self, start: int) -> None:
        if not self.open:
            raise _fail(f"Unexpected end tag at byte offset {start}")
        closing = self._take(_TAG_NAME).lower()
        self._take(_SPACES)
        if not self._skip(b">"):
            raise _fail(f"Unclosed end tag at byte offset {start}")
        name, attributes, begin = self.open.pop()
        if closing not in ("", name):
            raise _fail(
                f"Unmatched end tag at byte offset {start}, "
                f'expected "</{name}>", found "</{closing}>"'
            )
        if inner := self.parsed.text[begin:]:
            self._add_entity(name, attributes, _units(self.parsed.text[:begin]), inner)

    def _add_entity(self, name: str, attributes: dict[str, str], offset: int, inner: str) -> None:
        entity = {"type": _ENTITY_TYPES[name], "offset": offset, "length": _units(inner)}
        emoji = attributes.get("emoji-id", "")
        if name == "tg-emoji" and not (re.fullmatch(r"[1-9]\d*", emoji) and int(emoji) < 2**63):
            raise _fail("Invalid custom emoji identifier specified")
        if name == "tg-time" and not re.fullmatch("r|[tTdDw]*", attributes.get("format", "")):
            raise _fail("Invalid date format used")
        if name == "tg-time":
            # It is read into 32 bits with a sign, so a larger number wraps round.
            digits = attributes.get("unix", "")
            entity["unix_time"] = seconds = int(digits) % 2**32 if digits.isdecimal() else 0
            if not 0 < seconds < 2**31:
                return
        if name == "a":
            entity["url"] = url = attributes.get("href") or inner
            if not opens_in_telegram(url):
                return
        self.parsed.entities.append(entity)
