"""Opens a CSV, TSV, XLSX or bare list as a header and numbered rows of text."""

import csv
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO, Any
from xml.parsers.expat import ExpatError

import chardet
from django.utils.translation import gettext as _
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from subscribers.errors import Refusal
from subscribers.importing import cells, columns, workbook_size
from subscribers.spreadsheets import unguard

MOST_MEGABYTES = 200
MOST_UNPACKED_MEGABYTES = workbook_size.MOST_UNPACKED_MEGABYTES
MOST_COLUMNS = 200
MOST_ROW_LENGTH = 1_000_000
MOST_WEIGHT = 1_000_000  # of the rows that are held at once

_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "cp1251",
    "gb18030",
    "cp1250",
    "koi8-r",
    "cp866",
    "big5",
)
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAMPLE_ROWS = 200
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ExpatError,
    LookupError,
    ValueError,
)

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    header: list[str]
    sample: list[list[str]]
    rows: Callable[[], Iterator[Line]]


def check_size(size: int) -> None:
    if size > MOST_MEGABYTES * 1024 * 1024:
        raise Refusal(too_large())


def too_large() -> str:
    return _("The file is larger than %d MB: split it into parts.") % MOST_MEGABYTES


def read(file: IO[bytes]) -> Table:
    """The file must stay open for as long as the table's rows are read."""
    check_size(file.seek(0, io.SEEK_END))
    file.seek(0)
    is_workbook = file.read(4) in _WORKBOOK_SIGNATURES
    lines = _workbook(file) if is_workbook else _text(file)
    top = _first(lines())
    if not top:
        raise Refusal(_("The file is empty."))
    if all(_is_long_number(cell) for _n, row in top for cell in row):
        return _bare_ids(lines)

    first_line, header = _find_header(top)
    sample = [row for number, row in top if number >= first_line]
    header = header or [""] * max(map(len, sample))
    if len(header) > MOST_COLUMNS:
        raise Refusal(_("The file has more than %d columns.") % MOST_COLUMNS)

    def rows() -> Iterator[Line]:
        return (line for line in lines() if line[0] >= first_line and line[1] != header)

    return Table(header, sample, rows)


def weight(row: list[str]) -> int:
    """Roughly the bytes that it takes."""
    return sum(map(len, row)) + 8 * len(row)


def _first(lines: Iterator[Line], count: int = _SAMPLE_ROWS) -> list[Line]:
    found, total = [], 0
    for line in islice(lines, count):
        found.append(line)
        total += weight(line[1])
        if total > MOST_WEIGHT:
            break
    return found


def _bare_ids(lines: Callable[[], Iterator[Line]]) -> Table:
    def rows() -> Iterator[Line]:
        return ((number, [cell]) for number, row in lines() for cell in row)

    return Table([""], [row for _n, row in islice(rows(), _SAMPLE_ROWS)], rows)


def _find_header(top: list[Line]) -> tuple[int, list[str]]:
    """The number of the first line of data, and the headings, if there are any."""
    number, row = max(top[:30], key=lambda line: (_header_score(line[1]), line[0]))
    if _header_score(row):
        return number + 1, row
    for position, (number, row) in enumerate(top):
        if any(map(cells.looks_like_id, row)):
            above = top[position - 1][1] if position else []
            return number, above if len(above) >= len(row) else []
    return top[0][0], []


def _header_score(row: list[str]) -> int:
    row = row[:MOST_COLUMNS]
    if any(map(_is_long_number, row)):
        return 0
    roles = [known[1] for cell in row if (known := columns.recognise(cell[:100]))]
    return len(roles) + 100 * (columns.Role.CHAT_ID in roles)


def _is_long_number(cell: str) -> bool:
    return len(cell) > 4 and cells.looks_like_id(cell)


def _text(file: IO[bytes]) -> Callable[[], Iterator[Line]]:
    file.seek(0)
    data = file.read()
    encoding = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)[
        "encoding"
    ]
    if not encoding:
        raise Refusal(_("The file is neither text nor a spreadsheet: save it as CSV or XLSX."))
    start = data[:20_000].decode(encoding, "ignore").splitlines()[:30]

    def fit(separator: str) -> tuple[int, int]:
        rows = [[cell.strip('" ') for cell in line.split(separator)] for line in start]
        ids = sum(_is_long_number(cell) for row in rows for cell in row)
        return max(map(_header_score, rows), default=0), ids

    return partial(_text_lines, file, encoding, max("\t;,|", key=fit))


def _text_lines(file: IO[bytes], encoding: str, separator: str) -> Iterator[Line]:
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, newline="")
    number = length = 0

    def bounded_lines() -> Iterator[str]:
        # Quotes can carry a row over many lines, so its length is counted until it ends.
        nonlocal length
        while line := text.readline(MOST_ROW_LENGTH + 1):
            length += len(line)
            if length > MOST_ROW_LENGTH:
                raise Refusal(
                    _("Line %(line)d is longer than %(most)d characters: give each person a line.")
                    % {"line": number + 1, "most": MOST_ROW_LENGTH}
                )
            yield line

    # Strict, because a stray quotation mark would otherwise swallow the rows after it.
    reader = csv.reader(bounded_lines(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if tidy := _tidy(row):
                yield number + 1, tidy
            number, length = reader.line_num, 0
    except csv.Error:
        raise Refusal(
            _("Line %d has a stray quotation mark or a huge cell: mend it, or save as XLSX.")
            % (number + 1)
        ) from None
    except UnicodeError:
        raise Refusal(_("The file's text cannot be read: save it as UTF-8 CSV or XLSX.")) from None
    finally:
        if not file.closed:
            text.detach()


def _workbook(file: IO[bytes]) -> Callable[[], Iterator[Line]]:
    try:
        if zipfile.is_zipfile(file):
            workbook_size.check(zipfile.ZipFile(file), file.seek(0, io.SEEK_END))
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [sheet for name in shown if (sheet := book.get_sheet_by_name(name)).height]
    except _DAMAGE:
        raise Refusal(
            _("The spreadsheet is damaged or has a password: save it again as XLSX or CSV.")
        ) from None

    def heading(sheet: Any) -> list[str]:
        return max((row for _n, row in _first(_sheet_lines([sheet]), 30)), key=_header_score)

    sheets = [sheet for sheet in sheets if any(_sheet_lines([sheet]))]
    # The list is on the sheet with the best header, and goes on wherever that is repeated.
    best = max(map(heading, sheets), key=_header_score, default=[])
    return partial(_sheet_lines, [sheet for sheet in sheets if heading(sheet) == best])


def _sheet_lines(sheets: list[Any]) -> Iterator[Line]:
    rows = (row for sheet in sheets for row in sheet.iter_rows())
    for number, row in enumerate(rows, 1):
        if row.count("") == len(row):
            continue
        whole = (int(c) if isinstance(c, float) and c.is_integer() else c for c in row)
        if tidy := _tidy(list(map(str, whole))):
            yield number, tidy


def _tidy(row: list[str]) -> list[str]:
    tidy = [unguard(cell.replace("\0", "").strip()) if cell else "" for cell in row]
    while tidy and not tidy[-1]:
        tidy.pop()
    return tidy
