"""Any other column. It is stored as it is written, unless a segment would then misread it."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from babel.numbers import parse_decimal
from django.utils.translation import gettext as _

from subscribers import values
from subscribers.importing import cells
from subscribers.importing.batch import ATTRIBUTE_LENGTH, Record
from subscribers.importing.choices import DateOrder, DecimalMark
from subscribers.importing.dates import Dates
from subscribers.importing.readers.base import Column, ColumnReader, at_most

_AMBIGUOUS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # twelve hundred, or just over one
_COMMA_FOR_SURE = re.compile(
    r"[-+]?(\d[\d. \xa0\u202f]*,(\d\d?|\d{4,})|\d{1,3}((\.\d{3}){2,}|\.\d{3},\d+))"
)
_POINT_FOR_SURE = re.compile(
    r"[-+]?(\d[\d, \xa0\u202f]*\.(\d\d?|\d{4,})|\d{1,3}((,\d{3}){2,}|,\d{3}\.\d+))"
)
# A higher power is a long number, such as a telephone's, whose last digits a spreadsheet has lost.
_EXPONENT = re.compile(r"[-+]?[0-9]([.,][0-9]{1,15})?[eE](\+0[0-8]|-0[0-9])")
# A column is given up as dates once so many cells, and a fifth of all, are none.
_ODD_CELLS = 50


class Attributes(ColumnReader):
    empties = cells.NULLS | {""}

    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._dates = Dates(column.choices.date_order)
        self._date_count = self._other_count = 0
        self._has_foreign_dates = False
        self._marks: set[str] = set()
        self._ambiguous = ""  # an example
        self._rewrites_dates = self._has_decimal_comma = self._has_odd_numbers = False

    def look_at(self, filled: list[str]) -> None:
        distinct = list(dict.fromkeys(cell for cell in filled if len(cell) < 60))
        self._look_for_dates(distinct)
        for cell in distinct:
            if cell[-1].isdigit() and not (cell.isascii() and cell.isdigit()):
                self._look_at_number(cell)

    def _look_for_dates(self, distinct: list[str]) -> None:
        for cell in distinct:
            if self._other_count > max(_ODD_CELLS, self._date_count / 4):
                return
            if self._dates.look_at(cell):
                self._date_count += 1
                self._has_foreign_dates = self._has_foreign_dates or not values.day(cell)
            else:
                self._other_count += 1

    def _look_at_number(self, cell: str) -> None:
        self._has_odd_numbers = self._has_odd_numbers or _plain_number(cell) != cell
        if "," not in cell and "." not in cell:
            return
        if _AMBIGUOUS.fullmatch(cell):
            self._ambiguous = self._ambiguous or cell
        elif _COMMA_FOR_SURE.fullmatch(cell):
            self._marks.add(DecimalMark.COMMA)
        elif _POINT_FOR_SURE.fullmatch(cell):
            self._marks.add(DecimalMark.POINT)

    def decide(self) -> None:
        are_dates = self._date_count > self._other_count
        is_month_first = self._dates.order == DateOrder.MONTH_FIRST
        self._rewrites_dates = are_dates and (self._has_foreign_dates or is_month_first)
        chosen = self.column.choices.decimal_mark
        self._marks = {chosen} if chosen else self._marks
        self._has_decimal_comma = self._marks == {DecimalMark.COMMA}

    def shown(self, cell: str) -> str:
        if self._has_odd_numbers and (plain := _plain_number(cell)) != cell:
            return plain
        if self._has_decimal_comma and _AMBIGUOUS.fullmatch(cell):
            return f"{parse_decimal(cell, 'de').normalize():f}"
        if self._rewrites_dates and not self._dates.doubt() and (moment := self._dates.read(cell)):
            return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        return at_most(ATTRIBUTE_LENGTH, cell)

    def read(self, cell: str, record: Record) -> None:
        record.attributes[self.column.attribute] = self.shown(cell)

    def stored_as(self) -> str:
        return _("The attribute %s") % self.column.attribute

    def notes(self) -> Iterator[str]:
        if self._rewrites_dates and not self._dates.doubt():
            yield _("Its dates are stored with the year first, so that segments can compare them.")
        if self._ambiguous and self._has_decimal_comma:
            words = _("It has decimal commas, so “%(given)s” is stored as %(stored)s.")
            yield words % {"given": self._ambiguous, "stored": self.shown(self._ambiguous)}

    def doubts(self) -> Iterator[str]:
        if self._rewrites_dates and (doubt := self._dates.doubt()):
            yield f"{doubt} " + _("Until then they are stored as text.")
        if self._ambiguous and len(self._marks) != 1:
            words = _(
                "“%(given)s” counts as %(number)g. If that is wrong, choose the decimal mark."
            )
            yield words % {"given": self._ambiguous, "number": values.number(self._ambiguous)}


def _plain_number(cell: str) -> str:
    """A number in wide digits or with an exponent, in a form that `values` reads."""
    if "０" <= cell[-1:] <= "９":
        narrow = unicodedata.normalize("NFKC", cell)
        return cell if values.number(narrow) is None else narrow
    if cell[-3:-2] in "+-" and _EXPONENT.fullmatch(cell):
        return f"{Decimal(cell.replace(',', '.')).normalize():f}"
    return cell
