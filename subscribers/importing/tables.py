"""Opens a CSV, TSV, XLSX or bare list as one header and numbered rows of text."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import IO

from subscribers.errors import Refusal
from subscribers.importing import (
    cells,
    columns,
    headers,
    lines,
    text_files,
    workbooks,
)
from subscribers.importing.columns import Role
from subscribers.importing.headers import MOST_COLUMNS
from subscribers.importing.lines import Line, Lines
from subscribers.importing.workbooks import Sheet
from subscribers.models import Status
from subscribers.phrases import gettext as _

MOST_MEGABYTES = 200

# An added column, which holds the name of a sheet such as "Unsubscribed" in each of its rows.
_SHEET_STATUS = "Status of the sheet"


@dataclass(frozen=True)
class Table:
    header: list[str]
    sample: list[list[str]]
    rows: Lines
    encoding: str = ""  # empty where there is no doubt
    sheets: list[Sheet] = field(default_factory=list)
    sheets_read: list[str] = field(default_factory=list)
    # The numbers of the lines of titles and headings that `rows` has come across.
    passed_over: set[int] = field(default_factory=set)

    def place_of(self, line: int) -> str:
        """Where a line of a later sheet is, since lines are numbered through the whole file."""
        for sheet in reversed(self.sheets[1:]):
            if line > sheet.lines_before:
                place = {"sheet": sheet.name, "row": line - sheet.lines_before}
                return _("(Sheet “%(sheet)s”, row %(row)d)") % place
        return ""


def check_size(size: int) -> None:
    if size > MOST_MEGABYTES * 1024 * 1024:
        raise Refusal(too_large())


def too_large() -> str:
    return _("The file is larger than %d MB: split it into parts.") % MOST_MEGABYTES


def read(file: IO[bytes], encoding: str = "", sheet_names: Sequence[str] = ()) -> Table:
    """The file must stay open for as long as the table's rows are read."""
    check_size(file.seek(0, io.SEEK_END))
    sheets: list[Sheet] = []
    if workbooks.is_one(file):
        sheets, encoding = workbooks.sheets(file), ""
        parts = _choose([_part_of(sheet, file) for sheet in sheets], sheets, sheet_names)
    else:
        text, encoding = text_files.read(file, encoding)
        parts = [_Part(text)]
    return _table(parts, encoding, sheets)


def read_as_shown(
    file: IO[bytes], is_key: Callable[[str], bool], encoding: str = "", sheet_name: str = ""
) -> Table:
    """One sheet, which need have no chat ids, with its numbers and dates as it shows them.

    `is_key` tells the headings of columns that can name a person.
    """
    check_size(file.seek(0, io.SEEK_END))
    find_header = partial(headers.find_without_ids, is_key=is_key)
    if workbooks.is_one(file):
        sheet = _one_sheet(workbooks.sheets(file), sheet_name, is_key)
        return _table([_Part(sheet.lines_as_shown(file), find_header=find_header)], "", [])

    def score(row: list[str]) -> int:
        return headers.score(row) + sum(map(is_key, row[:MOST_COLUMNS])) * len(row[:MOST_COLUMNS])

    text, encoding = text_files.read(file, encoding, score)
    return _table([_Part(text, find_header=find_header)], encoding, [])


def _part_of(sheet: Sheet, file: IO[bytes]) -> "_Part":
    """An external id that the sheet shows as 00420 is another than 420."""
    part = _Part(sheet.lines, sheet.name)
    for column, heading in enumerate(part.headings):
        has_numbers = any(cell.isdecimal() for row in part.sample for cell in row[column:][:1])
        if has_numbers and columns.role_of(heading) is Role.EXTERNAL_ID:
            return _Part(sheet.lines_with_zeros(file, column), sheet.name)
    return part


def _one_sheet(sheets: list[Sheet], name: str, is_key: Callable[[str], bool]) -> Sheet:
    """Sheets are never joined, since one may hold last month's values."""

    def names_people(sheet: Sheet) -> bool:
        top = lines.first(sheet.lines())
        return any(map(is_key, headers.find_without_ids(top, is_key)[1][:MOST_COLUMNS]))

    shown = [sheet for sheet in sheets if not sheet.is_hidden]
    if name and not (shown := [each for each in shown if each.name.lower() == name.lower()]):
        raise Refusal(_("The file has no sheet “%s” with anything on it.") % name)
    if not (found := list(filter(names_people, shown)) or shown):
        raise Refusal(_("The file is empty."))
    if found[1:]:
        words = _("The file has several sheets: %s. Name the one that you mean.")
        raise Refusal(words % ", ".join(sheet.name for sheet in found))
    return found[0]


def _table(parts: list["_Part"], encoding: str, sheets: list[Sheet]) -> Table:
    if not any(part.top for part in parts):
        raise Refusal(_("The file is empty."))

    layout = _Layout(parts)
    sample = [row for part in parts for _n, row in lines.first(layout.rows_of(part))]
    layout.finish()
    names = [part.name for part in parts if part.name]
    return Table(layout.header, sample, layout.rows, encoding, sheets, names, layout.passed_over)


