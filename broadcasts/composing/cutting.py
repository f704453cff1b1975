"""Makes a run's data small enough for its message, so that a flood of alerts still goes out."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import data as given_data
from broadcasts.composing import filling, left_out, links, metering, personalising
from broadcasts.composing.message import Message
from broadcasts.composing.needs import EACH, Name
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber

_LONGEST_NAME = "1" * 64  # of digits, so that sums work on it too
_SHORTEST_TEXT = 20
_ITEM_NAMES = (EACH, "first", "last")

Lists = dict[Name, int]  # the lists that may be cut, each with the most that is shown of it


def fits(message: Message, data: Json) -> bool:
    """Whether the data is within its limits, and leaves every text within Telegram's."""
    try:
        given_data.clean(data)
        for part in message.each():
            for variant, reader in product(part.variants, _stand_ins(part)):
                _check_size(part, variant, reader, data)
    except Refusal:
        return False
    return True


def to_fit(message: Message, given: Json | None) -> Json:
    """Drops what is never read, then the ends of lists, and then the ends of texts.

    It goes no further than it must. What cannot be made to fit is left for the run's own check.
    """
    data = given_data.tidied(given or {})
    if not data or fits(message, data):
        return data
    data = only_read(message, data)
    if fits(message, data):
        return data
    with suppress(metering.TooCostly):  # before the cut, which would hide a gap in a later item
        given_data.require_for_broadcast(message, data)
    lists = dict.fromkeys(given_data.names(message), given_data.MOST_VALUES)
    lists |= given_data.loops(message)
    return _shortened(data, lists, lambda shorter: fits(message, shorter)) or data


def only_read(message: Message, data: Json) -> Json:
    return _only_read(data, [*given_data.names(message), (left_out.KEY,)])


def to_keep(given: Json) -> Json:
    """Within the limits of data, with an example of everything in it that a message could read."""

    def is_clean(data: Json) -> bool:
        return fits(Message({}), data)

    data = given_data.tidied(given)
    if is_clean(data):
        return data
    shorter = _shortened(data, None, is_clean) or {}
    shorter.pop(left_out.KEY, None)
    return shorter


def most_that(holds: Callable[[int], bool], least: int, most: int) -> int | None:
    """The largest such number, for a question whose answer is no from some number on."""
    count = bisect_left(range(least, most + 1), True, key=lambda number: not holds(number))
    return least + count - 1 if count else None


def _stand_ins(message: Message) -> Iterator[Subscriber]:
    """Someone of whom nothing is known, and someone with a long value in every field."""
    yield Subscriber(chat_id=0)
    texts = (text for variant in message.templates.values() for text in variant)
    if used := {name for text in texts for name in personalising.variables(text)}:
        names = dict.fromkeys(("first_name", "last_name", "username", "source"), _LONGEST_NAME)
        yield Subscriber(chat_id=2**52, attributes=dict.fromkeys(used, _LONGEST_NAME), **names)


def _check_size(message: Message, variant: str, reader: Subscriber, data: Json) -> None:
    reader.language = variant
    try:
        text = filling.fill(message, variant, reader, Bot(), data).text
    except filling.Unsendable as problem:  # a gap or a bad link, which no cut should hide
        text = problem.filled.text
    if text:
        personalising.check_length(text + left_out.ROOM, message.length_limit)
    if text.count("</") > limits.ENTITIES:  # Telegram would drop the last items' links
        raise Refusal
    links.check_as_sent(text, links.will_track(message))


def _only_read(data: Json, names: list[Name]) -> Json:
    kept = {}
    for key, value in data.items():
        if rests := [name[1:] for name in names if name[0] == key]:
            kept[key] = _read_part(value, rests)
    return kept


def _read_part(value: object, names: list[Name]) -> object:
    if not (longer := [name for name in names if name]):
        return value
    if isinstance(value, dict):
        return _only_read(value, longer)
    if isinstance(value, list):
        of_items = [name[1:] for name in longer if name[0] in _ITEM_NAMES]
        return [_read_part(item, of_items) for item in value]
    return value


def _shortened(data: Json, lists: Lists | None, is_short: Callable[[Json], bool]) -> Json | None:
    """Without `lists`, every list may be cut."""

    def cut(items: int, characters: int = given_data.MOST_CHARACTERS) -> Json:
        return _Cut(lists, items, characters).of(data)

    if items := most_that(lambda n: is_short(cut(n)), 1, given_data.MOST_VALUES):
        return cut(items)
    longest = most_that(lambda n: is_short(cut(1, n)), _SHORTEST_TEXT, given_data.MOST_CHARACTERS)
    return cut(1, longest) if longest else None


class _Cut:
    """One length for all lists and one for all texts, so that the short ones stay whole."""

    def __init__(self, lists: Lists | None, items: int, characters: int) -> None:
        self._lists, self._items, self._characters = lists, items, characters
        self._left_out: Counter[str] = Counter()

    def of(self, data: Json) -> Json:
        self._left_out = left_out.counts_in(data)  # a correction may cut it a second time
        kept = {key: self._part(value, (key,)) for key, value in data.items()}
        return kept | left_out.as_data(self._left_out)

    def _part(self, value: object, name: Name) -> object:
        if isinstance(value, dict):
            return {key: self._part(part, (*name, key)) for key, part in value.items()}
        if isinstance(value, list):
            return [self._part(item, (*name, EACH)) for item in self._start(value, name)]
        if isinstance(value, str) and len(value) > self._characters and not _is_address(value):
            return value[: self._characters - 1] + "…"
        return value

    def _start(self, items: list[object], name: Name) -> list[object]:
        if len(items) <= self._items or (self._lists is not None and name not in self._lists):
            return items
        shown = min(self._items, self._lists[name]) if self._lists else self._items
        self._left_out[".".join(name)] += len(items) - shown
        return items[:shown]


def _is_address(text: str) -> bool:
    """Half an address would lead nowhere."""
    return text.startswith(("http://", "https://")) and " " not in text
