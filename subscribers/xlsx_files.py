"""Writes a long table as XLSX.

XlsxWriter makes the workbook around the sheets. Their cells are written here, because it takes
several times as long over them as the database does.
"""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from html import escape
from itertools import chain, count, islice
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

Cell = str | int | datetime | None

_ROWS_PER_SHEET, _CHARACTERS_PER_CELL = 1_048_576, 32_767
_ROWS_AT_ONCE = 500
_COLUMN_WIDTH = 24  # a date that does not fit is shown as ####
_DAY_ZERO, _DAY = datetime(1899, 12, 30, tzinfo=UTC), timedelta(days=1)
# What XML cannot hold is spelled as _x0007_, and so is the start of a text that looks like that.
_SPELLED = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SHEET_START = (
    '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
    '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
    "</sheetView></sheetViews>"
    '<cols><col min="1" max="%d" width="%d" customWidth="1"/></cols><sheetData>'
)


def write(file: IO[bytes], header: Sequence[Cell], rows: Iterable[Sequence[Cell]]) -> None:
    """The header is repeated on a new sheet when one is full."""
    styles = defaultdict[str | None, int](count(1).__next__)  # of times, by their zones' names
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for number, own in enumerate(_by_sheet(iter(rows)), 1):
            with archive.open(f"xl/worksheets/sheet{number}.xml", "w") as sheet:
                sheet.writelines(map(str.encode, _sheet(header, own, styles)))
        with ZipFile(_empty_workbook(number, styles)) as empty:
            for name in empty.namelist():
                if not name.startswith("xl/worksheets/"):
                    archive.writestr(name, empty.read(name))


def _by_sheet(rows: Iterator[Sequence[Cell]]) -> Iterator[Iterable[Sequence[Cell]]]:
    yield islice(rows, _ROWS_PER_SHEET - 1)
    for first in rows:
        yield chain([first], islice(rows, _ROWS_PER_SHEET - 2))


def _sheet(
    header: Sequence[Cell], rows: Iterable[Sequence[Cell]], styles: Mapping[str | None, int]
) -> Iterator[str]:
    text = lru_cache(1000)(_text)  # most columns repeat a few
    pieces = [_SHEET_START % (len(header), _COLUMN_WIDTH)]
    for number, row in enumerate(chain([header], rows), 1):
        line = str(number)
        cells = [
            f"{column}{line}{text(cell) if isinstance(cell, str) else _number(cell, styles)}"
            for column, cell in zip(_cell_starts(len(row)), row, strict=True)
            if cell or cell == 0
        ]
        pieces.append(f'<row r="{line}">{"".join(cells)}</row>')
        if number % _ROWS_AT_ONCE == 0:
            yield "".join(pieces)
            pieces.clear()
    yield "".join(pieces) + "</sheetData></worksheet>"


@lru_cache(100)
def _cell_starts(width: int) -> list[str]:
    return [f'<c r="{xl_col_to_name(number)}' for number in range(width)]


def _text(text: str) -> str:
    """The rest of a cell, after its place."""
    if not text.isalnum() or len(text) > _CHARACTERS_PER_CELL:
        text = escape(text[:_CHARACTERS_PER_CELL], quote=False)
        text = _SPELLED.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    space = "" if text == text.strip() else ' xml:space="preserve"'
    return f'" t="inlineStr"><is><t{space}>{text}</t></is></c>'


def _number(cell: int | datetime, styles: Mapping[str | None, int]) -> str:
    if isinstance(cell, int):
        return f'"><v>{cell}</v></c>'
    days = (datetime.combine(cell, cell.time(), UTC) - _DAY_ZERO) / _DAY
    return f'" s="{styles[cell.tzname()]}"><v>{days:.10f}</v></c>'


def _empty_workbook(sheets: int, zone_names: Iterable[str | None]) -> IO[bytes]:
    """A cell cannot hold a time zone, so its style names it. They are numbered as first used."""
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as workbook:
        first, *_others = (workbook.add_worksheet() for _number in range(sheets))
        for line, name in enumerate(zone_names):
            style = workbook.add_format({"num_format": f'yyyy-mm-dd hh:mm:ss "{name or ""}"'})
            first.write_blank(line, 0, None, style)
    return file
