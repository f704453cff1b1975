"""The part of Liquid that messages may use: fields, a few filters and conditions, but no loops."""

import re

from django.utils.translation import gettext as _

from subscribers.errors import Refusal

# None of these can make its input much longer, which bounds the cost of rendering.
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
    if re.search(r"</?[a-z][^<>]*>", piece) or re.search(r"[{}]", piece[2:-2]):
        raise Refusal(_("format the whole field, not a part of it"))
    if re.search(r"\.\.|[\[\"]", code) or code.count("|") > _MOST_FILTERS:
        raise Refusal(_("this field or condition is not understood"))
    for name in re.findall(r"\|\s*(\w*)", code):
        if name not in FILTERS:
            raise Refusal(_("there is no filter “%s”") % name)
    role(piece)
    return piece


def role(piece: str) -> str:
    if piece.startswith("{{"):
        return ""
    name = re.split(r"\W+", piece.strip("{%-} \n"))[0]
    if name not in _ROLES:
        raise Refusal(_("only the conditions if, unless and case can be used"))
    return _ROLES[name]
