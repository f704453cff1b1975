"""Streams rows as CSV or XLSX in which no cell can act as a formula."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache

import xlsxwriter

Cell = str | int | datetime | None
Row = Sequence[Cell]

# A leading apostrophe is guarded too, so that removing one guard always gives the text back.
_NEEDS_GUARD = re.compile(r"'*[=+\-@\t\r]")
_ROWS_PER_SHEET = 1_048_576
_COLUMN_WIDTH = 24  # a date that does not fit is shown as ####
_PIECE = 64 * 1024


class Amount(int):
    """A number that XLSX can add up. Other numbers are ids, which as text are never rounded."""


def guarded(row: Row) -> Row:
    return [cell and _as_text(cell) for cell in row]


def unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _NEEDS_GUARD.match(cell) else cell


def as_csv(rows: Iterable[Row]) -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow(guarded(row))
        if buffer.tell() > _PIECE:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


def as_xlsx(rows: Iterable[Row]) -> Iterator[bytes]:
    """The first row is the header. It is repeated on a new sheet when one is full."""
    with tempfile.TemporaryFile() as file:
        with xlsxwriter.Workbook(
            file, {"constant_memory": True, "remove_timezone": True}
        ) as workbook:
            _fill(workbook, rows)
        file.seek(0)
        yield from iter(lambda: file.read(_PIECE), b"")


def _fill(workbook: xlsxwriter.Workbook, rows: Iterable[Row]) -> None:
    @cache
    def time_format(zone_name: str | None) -> xlsxwriter.format.Format:
        """A cell cannot hold a time zone, so its format names it."""
        return workbook.add_format({"num_format": f'yyyy-mm-dd hh:mm:ss "{zone_name or ""}"'})

    def write(line: int, row: Row) -> None:
        for column, cell in enumerate(row):
            if isinstance(cell, datetime):
                sheet.write_datetime(line, column, cell, time_format(cell.tzname()))
            elif isinstance(cell, Amount):
                sheet.write_number(line, column, cell)
            elif cell not in (None, ""):
                sheet.write_string(line, column, str(_as_text(cell)))

    line, header = _ROWS_PER_SHEET, None
    for row in rows:
        if line == _ROWS_PER_SHEET:
            sheet, line = workbook.add_worksheet(), 0
            sheet.set_column(0, len(row) - 1, _COLUMN_WIDTH)
            sheet.freeze_panes(1, 0)
            if header:
                write(0, header)
                line = 1
        header = header or row
        write(line, row)
        line += 1


def _as_text(cell: Cell) -> str | int | None:
    if isinstance(cell, str):
        return f"'{cell}" if _NEEDS_GUARD.match(cell) else cell
    return cell.isoformat(timespec="seconds") if isinstance(cell, datetime) else cell
