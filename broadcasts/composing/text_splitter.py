"""Cuts a text that is too long for one message between its paragraphs."""

import re
from collections.abc import Sequence

from broadcasts.botapi import limits
from broadcasts.composing import liquid_syntax, markup, texts
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_PIECES = re.compile(rf"(?P<liquid>{liquid_syntax.PIECE})|(?P<tag><[^>]*>)|(?P<gap>\n+)")
_DEPTHS = {"opens": 1, "closes": -1}


def split(all_written: Sequence[str], first_limit: int) -> list[list[str]]:
    """A text and its translations, each in equally many pieces, so that all have every part."""
    normal = list(map(markup.normalise, all_written))
    count = max(len(_packed(text, first_limit, 1)) for text in normal)
    return [_packed(text, first_limit, count) for text in normal]


def _packed(text: str, first_limit: int, least: int) -> list[str]:
    """Cuts the text between paragraphs if that will do, and otherwise between lines."""
    for shortest_gap in (2, 1):
        pieces = _pack(text, _gaps(text, shortest_gap), first_limit, least)
        lengths = [_length(piece) for piece in pieces]
        if (
            len(pieces) >= least
            and lengths[0] <= first_limit
            and max(lengths) <= limits.TEXT_LENGTH
        ):
            return pieces
    raise Refusal(
        _("It cannot be split by itself. Each text needs more paragraphs, outside any formatting.")
    )


def _pack(text: str, gaps: list[tuple[int, int]], first_limit: int, least: int) -> list[str]:
    pieces: list[str] = []
    start = 0
    ends = [*(gap[0] for gap in gaps), len(text)]
    for number, (gap_start, gap_end) in enumerate(gaps):
        limit = limits.TEXT_LENGTH if pieces else first_limit
        needs_every_gap = len(pieces) + len(gaps) - number < least
        if needs_every_gap or _length(text[start : ends[number + 1]]) > limit:
            pieces.append(text[start:gap_start])
            start = gap_end
    return [*pieces, text[start:]]


def _gaps(text: str, shortest: int) -> list[tuple[int, int]]:
    """The line breaks that are inside no formatting and no condition."""
    found, depth = [], 0
    for piece in _PIECES.finditer(text):
        if piece["liquid"]:
            depth += _DEPTHS.get(liquid_syntax.role(piece[0]), 0)
        elif piece["tag"]:
            depth += -1 if piece[0].startswith("</") else 1
        elif not depth and len(piece[0]) >= shortest and piece.start() and piece.end() < len(text):
            found.append(piece.span())
    return found


def _length(normal: str) -> int:
    return len(markup.plain_text(texts.shortest(normal) or ""))
