"""The places at which a text can be cut, and how well each would read."""

import re
import unicodedata
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from broadcasts.composing import liquid_syntax, markup
from broadcasts.composing.text_room import Room

_TOKENS = re.compile(
    rf"(?P<liquid>{liquid_syntax.PIECE})|(?P<tag><[^>]*>)|(?P<space>[ \t\n]*\n|[ \t]+)|&#?\w+;|."
)
_DEPTHS = {"opens": 1, "closes": -1}
_JOINER = "\u200d"
_FULL_STOPS, _WIDE_STOPS, _WIDE_COMMAS = ".!?…؟।", "。！？", "，、；："
_LONGEST_HEADING = 100
_EMPHASIS = re.compile(r"<(b|u)>.*?</\1>")


class Boundary(IntEnum):
    """The best comes first."""

    PARAGRAPH = auto()
    LINE = auto()
    FORMATTED_LINE = auto()
    SENTENCE = auto()
    WORD = auto()
    CHARACTER = auto()
    AFTER_HEADING = auto()
    IN_HEADING = auto()


class Gap(NamedTuple):
    """A cut drops the spaces from `start` to `end`."""

    start: int
    end: int
    length: int  # the most that a reader sees before it
    certain: int  # how many characters before it every reader sees
    boundary: Boundary = Boundary.PARAGRAPH
    open_tags: tuple[str, ...] = ()


def of(normal: str, room: Room) -> list[Gap]:
    """The first and the last are the text's ends. None is inside a field or a condition."""
    gaps, headings = [Gap(0, 0, 0, 0)], _headings(normal)
    length = certain = 0
    tags: tuple[str, ...] = ()
    last = ""  # the character before
    for kind, start, token in _tokens(normal):
        if kind == "tag":
            tags = tags[:-1] if token.startswith("</") else (*tags, token)
            continue
        is_space = kind == "space"
        is_whole = any(tag.startswith(("<tg-emoji", "<tg-time")) for tag in tags)
        if not is_whole and (is_space or _may_part(last, token[0])):
            spaces = token if is_space else ""
            boundary = _boundary(last, spaces, tags)
            if start in headings:
                boundary = Boundary.AFTER_HEADING if "\n" in spaces else Boundary.IN_HEADING
            gaps.append(Gap(start, start + len(spaces), length, certain, boundary, tags))
        length += room.of(token) if kind == "liquid" else len(token) if is_space else 1
        certain += not kind
        if not _is_closing(token[-1]):
            last = token[-1]
    return [*gaps, Gap(len(normal), len(normal), length, certain)]


def _tokens(normal: str) -> Iterator[tuple[str | None, int, str]]:
    """Each token's kind, start and text. A whole condition is one, and a character has no kind."""
    depth = start = 0
    for token in _TOKENS.finditer(normal):
        start = start if depth else token.start()
        if token["liquid"]:
            depth += _DEPTHS.get(liquid_syntax.role(token[0]), 0)
        if not depth:
            yield token.lastgroup, start, normal[start : token.end()]


def _is_closing(character: str) -> bool:
    return character in "\"'" or unicodedata.category(character) in ("Pe", "Pf")


def _may_part(last: str, following: str) -> bool:
    """Accents, skin tones, joined emoji and punctuation belong to the character before them."""
    is_attached = unicodedata.category(following) in ("Mn", "Mc", "Me", "Sk", "Cf", "Po")
    is_attached = (is_attached and following != "&") or _is_closing(following)
    return not (is_attached or last in ("", " ", "\t", "\n", _JOINER))


def _boundary(last: str, spaces: str, tags: tuple[str, ...]) -> Boundary:
    if "\n" in spaces:
        if tags:
            return Boundary.FORMATTED_LINE
        return Boundary.PARAGRAPH if spaces.count("\n") > 1 else Boundary.LINE
    if any(tag.startswith("<a ") for tag in tags):
        return Boundary.CHARACTER
    if last in _WIDE_STOPS or (spaces and last in _FULL_STOPS):
        return Boundary.SENTENCE
    return Boundary.WORD if spaces or last in _WIDE_COMMAS else Boundary.CHARACTER


def _headings(normal: str) -> set[int]:
    """The positions in each short line that introduces the next, up to its line break."""
    found: set[int] = set()
    is_above_body = False
    for line in reversed(list(re.finditer(r".*\S.*", normal))):
        words = markup.plain_text(line[0])
        is_short = 0 < len(words) <= _LONGEST_HEADING
        unmarked = markup.plain_text(_EMPHASIS.sub("", line[0]))
        is_marked = unmarked != words and not any(map(str.isalnum, unmarked))
        opens_paragraph = not normal[max(0, line.start() - 2) : line.start()].strip()
        is_title = opens_paragraph and is_above_body and words[-1:] not in _FULL_STOPS + _WIDE_STOPS
        is_last = line.end() == len(normal)
        if is_short and not is_last and (is_marked or is_title or words.endswith((":", "："))):
            found.update(range(line.start(), line.end() + 1))
            is_above_body = True
        else:
            is_above_body = not is_short
    return found
