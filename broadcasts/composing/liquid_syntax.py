"""The part of Liquid that messages may use: fields, a few filters and conditions, but no loops."""

import re

from django.utils.translation import gettext as _

from subscribers.errors import Refusal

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
}
_MOST_FILTERS = 6
_ROLES = {
    **dict.fromkeys(("if", "unless", "case"), "opens"),
    **dict.fromkeys(("elsif", "else", "when"), "branches"),
    **dict.fromkeys(("endif", "endunless", "endcase"), "closes"),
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
    if re.search(r"\.\.|[\[\"]", code) or code.count("|") > _MOST_FILTERS:
        raise Refusal(_("this field or condition is not understood"))
    for name in re.findall(r"\|\s*(\w*)", code):
        if name not in FILTERS:
            raise Refusal(_("there is no filter “%s”") % name)
    role(piece)
    return piece


def code_size(normal_html: str) -> int:
    return sum(len(_STRING.sub("''", piece)) for piece in re.findall(PIECE, normal_html))


def role(piece: str) -> str:
    if piece.startswith("{{"):
        return ""
    name = re.split(r"\W+", piece.strip("{%-} \n"))[0]
    if name not in _ROLES:
        raise Refusal(_("only the conditions if, unless and case can be used"))
    return _ROLES[name]
