"""The part of Liquid that messages may use: fields, a few filters, conditions and loops."""

import re
from collections.abc import Callable
from itertools import pairwise

from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

PIECE = r"\{\{[^{}]*\}\}|\{%[^{}]*%\}"
# Parsing is what costs, so these count characters of code, and not those between quotes.
MOST_PIECE_CODE = 1000
MOST_CODE = 25_000

# None of these can make its input many times longer, so one step of rendering stays small.
FILTERS = {
    "default",
    "upcase",
    "downcase",
    "capitalize",
    "strip",
    "truncate",
    "truncatewords",
    "append",
    "prepend",
    "remove",
    "slice",
    "size",
    "split",
    "first",
    "last",
    "url_encode",
    "plus",
    "minus",
    "times",
    "divided_by",
    "round",
    "floor",
    "ceil",
    "abs",
    "date",
    "number",
    "money",
}
_MOST_FILTERS = 6
_ROLES = {
    **dict.fromkeys(("if", "unless", "case", "for"), "opens"),
    **dict.fromkeys(("elsif", "else", "when"), "branches"),
    **dict.fromkeys(("endif", "endunless", "endcase", "endfor"), "closes"),
}
_STRING = re.compile(r"\"[^\"]*\"|'[^']*'")
_AS_TYPED = str.maketrans({"\xa0": " ", "“": '"', "”": '"', "„": '"'})


def tidy(piece: str) -> str:
    """Check one {{ field }} or {% tag %}, and undo what editors do to its spaces and quotes."""
    piece = piece.translate(_AS_TYPED)
    code = _STRING.sub("''", piece)
    if len(code) > MOST_PIECE_CODE:
        raise Refusal(_("this field or condition is longer than %d characters") % MOST_PIECE_CODE)
    if re.search(r"</?[a-z][^<>]*>", piece) or re.search(r"[{}]", piece[2:-2]):
        raise Refusal(_("format the whole field, not a part of it"))
    if re.search(r'\.\.|"', code) or code.count("|") > _MOST_FILTERS:
        raise Refusal(_("this field or condition is not understood"))
    for name in re.findall(r"\|\s*(\w*)", code):
        if name not in FILTERS:
            raise Refusal(_("there is no filter “%s”") % name)
    role(piece)  # refuses any other tag
    return piece


def has_liquid(text: str) -> bool:
    return "{{" in text or "{%" in text


def outside_strings(piece: str, change: Callable[[str], str]) -> str:
    parts = re.split(f"({_STRING.pattern})", piece)
    parts[::2] = map(change, parts[::2])
    return "".join(parts)


def without_loop_lines(normal_html: str) -> str:
    """If a loop's two tags stand on lines of their own, those lines are not part of the message."""
    open_loops: list[int | None] = []
    breaks = []
    for piece in re.finditer(PIECE, normal_html):
        start, end = piece.span()
        before, after = normal_html[max(0, start - 1) : start], normal_html[end : end + 1]
        is_alone = before in ("", "\n") and after in ("", "\n")
        if tag_name(piece[0]) == "for":
            open_loops.append(end if is_alone else None)
        elif tag_name(piece[0]) == "endfor" and open_loops:
            first = open_loops.pop()
            breaks += [first, end] if first and is_alone else []
    edges = [-1, *sorted(breaks), len(normal_html)]
    return "".join(normal_html[start + 1 : end] for start, end in pairwise(edges))


def tag_name(piece: str) -> str:
    return re.split(r"\W+", piece.strip("{%-} \n"))[0] if piece.startswith("{%") else ""


def code_size(normal_html: str) -> int:
    return sum(len(_STRING.sub("''", piece)) for piece in re.findall(PIECE, normal_html))


def role(piece: str) -> str:
    if piece.startswith("{{"):
        return ""
    if (name := tag_name(piece)) not in _ROLES:
        raise Refusal(_("only if, unless, case and for can be used"))
    return _ROLES[name]
