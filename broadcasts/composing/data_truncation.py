"""Makes a run's data small enough for its message, so that a flood of alerts still goes out."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product, starmap

from broadcasts.botapi.json_types import Json
from broadcasts.composing import data as message_data
from broadcasts.composing import (
    excerpts,
    left_out,
    links,
    lookups,
    message_rendering,
    personalisation,
    render_budget,
    tag_conditions,
)
from broadcasts.composing.message import Message
from broadcasts.composing.message_kinds import PICTURE
from broadcasts.composing.required_data import EACH, Name, for_any_item, is_item
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber

_LONGEST_NAME = "1" * 64  # of digits, so that sums work on it too
_SHORTEST_TEXT = 20


class _Lists:
    """What a message reads of its lists, each under the name that `for_any_item` gives it."""

    def __init__(self, message: Message) -> None:
        self.shown: dict[Name, int] = {}  # the most items from its start
        self.parts: dict[Name, set[lookups.Step]] = defaultdict(set)  # such as `size` or [0]
        for name in message_data.names(message):
            general = for_any_item(name)
            self.shown[general] = message_data.MOST_VALUES
            if name[-1] != EACH:
                self.parts[general] |= {"size", "last"}  # which a filter may ask for
            for n, step in enumerate(name):
                if step == "size" or (step != EACH and is_item(step)):
                    self.parts[general[:n]].add(step)
        self.shown |= {
            for_any_item(name): most for name, most in message_data.loops(message).items()
        }


def fits(message: Message, data: Json) -> bool:
    """Whether the data is within its limits, and leaves every text within Telegram's."""
    try:
        message_data.clean(data)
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
    data = message_data.tidied(given or {})
    if not data or fits(message, data):
        return data
    data = only_read(message, data)
    if fits(message, data):
        return data
    with suppress(
        render_budget.TooCostly
    ):  # before the cut, which would hide a gap in a later item
        message_data.require_for_broadcast(message, data)
    return _shortened(data, _Lists(message), lambda shorter: fits(message, shorter)) or data


def only_read(message: Message, data: Json) -> Json:
    picture = [PICTURE] if message.item_picture else []
    return _only_read(data, [*message_data.names(message), *picture, (left_out.KEY,)])


def to_keep(given: Json) -> Json:
    """Data within the limits, with an example of everything in it that a message could read."""

    def is_clean(data: Json) -> bool:
        return fits(Message({}), data)

    data = message_data.tidied(given)
    if is_clean(data):
        return data
    shorter = _shortened(data, None, is_clean) or {}
    shorter.pop(left_out.KEY, None)
    return shorter


def most_that(holds: Callable[[int], bool], least: int, most: int) -> int | None:
    """The largest such number, for a test that is false from some number on."""
    count = bisect_left(range(least, most + 1), True, key=lambda number: not holds(number))
    return least + count - 1 if count else None


def _stand_ins(message: Message) -> Iterator[Subscriber]:
    """Someone of whom nothing is known, and someone with every tag and only long values."""
    yield Subscriber(chat_id=0)
    texts = (text for variant in message.templates.values() for text in variant)
    used = {name for text in texts for name in personalisation.variables(text)}
    if used or message.tests_tags:
        names = dict.fromkeys(("first_name", "last_name", "username", "source"), _LONGEST_NAME)
        longest = Subscriber(chat_id=2**52, attributes=dict.fromkeys(used, _LONGEST_NAME), **names)
        yield tag_conditions.with_every_tag(longest)


def _check_size(message: Message, variant: str, reader: Subscriber, data: Json) -> None:
    reader.language = variant
    try:
        text = message_rendering.fill(message, variant, reader, Bot(), data).text
    except message_rendering.Unsendable as problem:  # a gap or a bad link, which no cut should hide
        text = problem.filled.text
    if text:
        message.kind.check_size(text + left_out.ROOM)
    most = message.kind.most_formats
    if most and text.count("</") > most:  # Telegram would drop the last items' links
        raise Refusal
    links.check_as_sent(message, text, links.will_track(message))


