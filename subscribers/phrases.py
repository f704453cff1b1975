"""Text that is stored as a code and its values, and worded when it is shown.

`gettext` here is Django's, but its result remembers its message id, which is the code, and what
`%` puts into it. A `PhraseField` stores those, and `worded` gives them in the reader's language.
An f-string or `str.join` makes plain text of a phrase, so combine phrases with `fill` and `join`.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta, timezone
from functools import wraps
from typing import Any, Self

from django.db import models
from django.db.models.functions import Concat, Left, StrIndex
from django.utils import formats, translation
from django.utils.functional import Promise, lazy

_Value = str | int | float
_Values = tuple[_Value, ...] | dict[str, _Value] | None
_Formatter = Callable[..., str]
_FORMATTERS: dict[str, _Formatter] = {}
_SEPARATOR = "\x1e"  # JSON escapes it, so the last one in a column is where the code begins


class Phrase(str):
    """As a string, a phrase is the text as it was written, which programs and erasure read."""

    code: str
    values: _Values

    def __new__(cls, written: str, code: str = "", values: _Values = None) -> Self:
        phrase = super().__new__(cls, written)
        phrase.code, phrase.values = code, values
        return phrase

    def __str__(self) -> str:
        return self  # so that `str(refusal)` is still a phrase

    def __mod__(self, given: object) -> str:
        written = super().__mod__(given)
        if isinstance(given, Mapping):  # A value that is not in the text would escape erasure.
            used = {name: _value(given[name]) for name in given if f"%({name})" in self.code}
            return Phrase(written, self.code, used)
        values = given if isinstance(given, tuple) else (given,)
        return Phrase(written, self.code, tuple(map(_value, values)))


def gettext(code: str) -> str:
    return Phrase(translation.gettext(code), code)


gettext_lazy = lazy(gettext, str)


def of(label: object) -> str:
    """`str`, but Django's lazy labels, such as those of fields and choices, become phrases."""
    if not isinstance(label, Promise):
        return str(label)
    with translation.override(None):
        code = str(label)
    return phrase if (phrase := gettext(code)) == str(label) else str(label)


def fill(pattern: str, *values: object) -> str:
    """Fills in a pattern without words, such as "%s: %s"."""
    values = tuple(map(_value, values))
    has_phrase = any(isinstance(value, Phrase) for value in values)
    return (Phrase(pattern, pattern) if has_phrase else pattern) % values


def join(separator: str, parts: Iterable[object]) -> str:
    values = list(parts)
    if len(values) == 1:
        return of(values[0])
    return fill(separator.join(["%s"] * len(values)), *values)


def formatter(code: str) -> Callable[[_Formatter], _Formatter]:
    """Marks a function whose words are not in the catalogue, to be called for each reader."""

    def register(function: _Formatter) -> _Formatter:
        _FORMATTERS[code] = function

        @wraps(function)  # a template's filter is checked by its signature
        def formatted(*values: Any) -> str:
            return Phrase(function(*map(of, values)), code, tuple(map(of, values)))

        return formatted

    return register


@formatter(":capfirst")
def capfirst(label: str) -> str:
    return label[:1].upper() + label[1:]


def time(moment: datetime) -> str:
    """Each reader sees it in the zone that `moment` has."""
    return _time(moment.isoformat(timespec="minutes"), moment.tzname())


@formatter(":time")
def _time(moment: str, zone: str) -> str:
    local = datetime.fromisoformat(moment)
    named = timezone(local.utcoffset() or timedelta(), zone)
    return formats.date_format(local.replace(tzinfo=named), "DATETIME_FORMAT")


def worded(stored: str) -> str:
    """A phrase in the present language. Plain text stays as it is."""
    if not isinstance(stored, Phrase):
        return stored
    values = _mapped(stored.values, worded)
    if stored.code in _FORMATTERS:
        return _FORMATTERS[stored.code](*values)
    words = translation.gettext(stored.code)
    return words if values is None else words % values


class PhraseField(models.TextField):
    """Holds the text as it was written and, after that of a phrase, its code and values."""

    def deconstruct(self) -> Any:
        name, _path, args, options = super().deconstruct()
        return name, "django.db.models.TextField", args, options  # the column is the same

    def get_prep_value(self, value: object) -> object:
        if value is None:
            return None
        written = of(value)
        if not written or not (isinstance(written, Phrase) or _SEPARATOR in written):
            return written
        return f"{written}{_SEPARATOR}{json.dumps(_encoded(written), ensure_ascii=False)}"

    def from_db_value(self, stored: str | None, *_context: object) -> str | None:
        if not stored or _SEPARATOR not in stored:
            return stored
        written, _separator, encoded = stored.rpartition(_SEPARATOR)
        try:
            phrase = _decoded(json.loads(encoded))
        except (ValueError, TypeError):  # plain text from before there were phrases
            return stored
        is_phrase = isinstance(phrase, Phrase)
        return Phrase(written, phrase.code, phrase.values) if is_phrase else written


@PhraseField.register_lookup
class Written(models.Transform):
    """`subject__written` is the text without its code, for searching."""

    lookup_name = "written"

    def as_sql(self, compiler: Any, connection: Any, *_args: Any, **_options: Any) -> Any:
        separator = models.Value(_SEPARATOR, models.TextField())
        end = StrIndex(Concat(self.lhs, separator, output_field=models.TextField()), separator)
        return compiler.compile(Left(self.lhs, end - 1).resolve_expression(compiler.query))


def _value(given: object) -> _Value:
    return given if isinstance(given, int | float) else of(given)


def _mapped(values: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(values, dict):
        return {name: change(value) for name, value in values.items()}
    return None if values is None else tuple(map(change, values))


def _encoded(value: _Value) -> object:
    return [value.code, _mapped(value.values, _encoded)] if isinstance(value, Phrase) else value


def _decoded(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    code, values = value
    return Phrase(code, code, _mapped(values, _decoded))
