"""The values that a program gives with a message, which its text reads as `data.order`."""

import re
from collections.abc import Iterable, Iterator
from itertools import product

from broadcasts.botapi.json_types import Json
from broadcasts.composing import personalisation, required_data
from broadcasts.composing.message import Message
from subscribers import phrases
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

MOST_CHARACTERS = 32_000  # of all its names and texts
MOST_VALUES = 2000
MOST_DEPTH = 100
MOST_DIGITS = 30

_TOO_LARGE = 10**MOST_DIGITS
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MOST_NAMED = 20

_Place = tuple[object, ...]


def clean(data: object) -> Json:
    """Refuses what is not plain JSON within the limits. None stands for no data."""
    if data is None:
        return {}
    if not isinstance(data, dict):
        raise Refusal(_("The data must be an object with names and values."))
    _Measure().add(data, ())
    return data


def tidied(data: Json) -> Json:
    """Mends or drops what `clean` would refuse in any JSON, whatever its size."""
    return _tidy_object(data, 1)


def require(message: Message, variant: str, data: Json) -> None:
    """Refuses data that lacks something which this variant's text or buttons need."""
    _refuse(_gaps(message.templates_in(variant), data))


def require_whole(message: Message, variant: str, data: Json) -> None:
    """This check also refuses a missing address, since a program was written for the message."""
    gaps = _gaps(message.templates_in(variant), data)
    gaps.missing += gaps.addresses
    _refuse(gaps)


def require_for_broadcast(message: Message, data: Json | None = None) -> None:
    """`data` is the run's own, which all its recipients share."""
    require_for_texts(_all_templates(message), data)


def require_for_texts(templates: Iterable[str], data: Json | None = None) -> None:
    gaps = _gaps(templates, data or {})
    if gaps.missing and not data:
        words = _(
            "The message needs %s, which only a program, an incoming webhook or a feed can give. "
            "To send it in another way, remove each such field or give it a default."
        )
        raise Refusal(words % listed(gaps.missing))
    _refuse(gaps)


def is_needed(message: Message) -> bool:
    """Whether some recipient could not get it without data."""
    return bool(_gaps(_all_templates(message), {}).missing)


def missing(message: Message, variant: str, data: Json) -> list[str]:
    return _gaps(message.templates_in(variant), data).missing


def missing_of_whole(message: Message, variant: str, data: Json) -> list[str]:
    """Also counts a missing address, as `require_whole` does."""
    gaps = _gaps(message.templates_in(variant), data)
    return gaps.missing + gaps.addresses


def names(message: Message) -> list[required_data.Name]:
    """All that the message reads from its data, in any language, needed or not."""
    found = (name for text in _all_templates(message) for name in personalisation.data_names(text))
    return list(dict.fromkeys(found))


def loops(message: Message) -> dict[required_data.Name, int]:
    """The lists that it loops over, each with how many items it shows in every language and arm."""
    for_all: dict[required_data.Name, int] = {}
    for texts in readings(message):
        shown: dict[required_data.Name, int] = {}
        for text in texts:
            for name, limit in personalisation.data_loops(text):
                shown[name] = max(limit or MOST_VALUES, shown.get(name, 0))
        for_all |= {name: min(count, for_all.get(name, count)) for name, count in shown.items()}
    return for_all


def readings(message: Message) -> Iterator[list[str]]:
    """The templates of all that a recipient gets, for each arm in each language."""
    for arm, variant in product(range(len(message.posts)), message.variants):
        yield message.arm(arm).templates_in(variant)


def _all_templates(message: Message) -> Iterable[str]:
    return message.templates_in(*message.variants)


def _gaps(templates: Iterable[str], data: Json) -> required_data.Gaps:
    gaps = required_data.Gaps()
    for template in templates:
        personalisation.find_gaps(template, data, gaps)
    if not data:  # which is another matter than one alert without a link
        gaps.missing, gaps.addresses = gaps.missing + gaps.addresses, []
    return gaps


def _refuse(gaps: required_data.Gaps) -> None:
    problems = []
    if gaps.missing:
        problems.append(_("The message needs %s, which the data lacks.") % listed(gaps.missing))
    if gaps.not_lists:
        problems.append(_("The message needs a list in %s.") % listed(gaps.not_lists))
    if gaps.not_plain:
        problems.append(_("The message needs a text or a number in %s.") % listed(gaps.not_plain))
    if problems:
        raise Refusal(phrases.join(" ", problems))


def listed(found: list[str]) -> str:
    different = list(dict.fromkeys(found))
    return ", ".join(different[:_MOST_NAMED] + (["…"] if different[_MOST_NAMED:] else []))


def _tidy_object(values: Json, depth: int) -> Json:
    return {_UNSTORABLE.sub("", name): _tidy(value, depth) for name, value in values.items()}


def _tidy(value: object, depth: int) -> object:
    if isinstance(value, dict | list) and depth >= MOST_DEPTH:
        return None
    if isinstance(value, dict):
        return _tidy_object(value, depth + 1)
    if isinstance(value, list):
        return [_tidy(item, depth + 1) for item in value]
    if isinstance(value, str):
        return _UNSTORABLE.sub("", value)
    if isinstance(value, int | float) and not abs(value) < _TOO_LARGE:
        return str(value)
    return value


class _Measure:
    def __init__(self) -> None:
        self._values = self._characters = 0

    def add(self, value: object, place: _Place) -> None:
        if isinstance(value, str):
            self._add_text(value, place)
        elif isinstance(value, dict):
            self._enter(len(value), place)
            for name, item in value.items():
                if not isinstance(name, str):
                    raise _refusal(_("%s is not a JSON value."), place)
                self._add_text(name, place)
                self.add(item, (*place, name))
        elif isinstance(value, list):
            self._enter(len(value), place)
            for index, item in enumerate(value):
                self.add(item, (*place, index))
        elif isinstance(value, int | float):
            if not abs(value) < _TOO_LARGE:  # also true of NaN
                words = _("%(name)s must be a finite number of at most %(most)d digits.")
                raise Refusal(words % {"name": _named(place), "most": MOST_DIGITS})
        elif value is not None:
            raise _refusal(_("%s is not a JSON value."), place)

    def _add_text(self, text: str, place: _Place) -> None:
        self._characters += len(text)
        if self._characters > MOST_CHARACTERS:
            raise Refusal(_("The data's names and texts may have %d characters.") % MOST_CHARACTERS)
        if _UNSTORABLE.search(text):
            raise _refusal(_("%s holds a NUL or half of a surrogate pair."), place)

    def _enter(self, count: int, place: _Place) -> None:
        self._values += count
        if self._values > MOST_VALUES:
            raise Refusal(_("The data may hold %d values.") % MOST_VALUES)
        if len(place) >= MOST_DEPTH:
            words = _("%(name)s is nested too deep: the data may have %(most)d levels.")
            raise Refusal(words % {"name": _named(place), "most": MOST_DEPTH})


def _named(place: _Place) -> str:
    return ".".join(str(part)[:40] for part in ("data", *place))


def _refusal(words: str, place: _Place) -> Refusal:
    return Refusal(words % _named(place))
