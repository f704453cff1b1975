"""Cuts a text that is too long for one message, at the gaps that read best."""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from broadcasts.botapi import limits
from broadcasts.composing import markup, text_gaps
from broadcasts.composing.text_gaps import Boundary, Gap
from broadcasts.composing.text_room import Room
from subscribers import languages
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

Cuts = list[Gap]  # with the text's two ends


def split(texts: Mapping[str, str], first_limit: int, room: Room) -> dict[str, list[str]]:
    """Cuts each language's normal text into equally many pieces, so that all have every part."""
    gaps = {language: text_gaps.of(text, room) for language, text in texts.items()}
    alike: dict[int, dict[str, list[Gap]]] = defaultdict(dict)  # by their number of paragraphs
    for language, own in gaps.items():
        paragraphs = [own[0], *_usable(own, Boundary.PARAGRAPH)]
        alike[len(paragraphs)][language] = paragraphs
    cuts: dict[str, Cuts] = {}
    for group in alike.values():
        together = _at_same_paragraphs(group, first_limit)
        cuts |= together or {language: _fewest(gaps[language], first_limit) for language in group}
    most = max(map(len, cuts.values()))
    for language, own in cuts.items():
        while len(own) < most:
            insort(own, _one_more(gaps[language], own, language))
    return {
        language: [_piece(text, *ends) for ends in pairwise(cuts[language])]
        for language, text in texts.items()
    }


def _fits(first: Gap, last: Gap, first_limit: int) -> bool:
    """A piece must also leave no reader with an empty message."""
    limit = limits.TEXT_LENGTH if first.end else first_limit
    return _length(first, last) <= limit and last.certain > first.certain


def _length(first: Gap, last: Gap) -> int:
    return last.length - first.length - (first.end - first.start)


def _usable(gaps: Sequence[Gap], worst: Boundary) -> list[Gap]:
    """The gaps that have words on both sides, and the text's end."""
    inner = (
        gap for gap in gaps[1:-1] if gap.boundary <= worst and 0 < gap.certain < gaps[-1].certain
    )
    return [*inner, gaps[-1]]


def _at_same_paragraphs(gaps: Mapping[str, list[Gap]], first_limit: int) -> dict[str, Cuts] | None:
    """Translations with as many paragraphs then say the same in each part."""
    paragraphs = list(gaps.values())
    chosen, count = [0], len(paragraphs[0])
    while (start := chosen[-1]) < count - 1:
        fitting = [
            end
            for end in range(start + 1, count)
            if all(_fits(own[start], own[end], first_limit) for own in paragraphs)
        ]
        if not fitting:
            return None
        chosen.append(fitting[-1])
    return {name: [own[n] for n in chosen] for name, own in zip(gaps, paragraphs, strict=True)}


def _fewest(gaps: list[Gap], first_limit: int) -> Cuts:
    cuts, by_boundary = [gaps[0]], [_usable(gaps, boundary) for boundary in Boundary]
    while cuts[-1] is not gaps[-1]:
        cuts.append(_next_cut(by_boundary, cuts[-1], first_limit))
    return cuts


def _next_cut(by_boundary: list[list[Gap]], first: Gap, first_limit: int) -> Gap:
    """A paragraph or a sentence that must be cut anyway begins in this piece."""
    for gaps in by_boundary:
        if fitting := [n for n, gap in enumerate(gaps) if _fits(first, gap, first_limit)]:
            cut, *following = gaps[fitting[-1] : fitting[-1] + 2]
            if not following or _length(cut, following[0]) <= limits.TEXT_LENGTH:
                return cut
    raise Refusal(
        _(
            "It cannot be split, because a field, a condition or a loop may fill a whole message. "
            "Shorten that, or write it as several."
        )
    )


def _one_more(gaps: list[Gap], cuts: Cuts, language: str) -> Gap:
    """The best gap that is left, and of those the one that makes the most even pieces."""
    found = [
        (gap.boundary, -min(_length(first, gap), _length(gap, last)), gap)
        for first, last in pairwise(cuts)
        for gap in gaps
        if first.certain < gap.certain < last.certain and gap.boundary != Boundary.CHARACTER
    ]
    if not found:
        name = languages.name(language) if language else _("The main message")
        raise Refusal(_("It cannot be split, because one text (%s) is too short.") % name)
    return min(found)[-1]


def _piece(text: str, first: Gap, last: Gap) -> str:
    """Formatting that is open at a cut is closed there, and goes on in the next piece."""
    closing = (re.sub(r"<([\w-]+).*", r"</\1>", tag) for tag in reversed(last.open_tags))
    return markup.normalise("".join([*first.open_tags, text[first.end : last.start], *closing]))