class _Part:
    """A text file, or one sheet."""

    def __init__(
        self,
        source: Lines,
        name: str = "",
        find_header: Callable[[list[Line]], Line] = headers.find,
    ) -> None:
        self.lines, self.name = source, name
        self.top = lines.first(source())
        if _is_bare_list([row for _n, row in self.top]):
            self.lines = lambda: ((number, [cell]) for number, row in source() for cell in row)
            self.top = lines.first(self.lines())
        self.header_line, self.headings = find_header(self.top) if self.top else (0, [])
        self.sample = [row for number, row in self.top if number > self.header_line]
        if len(self.headings) > MOST_COLUMNS:
            raise _too_wide()

    @cached_property
    def id_column(self) -> int | None:
        width = min(max(map(len, self.sample), default=0), MOST_COLUMNS)
        roles = columns.guess(self.headings or [""] * width, self.sample)
        return roles.index(Role.CHAT_ID) if Role.CHAT_ID in roles else None

    @property
    def is_of_opt_outs(self) -> bool:
        return cells.status_in_words(self.name) not in (None, Status.ACTIVE)


class _Layout:
    """Puts the rows of all parts under one header, whatever order each has its columns in."""

    def __init__(self, parts: list[_Part]) -> None:
        self._parts = sorted(parts, key=lambda part: not part.headings)
        self.header = list(self._parts[0].headings)
        self.passed_over: set[int] = set()
        self._is_finished = False
        if not self.header:
            self.header += [""] * max(len(row) for part in parts for row in part.sample)

    def finish(self) -> None:
        """The columns are now shown to staff, so none may be added."""
        self._is_finished = True
        if len(self.header) > MOST_COLUMNS:
            raise _too_wide()

    def rows(self) -> Iterator[Line]:
        for part in self._parts:
            yield from self.rows_of(part)

    def rows_of(self, part: _Part) -> Iterator[Line]:
        places, id_column = self._places_of(part), part.id_column or 0
        status_place = None
        if part.is_of_opt_outs:
            status_place = headers.places(self.header, [_SHEET_STATUS])[0]
        for number, row in part.lines():
            if number <= part.header_line and not headers.holds_a_chat_id(row):
                self.passed_over.add(number)
                continue
            # Most rows are told from a header at a glance, by the digit that ends their id.
            if id_column >= len(row) or not row[id_column][-1:].isdigit():
                if headers.is_rule(row):
                    self.passed_over.add(number)
                    continue
                if row == part.headings:
                    places = self._places_of(part)
                    self.passed_over.add(number)
                    continue
                if headers.is_another_header(row, self.header):
                    places = self._places_under(row, number)
                    self.passed_over.add(number)
                    continue
            if places:
                row = self._moved(row, places)
            if status_place is not None:
                row = [
                    *row[:status_place],
                    *[""] * (status_place - len(row)),
                    part.name,
                    *row[status_place + 1 :],
                ]
            yield number, row

    def _places_of(self, part: _Part) -> list[int]:
        """Where a part's columns go. The list is empty if they are in place."""
        first = self._parts[0]
        if part is first or first.id_column is None or part.id_column is None:
            return self._places_under(part.headings, part.header_line) if part.headings else []
        if not part.headings:
            return [] if part.id_column == first.id_column else [first.id_column]
        # Both id columns were found, by their headings or by their values.
        headings = list(part.headings)
        headings[part.id_column] = self.header[first.id_column]
        return self._places_under(headings, part.header_line)

    def _places_under(self, headings: list[str], line: int) -> list[int]:
        width = len(self.header)
        places = headers.places(self.header, headings)
        if self._is_finished and len(self.header) > width:
            added = self.header[width]
            del self.header[width:]
            words = _(
                "Line %(line)d starts another list, with the new column “%(heading)s”. "
                "Import each list as a file of its own."
            )
            raise Refusal(words % {"line": line, "heading": added})
        return [] if places == list(range(len(self.header))) else places

    def _moved(self, row: list[str], places: list[int]) -> list[str]:
        moved = [""] * len(self.header)
        for place, cell in zip(places, row, strict=False):
            moved[place] = cell
        # Cells without a heading stay beyond the header, so that the row is rejected.
        return moved + row[len(places) :]


def _choose(parts: list[_Part], sheets: list[Sheet], names: Sequence[str]) -> list[_Part]:
    """The sheets that staff name, or else those that are shown and have chat ids."""
    if missing := set(names) - {sheet.name for sheet in sheets}:
        raise Refusal(_("The file has no sheet “%s” with anything on it.") % min(missing))
    if names:
        return [part for part in parts if part.name in names]
    shown = [part for part, sheet in zip(parts, sheets, strict=True) if not sheet.is_hidden]
    return [part for part in shown if part.id_column is not None] or shown[:1]


def _is_bare_list(rows: list[list[str]]) -> bool:
    """Whether the rows hold only ids, however many each. An id beside a phone number is a table."""
    if not rows or not all(cells.is_long_number(cell) for row in rows for cell in row):
        return False
    if len(rows) == 1 or {len(row) for row in rows} != {2}:
        return True
    return bool({len(row[0]) for row in rows} & {len(row[1]) for row in rows})


def _too_wide() -> Refusal:
    return Refusal(_("The file has more than %d columns.") % MOST_COLUMNS)
