"""Turns a table into batches of records, in two passes: one to decide how each column is read,
and one to read it so."""

import re
from collections.abc import Callable, Iterator, Sequence
from zoneinfo import ZoneInfo

from django.utils import timezone

from subscribers import attributes, batches, external_ids, phrases
from subscribers.errors import Refusal
from subscribers.importing import cells, columns, lines
from subscribers.importing.batch import Batch, Record, Rejection
from subscribers.importing.choices import Choices
from subscribers.importing.columns import Role
from subscribers.importing.lines import Line
from subscribers.importing.new_names import NewNames
from subscribers.importing.readers import profile
from subscribers.importing.readers.attributes import Attributes
from subscribers.importing.readers.base import Column, ColumnReader, Finding
from subscribers.importing.readers.consent import Consents
from subscribers.importing.readers.doubtful import DoubtfulAttributes
from subscribers.importing.readers.ids import ChatIds, ExternalIds, Messengers
from subscribers.importing.repeats import Repeats
from subscribers.importing.tables import Table
from subscribers.models import Bot
from subscribers.phrases import gettext as _

_READERS: dict[Role, Callable[[Column], ColumnReader]] = {
    Role.CHAT_ID: ChatIds,
    Role.EXTERNAL_ID: ExternalIds,
    Role.MESSENGER: Messengers,
    Role.USERNAME: profile.Usernames,
    Role.TOPIC_ID: profile.Topics,
    Role.ATTRIBUTE: Attributes,
    Role.IGNORE: ColumnReader,
    Role.FIRST_NAME: profile.FirstNames,
    Role.JOINED: profile.JoinDates,
    **dict.fromkeys((Role.LAST_NAME, Role.SOURCE), profile.Texts),
    **dict.fromkeys((Role.LANGUAGE, Role.TIME_ZONE, Role.CHAT_TYPE), profile.Names),
    **dict.fromkeys(columns.OF_CONSENT, Consents),
}
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|итого:?|всего:?|合计|总计", re.IGNORECASE)
_SURVEYED_AT_ONCE = 2000


