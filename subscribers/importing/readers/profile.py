"""The columns that fill a subscriber's own fields."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from subscribers import tags
from subscribers.errors import Refusal
from subscribers.importing import cells, columns, dates, spellings
from subscribers.importing.batch import ATTRIBUTE_LENGTH, Record
from subscribers.importing.columns import Role
from subscribers.importing.readers.base import MOST_DISTINCT, Column, ColumnReader, Tally, at_most
from subscribers.models import ChatType, Subscriber
from subscribers.phrases import gettext as _

_CHAT_TYPES = {**{name: name for name in ChatType.values}, "supergroup": ChatType.GROUP.value}
_FINDERS: dict[Role, Callable[[str], str | None]] = {
    Role.LANGUAGE: spellings.language,
    Role.TIME_ZONE: spellings.zone,
    Role.CHAT_TYPE: lambda cell: _CHAT_TYPES.get(cell.lower()),
}
_LIST = re.compile(r"\[([^][]*)\]|\{([^{}]*)\}")


class Texts(ColumnReader):
    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._field = column.role.value

    def shown(self, cell: str) -> str:
        return at_most(Subscriber.TEXT_LENGTH, cell)

    def read(self, cell: str, record: Record) -> None:
        record.profile[self._field] = self.shown(cell)


class FirstNames(Texts):
    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._may_be_whole = not columns.names_only_first_names(column.heading)

    def read(self, cell: str, record: Record) -> None:
        record.profile["first_name"] = self.shown(cell)
        record.has_whole_name = self._may_be_whole


class Usernames(Texts):
    def shown(self, cell: str) -> str:
        return super().shown(cells.BEFORE_A_USERNAME.sub("", cell))


class Topics(ColumnReader):
    def shown(self, cell: str) -> str:
        if not (cell.isdecimal() and len(cell) < 10):
            raise Refusal(_("The forum topic “%s” is not a number.") % cell[:40])
        return cell

    def read(self, cell: str, record: Record) -> None:
        record.profile["topic_id"] = int(self.shown(cell))


class Names(ColumnReader):
    """Reads languages, zones or chat types. One that is not understood becomes an attribute."""

    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._find = lru_cache(MOST_DISTINCT)(_FINDERS[column.role])
        self._field = column.role.value
        self._unknown = Tally()
        self._has_offsets = False

    def look_at(self, filled: list[str]) -> None:
        self._unknown.add([cell for cell in filled if not self._find(cell)])
        found = filter(None, map(self._find, set(filled)))
        self._has_offsets |= any(name.startswith("Etc/GMT") for name in found)

    def shown(self, cell: str) -> str:
        return self._find(cell) or ""

    def read(self, cell: str, record: Record) -> None:
        if name := self._find(cell):
            record.profile[self._field] = name
        else:
            record.attributes[f"{self._field}_in_file"] = at_most(ATTRIBUTE_LENGTH, cell)

    def notes(self) -> Iterator[str]:
        if self._has_offsets:
            yield _("An offset has no summer time, and its sign is reversed: UTC+3 is Etc/GMT-3.")

    def doubts(self) -> Iterator[str]:
        if self._unknown:
            words = _("Not understood, and so kept in the attribute %(name)s: %(values)s.")
            yield words % {"name": f"{self._field}_in_file", "values": self._unknown.listed()}


class Tags(ColumnReader):
    def __init__(self, column: Column, sample: list[str]) -> None:
        super().__init__(column)
        self._are_lists = all(_LIST.fullmatch(cell) for cell in sample if cell not in self.empties)
        self.names_in = lru_cache(MOST_DISTINCT)(self._names_in)

    def _names_in(self, cell: str) -> list[str]:
        found = _LIST.fullmatch(cell)
        # Among plain tags, [VIP] is a tag too.
        if not found or not (self._are_lists or re.search("['\",]|^..$", cell)):
            return tags.split(cell)
        with suppress(ValueError, RecursionError):
            return tags.split(",".join(str(name) for name in json.loads(cell) if name is not None))
        names = (name.strip("'\" ") for name in tags.split(cell[1:-1]))
        return list(filter(None, names))

    def shown(self, cell: str) -> str:
        return ", ".join(self.names_in(cell))

    def read(self, cell: str, record: Record) -> None:
        record.tags += self.names_in(cell)


class JoinDates(ColumnReader):
    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._dates = dates.Dates(column.choices.date_order, takes_numbers=True)
        self._unknown = Tally()

    def look_at(self, filled: list[str]) -> None:
        self._unknown.add([cell for cell in filled if not self._dates.look_at(cell)])

    def shown(self, cell: str) -> str:
        moment = self._moment(cell)
        return moment.isoformat(" ", "minutes") if moment else ""

    def read(self, cell: str, record: Record) -> None:
        if moment := self._moment(cell):
            record.profile["joined_at"] = moment
        if self.column.is_known_attribute:
            record.attributes[self.column.attribute] = at_most(ATTRIBUTE_LENGTH, cell)

    def _moment(self, cell: str) -> datetime | None:
        return dates.as_join_date(self._dates.read(cell), self.column.zone)

    def doubts(self) -> Iterator[str]:
        otherwise = _("Those without a join date count as joining on the day of the import.")
        if doubt := self._dates.doubt():
            yield f"{doubt} {otherwise}"
        if self._unknown:
            yield _("Not understood as dates: %s.") % self._unknown.listed() + f" {otherwise}"
