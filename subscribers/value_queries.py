"""What `values` reads in a text, as parts of a query that mean the same on both databases."""

import re
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Case, Expression, F, FloatField, Func, Q, TextField, Value, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Cast, Coalesce, Substr
from django.db.models.lookups import Contains, Exact, In, Regex
from django.db.models.sql.compiler import SQLCompiler

from subscribers import values

Sql = tuple[str, tuple[str | int, ...]]
_Read = TypeVar("_Read", bound=str | float | None)
_OF_NUMBERS = (values.number, values.amount, values.quantity)


def add_sqlite_functions(connection: BaseDatabaseWrapper, **kwargs: object) -> None:
    if connection.vendor == "sqlite":
        for function in (*_OF_NUMBERS, values.day, values.folded):
            name = f"telecast_{function.__name__}"
            of_column = partial(_unless_null, function)
            connection.connection.create_function(name, 1, of_column, deterministic=True)


def _unless_null(function: Callable[[str], _Read], text: str | None) -> _Read | None:
    """A column is NULL where an outer join found no row."""
    return None if text is None else function(text)


def attribute(name: str) -> Expression:
    """An attribute's text, which is empty for someone who lacks it."""
    return Coalesce(_Attribute(F("attributes"), Value(name)), Value(""), output_field=TextField())


def number(text: Expression) -> Expression:
    """NULL where the text is no number."""
    return _Reading(values.number, text, _as_float(text, values.NUMBER_FORMS))


def amount(text: Expression) -> Expression:
    """NULL where the text is neither a number nor a price."""
    return _Reading(values.amount, text, _as_float(text, values.AMOUNT_FORMS))


def _as_float(text: Expression, known: tuple[values.NumberForm, ...]) -> Expression:
    forms = []
    for form in known:
        plain = text
        if form.group_marks or form.decimal_mark != ".":
            plain = _translated(text, form.decimal_mark + form.group_marks, ".")
        # Tested first, because PostgreSQL fails the whole query on one text that it cannot cast.
        forms.append(When(Regex(text, form.pattern), then=Cast(plain, FloatField())))
    return Case(*forms)


def day(text: Expression) -> Expression:
    """The day as YYYY-MM-DD, or NULL where the text is no day."""
    forms = []
    for pattern, written in values.DAY_FORMS:
        rewritten = Func(text, Value(pattern), Value(written), function="REGEXP_REPLACE")
        forms.append(When(Regex(text, pattern), then=Cast(rewritten, TextField())))
    return _Reading(values.day, text, Case(*forms))


def same(text: Expression, wanted: str) -> Q:
    spellings = values.spellings(wanted)
    matches = Q(In(_folded(text, "".join(spellings)), spellings))
    if (how_many := values.quantity(wanted)) is not None:
        unless_code = Case(When(~Q(Regex(text, values.CODE)), then=number(text)))
        quantity = _Reading(values.quantity, text, unless_code)
        # Never NULL, so that "is not" finds those whose text is no number.
        matches |= Q(Exact(Coalesce(quantity, Value(float("inf"))), how_many))
    if date := values.day(wanted):
        on_day = Q(Exact(Coalesce(day(text), Value(""), output_field=TextField()), date))
        if time := wanted[values.TIME_START :]:
            on_day &= Q(In(Substr(text, values.TIME_START + 1), ["", time]))
        matches |= on_day
    return matches


def same_letters(text: Combinable, wanted: str) -> Q:
    return Q(Exact(_folded(text, wanted), values.folded(wanted)))


def contains(text: Combinable, wanted: str) -> Q:
    return Q(Contains(_folded(text, wanted), values.folded(wanted)))


def name_contains(column: F, wanted: str) -> Q:
    """A query like `contains`, but in a form that can use `name_index`."""
    if connection.vendor == "sqlite":
        return contains(column, wanted)
    return Q(Regex(column, "".join(map(_in_any_case, values.folded(wanted)))))


def _in_any_case(letter: str) -> str:
    if others := values.other_cases().get(letter):
        return f"[{letter}{others}]"
    return re.escape(letter)


def _folded(text: Combinable, compared_with: str) -> Expression:
    # PostgreSQL's LOWER depends on the locale that the database was made with. Only the letters
    # of the other text matter, so they are listed.
    capitals, smalls = "", ""
    for letter in sorted(set(values.folded(compared_with))):
        others = values.other_cases().get(letter, "")
        capitals += others
        smalls += letter * len(others)
    return _Reading(values.folded, text, _translated(text, capitals, smalls))


def _translated(text: Combinable, old: str, new: str) -> Expression:
    """Letters of `old` that have no counterpart in `new` are dropped."""
    return Func(text, Value(old), Value(new), function="TRANSLATE", output_field=TextField())


class _Reading(Func):
    """A function of `values` on SQLite, and an expression that does the same on PostgreSQL."""

    def __init__(
        self, function: Callable[[str], object], text: Combinable, in_sql: Expression
    ) -> None:
        is_number = function in _OF_NUMBERS
        super().__init__(text, in_sql, output_field=FloatField() if is_number else TextField())
        self._name = f"telecast_{function.__name__}"

    def as_sqlite(
        self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, **extra: object
    ) -> Sql:
        text, params = compiler.compile(self.source_expressions[0])
        return f"{self._name}({text})", tuple(params)

    def as_postgresql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Sql:
        in_sql, params = compiler.compile(self.source_expressions[1])
        return in_sql, tuple(params)


class _Attribute(Func):
    output_field = TextField()
    template = "(%(expressions)s)"
    arg_joiner = " ->> "

    def as_sqlite(
        self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, **extra: object
    ) -> Sql:
        # A key may be stored as город or as \u0433…, and a JSON path finds only one of the two.
        template = "(SELECT CAST(value AS TEXT) FROM json_each(%(expressions)s)"
        sql, params = self.as_sql(
            compiler, connection, template=template, arg_joiner=") WHERE key = "
        )
        return sql, tuple(params)