class Reader:
    def __init__(
        self,
        table: Table,
        roles: Sequence[Role],
        choices: Choices | None = None,
        bot: Bot | None = None,
    ) -> None:
        columns.check(roles, table.sample, table.header)
        self._table, self._bot = table, bot
        self._readers = list(_readers(table, roles, choices or Choices(), bot))
        self._ids = next((r for r in self._readers if isinstance(r, ChatIds)), None)
        self._external = next((r for r in self._readers if isinstance(r, ExternalIds)), None)
        self._messengers = [reader for reader in self._readers if isinstance(reader, Messengers)]
        self._steps = [(reader.empties, reader.read) for reader in self._readers]
        self._repeats = Repeats()
        self._total: int | None = None
        self._last_line = 0

    def survey(
        self, label: Sequence[str] = (), keep_alive: Callable[[], object] = lambda: None
    ) -> int:
        """Looks at the whole file, and returns its number of rows.

        So a file that must be refused changes nothing, as when the bot has no room for its tags.
        """
        if self._total is not None:
            return self._total
        names = NewNames(self._bot, label, self._readers) if self._bot else None
        total, rows = 0, self._table.rows()
        while some := lines.first(rows, _SURVEYED_AT_ONCE):
            padded = [(line, self._padded(row)) for line, row in some]
            chat_cells = self._chat_cells(padded)
            self._repeats.survey(chat_cells, total)
            if self._external:
                own_cells = (row[self._external.column.number] for _line, row in padded)
                self._external.survey_pairs(zip(own_cells, chat_cells, strict=True))
            total, self._last_line = total + len(some), some[-1][0]
            self._survey_rows(padded, names)
            keep_alive()
        self._repeats.end_survey()
        for reader in self._readers:
            reader.decide()
        self._total = total
        return total

    def findings(self) -> list[Finding]:
        self.survey()
        return [reader.finding() for reader in self._readers]

    def count_rows(self) -> int:
        """Refuses a file of which no row can be used."""
        total, first_problem = self.survey(), ""
        for line, row, chat_cell in self._rows():
            batch = Batch()
            self._add(batch, line, row, chat_cell)
            if batch.records:
                return total
            if batch.rejections and not first_problem:
                first_problem = phrases.join(
                    " ", [_("Line %d:") % line, batch.rejections[0].reason]
                )
        raise Refusal(first_problem or _("The file has no rows of Telegram subscribers."))

    def batches(self, already_read: int = 0) -> Iterator[Batch]:
        """Earlier rows are read again on resuming, since a later row may repeat their ids."""
        self.survey()
        for batch in self._repeats.merged(self._unmerged_batches(already_read)):
            yield batch if batch.rows_read > already_read else Batch(rows_read=already_read)

    def records(self) -> Iterator[tuple[list[str], Record | Refusal]]:
        """Each row with what it says, for a file whose people need not have chats."""
        self.survey()
        for line, row in self._table.rows():
            try:
                yield row, self._read(line, self._padded(row))
            except Refusal as problem:
                yield row, problem

    def _rows(self) -> Iterator[tuple[int, list[str], str]]:
        """Each row with its line before it, and its cell of chat ids after it."""
        rows = self._table.rows()
        while some := lines.first(rows, _SURVEYED_AT_ONCE):
            for (line, row), chat_cell in zip(some, self._chat_cells(some), strict=True):
                yield line, row, chat_cell

    def _chat_cells(self, some: list[Line]) -> list[str]:
        """A row without a chat id gets that of the chat which has its external id, if one does."""
        given = [_cell(self._ids, row) for _line, row in some]
        if not (self._external and self._bot) or all(given):
            return given
        own = [self._external.id_in(_cell(self._external, row)) for _line, row in some]
        holders = external_ids.chat_ids(self._bot.pk, own)
        return [cell or str(holders.get(each, "")) for cell, each in zip(given, own, strict=True)]

    def _chat_id(self, row: list[str], chat_cell: str) -> int:
        if self._ids and (_cell(self._ids, row) or not _cell(self._external, row)):
            return self._ids.chat_id(chat_cell)
        if chat_cell:
            return int(chat_cell)
        if not (cell := _cell(self._external, row)):
            raise Refusal(_("The external id is missing."))
        words = _("No chat has the external id “%s”: give its chat id, or send a connect link.")
        raise Refusal(words % cells.external_id(cell)[:40])

    def _unmerged_batches(self, already_read: int) -> Iterator[Batch]:
        batch, size, position, weight = Batch(), batches.size(), 0, 0
        for position, (line, row, chat_cell) in enumerate(self._rows(), 1):
            self._add(batch, line, row, chat_cell)
            weight += lines.weight(row)
            if position % size == 0 or position == already_read or weight > lines.MOST_WEIGHT:
                batch.rows_read = position
                yield batch
                batch, weight = Batch(rows_before=position), 0
        batch.rows_read = position
        yield batch

    def _survey_rows(self, some: list[Line], names: NewNames | None) -> None:
        for reader in self._messengers:
            reader.survey([row[reader.column.number] for _line, row in some])
            some = [(n, row) for n, row in some if not reader.is_other(row[reader.column.number])]
        for line, row in some:
            try:
                if names:
                    names.add(row)
            except Refusal as problem:
                raise Refusal(phrases.join(" ", [_("Line %d:") % line, problem])) from None
        by_column = zip(*(row for _line, row in some), strict=False)
        for each, column_cells in zip(self._readers, by_column, strict=False):
            if each not in self._messengers:
                each.survey(column_cells)

    def _add(self, batch: Batch, line: int, given: list[str], chat_cell: str) -> None:
        row, chat_id = self._padded(given), None
        if self._messengers and any(r.is_other(row[r.column.number]) for r in self._messengers):
            batch.counts["skipped"] += 1
            return
        try:
            if line == self._last_line and _TOTAL.fullmatch(row[0]):
                raise Refusal(_("This is the row of totals."))
            chat_id = self._chat_id(row, chat_cell)
            record = self._read(line, row)
        except Refusal as problem:
            reason = phrases.join(" ", filter(None, [problem, self._table.place_of(line)]))
            batch.rejections.append(Rejection(line, reason, given, chat_id))
            return
        if self._external:
            record.cells = given
        if chat_id in batch.records:
            batch.counts["repeated"] += 1
            batch.records[chat_id].absorb(record)
        else:
            batch.records[chat_id] = record

    def _read(self, line: int, row: list[str]) -> Record:
        record, problems = Record(line, set()), []
        if len(row) > len(self._readers):
            problems.append(Refusal(_("The row has more cells than the header has columns.")))
        for (empties, read), cell in zip(self._steps, row, strict=False):
            try:
                if cell not in empties:
                    read(cell, record)
            except Refusal as problem:
                problems.append(problem)
        # An opt-out counts even when something else in its row is wrong.
        if problems and not record.statuses:
            raise problems[0]
        return record

    def _padded(self, row: list[str]) -> list[str]:
        return row + [""] * (len(self._readers) - len(row))


def _cell(reader: ColumnReader | None, row: list[str]) -> str:
    """Empty if there is no such column, or the cell says that it is."""
    if reader and reader.column.number < len(row):
        cell = row[reader.column.number]
        return "" if cell in reader.empties else cell
    return ""


def _readers(
    table: Table, roles: Sequence[Role], choices: Choices, bot: Bot | None
) -> Iterator[ColumnReader]:
    zone = ZoneInfo(bot.time_zone) if bot else timezone.get_default_timezone()
    known = attributes.names(bot) if bot else []
    surely_attributes = {*choices.attributes, *columns.exported_attributes(table.header)}
    names: list[str] = []
    for number, (heading, role) in enumerate(zip(table.header, roles, strict=False)):
        name = attributes.name_for(heading or str(number + 1))
        names.append(f"{name}_{number + 1}" if name in names else name)
        column = Column(number, heading, role, names[-1], choices, zone, names[-1] in known)
        if role is Role.TAGS:
            yield profile.Tags(column, [row[number] for row in table.sample if number < len(row)])
        elif role is Role.ATTRIBUTE and number not in surely_attributes:
            yield DoubtfulAttributes(column)
        else:
            yield _READERS[role](column)
