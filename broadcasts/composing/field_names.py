"""Finds and renames an attribute's field in a text as staff wrote it."""

import re

from broadcasts.composing import liquid_syntax, markup, personalisation
from subscribers.errors import Refusal

_QUOTED = r"""(?:["“”„]|&quot;).*?(?:["“”„]|&quot;)|'[^']*'"""
_TAG_OR_FILTER = r"(?:^\{%-?|\|)(?:\s|&nbsp;)*\w+"


def renamed(written: str, old: str, new: str) -> str:
    # `data.x` is a program's data, and a word before a colon is an argument's name.
    end = r"(?![.\[])" if old == "data" else ""
    field = rf"(?<![\w.&])(?<!\w-){re.escape(old)}(?!\w|-\w|\s*:){end}"
    words = re.compile(f"{_QUOTED}|{_TAG_OR_FILTER}|({field})", re.DOTALL)

    def in_piece(piece: re.Match[str]) -> str:
        return words.sub(lambda word: new if word[1] else word[0], piece[0])

    return re.sub(liquid_syntax.PIECE, in_piece, written)


def is_in(written: str, name: str) -> bool:
    fields = _fields(written)
    return renamed(written, name, "") != written if fields is None else name in fields


def can_rename(written: str, old: str, new: str) -> bool:
    """Not to a word of Liquid's own, nor to the name of a loop's item."""
    if (before := _fields(written)) is None:
        return True
    is_taken = renamed(written, new, "") != written
    return not is_taken and _fields(renamed(written, old, new)) == before - {old} | {new}


def _fields(written: str) -> set[str] | None:
    """None for a text with a fault."""
    try:
        return personalisation.variables(markup.normalise(written))
    except Refusal:
        return None
