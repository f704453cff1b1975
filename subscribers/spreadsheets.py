"""Streams rows as CSV or XLSX in which no cell can act as a formula."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence

import xlsxwriter

Row = Sequence[str | int | None]

# A leading apostrophe is guarded too, so that removing one guard always gives the text back.
_NEEDS_GUARD = re.compile(r"'*[=+\-@\t\r]")
_ROWS_PER_SHEET = 1_048_576
_PIECE = 64 * 1024


def guarded(row: Row) -> Row:
    return list(map(_guard, row))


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
        with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
            line, header = _ROWS_PER_SHEET, None
            for row in rows:
                if line == _ROWS_PER_SHEET:
                    sheet, line = book.add_worksheet(), 0
                    if header:
                        _write(sheet, 0, header)
                        line = 1
                header = header or row
                _write(sheet, line, row)
                line += 1
        file.seek(0)
        yield from iter(lambda: file.read(_PIECE), b"")


def _write(sheet: xlsxwriter.worksheet.Worksheet, line: int, row: Row) -> None:
    # Ids too are written as text, which a spreadsheet neither evaluates nor rounds.
    for column, cell in enumerate(row):
        if cell not in (None, ""):
            sheet.write_string(line, column, str(_guard(cell)))


def _guard(cell: str | int | None) -> str | int | None:
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_GUARD.match(cell) else cell
