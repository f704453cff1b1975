"""Data that stands in for a program's, while staff write and try a message."""

from collections.abc import Iterable

from broadcasts.botapi.json_types import Json
from broadcasts.composing.data import MOST_DEPTH
from broadcasts.composing.needs import EACH, Name


def filled_with(text: str, names: Iterable[Name]) -> Json:
    """Has `text` under every name, and one item in every list."""

    def value(rests: list[Name]) -> object:
        if any(rest[:1] == (EACH,) for rest in rests):
            return [value([rest[1:] for rest in rests if rest[:1] == (EACH,)])]
        return parts(rests) or text

    def parts(rests: Iterable[Name]) -> Json:
        under: dict[str, list[Name]] = {}
        for rest in filter(None, rests):
            under.setdefault(rest[0], []).append(rest[1:])
        return {key: value(each) for key, each in under.items()}

    return parts(name[:MOST_DEPTH] for name in names)
