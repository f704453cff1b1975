"""The columns that say who has left. Each distinct value gets one meaning, which staff see."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from django.utils.translation import gettext_lazy

from subscribers.errors import Refusal
from subscribers.importing import cells, columns, dates
from subscribers.importing.batch import ATTRIBUTE_LENGTH, Record
from subscribers.importing.choices import Meaning
from subscribers.importing.columns import Role
from subscribers.importing.readers.base import (
    MOST_DISTINCT,
    SHOWN_LENGTH,
    Column,
    ColumnReader,
    Tally,
    Word,
)
from subscribers.models import Status
from subscribers.phrases import gettext as _

ANY_DATE, EMPTY = "(date)", "(empty)"
_LABELS = {ANY_DATE: gettext_lazy("(a date)"), EMPTY: gettext_lazy("(empty)")}
_MOST_LISTED = 40
_FLAGS = {Role.UNSUBSCRIBED: Meaning.UNSUBSCRIBED, Role.BLOCKED: Meaning.BLOCKED}


def key_of(word: str) -> str:
    return unicodedata.normalize("NFKC", word[:SHOWN_LENGTH]).lower() or EMPTY


def label_of(key: str) -> str:
    return str(_LABELS.get(key, key))


class Consents(ColumnReader):
    empties = frozenset()  # an empty cell has a meaning too

    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._chosen = column.choices.meanings.get(str(column.number), {})
        self._dates = dates.Dates(column.choices.date_order, takes_numbers=True)
        self._keys = Tally()
        self._fills_attribute = column.is_known_attribute and not columns.role_of(column.heading)
        self.key_of = lru_cache(MOST_DISTINCT)(self._find_key)
        self._meaning = lru_cache(MOST_DISTINCT)(self._find_meaning)

    def survey(self, column_cells: Sequence[str]) -> None:
        self._keys.add([self.key_of(cell) for cell in column_cells])

    def read(self, cell: str, record: Record) -> None:
        key = self.key_of(cell)
        meaning = self._meaning(key)
        if self._fills_attribute and key != EMPTY:
            record.attributes[self.column.attribute] = cell[:ATTRIBUTE_LENGTH]
        if meaning is Meaning.REJECTED:
            words = _("“%(value)s” under “%(heading)s” is not known: say what it means.")
            raise Refusal(words % {"value": cell[:40], "heading": self.column.heading[:40]})
        if meaning is not Meaning.ACTIVE:
            record.statuses.add(Status(meaning.value))
        if key != ANY_DATE:
            return
        if meaning is Meaning.UNSUBSCRIBED:
            # Where its order is not known, the later reading favours the opt-out.
            moment = self._dates.read(cell) or max(filter(None, self._dates.readings(cell)))
            record.opted_out_at = dates.in_zone(moment, self.column.zone)
        elif self.column.role is Role.SUBSCRIBED:
            joined_at = dates.as_join_date(self._dates.read(cell), self.column.zone)
            if joined_at:
                record.profile.setdefault("joined_at", joined_at)

    def words(self) -> list[Word]:
        return [
            Word(key, label_of(key), rows, self._meaning(key), self._usual(key))
            for key, rows in self._keys.most_common(_MOST_LISTED)
        ]

    def doubts(self) -> Iterator[str]:
        by_meaning = {meaning: Tally() for meaning in Meaning}
        for key, rows in self._keys.items():
            by_meaning[self._meaning(key)][label_of(key)] = rows
        if unknown := by_meaning[Meaning.REJECTED]:
            yield _("Not understood, so their rows are rejected: %s.") % unknown.listed()
        has_only_yes = len(by_meaning[Meaning.ACTIVE]) == len(self._keys) > 1
        is_open = EMPTY in self._keys and EMPTY not in self._chosen
        if self.column.role is Role.SUBSCRIBED and has_only_yes and is_open:
            yield _(
                "No cell says no, and the empty ones count as active. Change that if they mean no."
            )
        if self.column.role is Role.SUBSCRIBED and (doubt := self._dates.doubt()):
            yield doubt

    def _find_key(self, cell: str) -> str:
        if cell in cells.NULLS:
            return EMPTY
        if self._dates.look_at(cell):
            moment = min(filter(None, self._dates.readings(cell)))
            if not dates.stands_for_never(moment) and not dates.is_ahead(moment):
                return ANY_DATE
        return key_of(cell)

    def _find_meaning(self, key: str) -> Meaning:
        return Meaning(self._chosen.get(key) or self._usual(key))

    def _usual(self, key: str) -> Meaning:
        role = self.column.role
        if key == EMPTY:
            # Where only a yes is ever written, an empty cell may be the no.
            yes_or_no = {
                cells.yes_or_no(other, self._keys)
                for other in self._keys
                if other != EMPTY and self._usual(other) is not Meaning.REJECTED
            }
            is_unsure = role is Role.SUBSCRIBED and yes_or_no == {True}
            return Meaning.REJECTED if is_unsure else Meaning.ACTIVE
        if cells.yes_or_no(key, self._keys) is False:
            return Meaning.ACTIVE if role in _FLAGS else Meaning.UNSUBSCRIBED
        if key == ANY_DATE:
            return Meaning.ACTIVE if role is Role.SUBSCRIBED else _FLAGS.get(role, Meaning.REJECTED)
        if moment := self._dates.readings(key.upper()).day_first:
            is_no = role in _FLAGS and dates.stands_for_never(moment)
            return Meaning.ACTIVE if is_no else Meaning.REJECTED
        try:
            if role in _FLAGS:
                return _FLAGS[role] if cells.is_set(key) else Meaning.ACTIVE
            return Meaning(cells.status(key).value)
        except Refusal:
            return Meaning.REJECTED
