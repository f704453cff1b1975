"""Turns a table's rows into batches of subscriber records and rejections."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

from subscribers import attributes, batches, languages, tags, zones
from subscribers.errors import Refusal
from subscribers.importing import cells, columns, tables
from subscribers.importing.columns import Role
from subscribers.importing.new_names import NewNames
from subscribers.importing.tables import Table
from subscribers.models import Bot, ChatType, Status, Subscriber

ATTRIBUTE_LENGTH = 4096
_UNKNOWN_ZONE_ATTRIBUTE = "time_zone_in_file"
_CHAT_TYPES = {**{name: name for name in ChatType.values}, "supergroup": ChatType.GROUP.value}

_status = lru_cache(1000)(cells.status)


@dataclass(slots=True)
class Record:
    line: int
    statuses: set[Status]
    profile: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)

    def absorb(self, later: "Record") -> None:
        self.statuses |= later.statuses
        self.profile |= later.profile
        self.attributes |= later.attributes
        self.tags += later.tags


@dataclass(frozen=True)
class Rejection:
    line: int
    reason: str
    cells: list[str]


@dataclass
class Batch:
    records: dict[int, Record] = field(default_factory=dict)
    met_before: set[int] = field(default_factory=set)
    rejections: list[Rejection] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    rows_read: int = 0


class Reader:
    def __init__(self, table: Table, roles: Sequence[Role]) -> None:
        columns.check(roles, table.sample)
        self._table = table
        self._roles = list(roles)
        self._id_column = roles.index(Role.CHAT_ID)
        self._messenger_column = roles.index(Role.MESSENGER) if Role.MESSENGER in roles else None
        self._names: list[str] = []
        for number, heading in enumerate(table.header, 1):
            name = attributes.name_for(heading or str(number))
            self._names.append(f"{name}_{number}" if name in self._names else name)

    def count_rows(self, bot: Bot | None = None, label: Sequence[str] = ()) -> int:
        """Reads the whole file, so that a file which must be refused changes nothing.

        Given a bot, that includes a file with more tags or attributes than it has room for.
        """
        names = NewNames(bot, label, self._roles, self._names) if bot else None
        total, usable, first_problem = 0, False, ""
        for line, row in self._table.rows():
            total += 1
            try:
                if names:
                    names.add(row)
            except Refusal as problem:
                raise Refusal(f"{_('Line %d:') % line} {problem}") from None
            if not usable:
                try:
                    usable = self._read(line, row) is not None
                except Refusal as problem:
                    first_problem = first_problem or f"{_('Line %d:') % line} {problem}"
        if not usable:
            raise Refusal(first_problem or _("The file has no rows of Telegram subscribers."))
        return total

    def batches(self, already_read: int = 0) -> Iterator[Batch]:
        """Earlier rows are read again on resuming, to know which ids are repeats."""
        seen: set[int] = set()
        batch, size, position, weight = Batch(), batches.size(), 0, 0
        for position, (line, row) in enumerate(self._table.rows(), 1):
            self._add(batch, seen, line, row)
            weight += tables.weight(row)
            if position % size == 0 or position == already_read or weight > tables.MOST_WEIGHT:
                batch.rows_read = position
                yield batch if position > already_read else Batch(rows_read=already_read)
                batch, weight = Batch(), 0
        batch.rows_read = position
        yield batch

    def _add(self, batch: Batch, seen: set[int], line: int, row: list[str]) -> None:
        try:
            found = self._read(line, row)
        except Refusal as problem:
            batch.rejections.append(Rejection(line, str(problem), row))
            return
        if found is None:
            batch.counts["skipped"] += 1
            return
        chat_id, record = found
        if chat_id in seen:
            batch.counts["repeated"] += 1
        if chat_id in batch.records:
            batch.records[chat_id].absorb(record)
            return
        batch.records[chat_id] = record
        (batch.met_before if chat_id in seen else seen).add(chat_id)

    def _read(self, line: int, row: list[str]) -> tuple[int, Record] | None:
        row = row + [""] * (len(self._roles) - len(row))
        messenger = "" if self._messenger_column is None else row[self._messenger_column]
        if messenger and not cells.is_telegram(messenger):
            return None
        chat_id = cells.chat_id(row[self._id_column])
        record, problems = Record(line, set()), []
        if len(row) > len(self._roles):
            problems.append(Refusal(_("The row has more cells than the header has columns.")))
        for role, name, cell in zip(self._roles, self._names, row, strict=False):
            try:
                if cell:
                    _read_cell(record, role, name, cell)
            except Refusal as problem:
                problems.append(problem)
        record.statuses.discard(Status.ACTIVE)
        # An opt-out counts even when something else in its row is wrong.
        if problems and not record.statuses:
            raise problems[0]
        return chat_id, record


def _read_cell(record: Record, role: Role, name: str, cell: str) -> None:
    if role is Role.ATTRIBUTE:
        record.attributes[name] = _at_most(ATTRIBUTE_LENGTH, cell)
    elif role in (Role.FIRST_NAME, Role.LAST_NAME, Role.SOURCE):
        record.profile[role.value] = _at_most(Subscriber.TEXT_LENGTH, cell)
    elif role is Role.USERNAME:
        record.profile["username"] = _at_most(Subscriber.TEXT_LENGTH, cell.removeprefix("@"))
    elif role is Role.LANGUAGE:
        code = languages.code(cell)
        record.profile["language"] = _at_most(Subscriber.TEXT_LENGTH, code)
    elif role is Role.TAGS:
        record.tags += tags.split(cell)
    elif role is Role.STATUS:
        record.statuses.add(_status(cell))
    elif role is Role.SUBSCRIBED:
        record.statuses.add(cells.subscribed(cell))
    elif role in (Role.UNSUBSCRIBED, Role.BLOCKED) and cells.is_set(cell):
        record.statuses.add(Status(role.value))
    elif role is Role.TIME_ZONE and (zone := zones.find(cell)):
        record.profile["time_zone"] = zone
    elif role is Role.TIME_ZONE:
        record.attributes[_UNKNOWN_ZONE_ATTRIBUTE] = _at_most(ATTRIBUTE_LENGTH, cell)
    elif role is Role.CHAT_TYPE and cell.lower() in _CHAT_TYPES:
        record.profile["chat_type"] = _CHAT_TYPES[cell.lower()]
    elif role is Role.TOPIC_ID:
        if not (cell.isdecimal() and len(cell) < 10):
            raise Refusal(_("The forum topic “%s” is not a number.") % cell[:40])
        record.profile["topic_id"] = int(cell)


def _at_most(length: int, cell: str) -> str:
    if len(cell) > length:
        raise Refusal(_("A cell is longer than %d characters.") % length)
    return cell
