"""Streams rows as CSV or XLSX in which no cell can act as a formula."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from types import NoneType

from subscribers import xlsx_files

Cell = xlsx_files.Cell
Row = Sequence[Cell]

# A leading apostrophe is guarded too, so that removing one guard always gives the text back.
_NEEDS_GUARD = re.compile(r"'*[=+\-@\t\r]")
_RISKY_STARTS = "'=+-@\t\r"  # which are quicker to look for
_PIECE = 64 * 1024


class Amount(int):
    """A number that XLSX can add up. Other numbers are ids, which as text are never rounded."""


_NO_TEXT = (Amount, datetime, NoneType)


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
    """The first row is the header."""
    cells = map(_for_xlsx, rows)
    with tempfile.TemporaryFile() as file:
        xlsx_files.write(file, next(cells), cells)
        file.seek(0)
        yield from iter(lambda: file.read(_PIECE), b"")


def _for_xlsx(row: Row) -> Row:
    return [cell if isinstance(cell, _NO_TEXT) else _guarded(str(cell)) for cell in row]


def _as_text(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return _guarded(cell)
    return cell.isoformat(timespec="seconds") if isinstance(cell, datetime) else cell


def _guarded(text: str) -> str:
    return f"'{text}" if text[:1] in _RISKY_STARTS and _NEEDS_GUARD.match(text) else text
