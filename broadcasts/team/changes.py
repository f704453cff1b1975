"""What differs between two descriptions of one thing."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from os.path import commonprefix

from django.db.models import Model

from broadcasts.team import descriptions
from broadcasts.team.descriptions import Parts
from subscribers import phrases

_CONTEXT = 100  # characters that the log keeps on each side of a change
_MOST_LOGGED = 5000
_MOST_COMPARED_WORDS = 600  # comparing takes the square of this, or more


@dataclass(frozen=True)
class Change:
    label: str
    old: str
    new: str
    name: str = ""

    def __str__(self) -> str:
        # Phrases differ in other places in each language, so they are cut when they are shown.
        has_phrase = any(isinstance(text, phrases.Phrase) for text in (self.old, self.new))
        sides = _sides_for_each_reader if has_phrase else _sides
        return phrases.fill("%s: %s", self.label, sides(self.old, self.new))

    def pieces(self) -> Iterator[tuple[str, str, str]]:
        """Stretches of the text, each as what stayed, what went and what came."""
        old, new = (re.findall(r"\s*\S+|\s+", text) for text in (self.old, self.new))
        if max(len(old), len(new)) > _MOST_COMPARED_WORDS:
            start, end = _shared_ends(self.old, self.new)
            yield self.old[:start], self.old[start : -end or None], self.new[start : -end or None]
            yield self.old[len(self.old) - end :], "", ""
            return
        steps = SequenceMatcher(None, old, new).get_opcodes()
        for verb, old_from, old_to, new_from, new_to in steps:
            went, came = "".join(old[old_from:old_to]), "".join(new[new_from:new_to])
            # Each word comes with the gap before it, which would be shown twice.
            gap = went[: len(went) - len(went.lstrip())]
            stayed = went if verb == "equal" else gap if came.startswith(gap) else ""
            yield stayed, went[len(stayed) :], came[len(stayed) :]


def between(old: Parts, new: Parts, model: type[Model]) -> list[Change]:
    return [
        Change(descriptions.label(name, model), old.get(name, ""), new.get(name, ""), name)
        for name in new | old
        if old.get(name, "") != new.get(name, "")
    ]


def in_words(changes: Iterable[Change]) -> str:
    return phrases.join("\n", changes)


def listed(parts: Parts, model: type[Model]) -> str:
    """Describes something that is made or deleted as a whole."""
    blank = ("", descriptions.value(False))
    return _lines(
        {name: _excerpt(text, 0, 0) for name, text in parts.items() if text not in blank}, model
    )


def assigned(fields: Mapping[str, object], model: type[Model]) -> str:
    return _lines({name: descriptions.value(value) for name, value in fields.items()}, model)


def _lines(parts: Parts, model: type[Model]) -> str:
    labelled = ((descriptions.label(name, model), text) for name, text in parts.items())
    return phrases.join("\n", (phrases.fill("%s: %s", *line) for line in labelled))


def _sides(old: str, new: str) -> str:
    start, end = _shared_ends(old, new)
    return " → ".join(_excerpt(text, start, end) or "–" for text in (old, new))


_sides_for_each_reader = phrases.formatter(":change")(_sides)


def _shared_ends(old: str, new: str) -> tuple[int, int]:
    start = len(commonprefix([old, new]))
    return start, len(commonprefix([old[start:][::-1], new[start:][::-1]]))


def _excerpt(text: str, shared_start: int, shared_end: int) -> str:
    if shared_end > _CONTEXT:
        text = f"{text[: _CONTEXT - shared_end]}…"
    if shared_start > _CONTEXT:
        text = f"…{text[shared_start - _CONTEXT :]}"
    return text if len(text) <= _MOST_LOGGED else f"{text[:_MOST_LOGGED]}…"