def _only_read(data: Json, names: list[Name]) -> Json:
    kept = {}
    for key, value in data.items():
        if rests := [name[1:] for name in names if str(name[0]) == key]:
            kept[key] = _read_part(value, rests)
    return kept


def _read_part(value: object, names: list[Name]) -> object:
    longer = [name for name in names if name]
    if not longer or isinstance(excerpts.opened(value), excerpts.Excerpt):
        return value
    if isinstance(value, dict):
        return _only_read(value, longer)
    if not isinstance(value, list):
        return value
    of_each = [name[1:] for name in longer if name[0] == EACH]
    if () in names and not of_each:  # it may be printed
        of_each = [()]
    by_place: dict[int, list[Name]] = defaultdict(list)
    for step, *rest in longer:
        if isinstance(index := lookups.ENDS.get(str(step), step), int):
            by_place[index if index >= 0 else len(value) + index].append(tuple(rest))
    reads = (of_each + by_place.get(n, []) for n in range(len(value)))
    return [
        _read_part(item, read) if read else None for item, read in zip(value, reads, strict=True)
    ]


def _shortened(data: Json, lists: _Lists | None, is_short: Callable[[Json], bool]) -> Json | None:
    """The shortened data. Without `lists`, every list is taken to be shown."""
    longest = message_data.MOST_CHARACTERS
    stages: list[tuple[Callable[[int], _Cut], int, int]] = [
        (lambda n: _Cut(lists, n, longest), 1, message_data.MOST_VALUES),
        (lambda n: _Cut(lists, 1, n), _SHORTEST_TEXT, longest),
        (lambda n: _Cut(lists, 1, n, keeps_addresses=False), _SHORTEST_TEXT, longest),
    ]

    def gentlest(cut: Callable[[int], _Cut], least: int, most: int) -> Json | None:
        size = most_that(lambda n: is_short(cut(n).of(data)), least, most)
        return cut(size).of(data) if size else None

    return next(filter(None, starmap(gentlest, stages)), None)


@dataclass
class _Cut:
    """One length for all lists and one for all texts, so that the short ones stay whole."""

    lists: _Lists | None
    items: int
    characters: int
    keeps_addresses: bool = True
    _left_out: Counter[str] = field(default_factory=Counter)

    def of(self, data: Json) -> Json:
        self._left_out = left_out.counts_in(data)  # a correction may cut it a second time
        kept = {key: self._part(value, (key,)) for key, value in data.items()}
        return kept | left_out.as_data(self._left_out)

    def _part(self, value: object, name: Name) -> object:
        value = excerpts.opened(value)
        if isinstance(value, dict):
            return {key: self._part(part, (*name, key)) for key, part in value.items()}
        if isinstance(value, list):
            return self._list(value, for_any_item(name))
        if not isinstance(value, str) or len(value) <= self.characters:
            return value
        if _is_address(value):
            return value if self.keeps_addresses else ""
        return value[: self.characters - 1] + "…"

    def _list(self, items: list[object], name: tuple[str, ...]) -> object:
        count, is_excerpt = len(items), isinstance(items, excerpts.Excerpt)
        if count > self.items:
            count = min(self.items, self.lists.shown.get(name, 0)) if self.lists else self.items
            if count:
                self._left_out[".".join(name)] += len(items) - count
        start = [self._part(item, (*name, EACH)) for item in items[:count]]
        if not self.lists or (count == len(items) and not is_excerpt):
            return start
        steps = self.lists.parts.get(name, set()) | ({"size"} if is_excerpt else set())
        parts = {str(step): lookups.part_of(items, step) for step in steps}
        return excerpts.stored(start, {k: self._part(v, (*name, EACH)) for k, v in parts.items()})


def _is_address(text: str) -> bool:
    """Half an address would lead nowhere."""
    return text.startswith(("http://", "https://")) and " " not in text
