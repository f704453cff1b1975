"""A list that was cut to fit a message, and still knows its size and the places that are read.

It is stored as an object, such as {"$start": ["a", "b"], "size": 900, "last": "z"}.
"""

from collections.abc import Mapping

from broadcasts.botapi.json_types import Json

_START = "$start"


class Excerpt(list[object]):
    def __init__(self, stored: Mapping[str, object], start: list[object]) -> None:
        super().__init__(start)
        self.of_whole = stored


def stored(start: list[object], of_whole: Json) -> object:
    return {_START: start} | of_whole if of_whole else start


def opened(value: object) -> object:
    """Any other value is left as it is."""
    if isinstance(value, dict) and isinstance(start := value.get(_START), list):
        return Excerpt(value, start)
    return value
