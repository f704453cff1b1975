"""Reads a spreadsheet's sheets as lines of cells, numbered on from one sheet to the next."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import IO
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from subscribers.errors import Refusal
from subscribers.importing import cell_formats, lines, workbook_size
from subscribers.importing.lines import Line, Lines
from subscribers.phrases import gettext as _

_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ExpatError,
    LookupError,
    ValueError,
    OverflowError,
)


@dataclass(frozen=True)
class Sheet:
    name: str
    is_hidden: bool
    lines_before: int
    content: CalamineSheet

    @cached_property
    def rows(self) -> int:
        return sum(row.count("") < len(row) for row in self.content.iter_rows())

    def lines(self) -> Iterator[Line]:
        for number, row in enumerate(self.content.iter_rows(), self.lines_before + 1):
            if row.count("") == len(row):
                continue
            whole = (int(c) if isinstance(c, float) and c.is_integer() else c for c in row)
            if tidy := lines.tidy(list(map(str, whole))):
                yield number, tidy

    def lines_with_zeros(self, file: IO[bytes], column: int) -> Lines:
        """The sheet's lines, with the leading zeros that a format gives one column's numbers."""
        with _refusing_damage():
            shown = cell_formats.of_sheet(file, self.name)
        place = column + (self.content.start[1] if self.content.start else 0)

        def read() -> Iterator[Line]:
            for number, row in self.lines():
                digits = shown.get((number - self.lines_before - 1, place), "")
                if digits.isdecimal() and row[column].isdecimal():
                    row[column] = digits
                yield number, row

        return read

    def lines_as_shown(self, file: IO[bytes]) -> Lines:
        """The sheet's numbered lines, with each cell in its own format."""
        with _refusing_damage():
            shown = cell_formats.of_sheet(file, self.name)
        first_column = self.content.start[1] if self.content.start else 0

        def read() -> Iterator[Line]:
            for number, row in enumerate(self.content.iter_rows()):
                cells = [
                    shown[number, column] if (number, column) in shown else _unformatted(cell)
                    for column, cell in enumerate(row, first_column)
                ]
                if tidy := lines.tidy(cells):
                    yield number + 1, tidy

        return read


def _unformatted(cell: object) -> str:
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits, and so hides the noise in a sum such as 0.1 + 0.2.
        return str(int(cell)) if cell.is_integer() else f"{Decimal(f'{cell:.15g}'):f}"
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def is_one(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(4) in _SIGNATURES


def sheets(file: IO[bytes]) -> list[Sheet]:
    """The sheets that are not empty."""
    found, lines_before = [], 0
    with _refusing_damage():
        if zipfile.is_zipfile(file):
            workbook_size.check(zipfile.ZipFile(file), file.seek(0, io.SEEK_END))
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        for about in workbook.sheets_metadata:
            content = workbook.get_sheet_by_name(about.name)
            sheet = Sheet(
                about.name, about.visible != SheetVisibleEnum.Visible, lines_before, content
            )
            if content.end and any(sheet.lines()):
                found.append(sheet)
                lines_before += content.end[0] + 1
    return found


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise Refusal(
            _("The spreadsheet is damaged or has a password: save it again as XLSX or CSV.")
        ) from None
