"""Reads a CSV, a TSV or a bare list as lines of cells."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

import chardet

from subscribers.errors import Refusal
from subscribers.importing import cells, headers, lines
from subscribers.importing.lines import Line, Lines
from subscribers.phrases import gettext as _

MOST_ROW_LENGTH = 1_000_000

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


def read(
    file: IO[bytes], given_encoding: str, score: Callable[[list[str]], int] = headers.score
) -> tuple[Lines, str]:
    """A file's lines, and its encoding if that is worth telling, as Unicode and ASCII are not."""
    file.seek(0)
    data = file.read()
    encoding = given_encoding or _guess_encoding(data)
    try:
        start = data[:20_000].decode(encoding, "ignore").splitlines()[:30]
    except (LookupError, ValueError):
        raise Refusal(_("“%s” is not an encoding, such as utf-8 or cp1251.") % encoding) from None

    def fit(separator: str) -> tuple[int, int, int]:
        rows = [[cell.strip('" ') for cell in line.split(separator)] for line in start]
        ids = sum(cells.is_long_number(cell) for row in rows for cell in row)
        return max(map(score, rows), default=0), ids, sum(len(row) > 1 for row in rows)

    separator = max("\t;,|", key=fit)
    if fit(separator)[:2] == (0, 0) and fit(" ")[1] > len(start):
        separator = " "  # several ids to a line
    is_certain = not given_encoding and (encoding.lower().startswith("utf") or data.isascii())
    return partial(_lines, file, encoding, separator), "" if is_certain else encoding


def _guess_encoding(data: bytes) -> str:
    if _is_plain_utf_8(data):  # chardet would load 23 MB, only to tell the language
        return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)
    if not found["encoding"]:
        raise Refusal(_("The file is neither text nor a spreadsheet: save it as CSV or XLSX."))
    return found["encoding"]


def _is_plain_utf_8(data: bytes) -> bool:
    """UTF-16 and binary files can be valid UTF-8 too, but have control characters."""
    try:
        data.decode()
    except UnicodeError:
        return False
    return not re.search(rb"[\0-\x08\x0e-\x1f]", data)


def _lines(file: IO[bytes], encoding: str, separator: str) -> Iterator[Line]:
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, newline="")
    number = length = 0
    # Spaces that line columns up after a closing quotation mark. A doubled mark closes nothing.
    padding = re.compile(rf'(?<!")((?:"")*") +(?=[{separator}\r\n]|$)')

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
            line = line.removeprefix("\ufeff")  # files that were joined have one in the middle
            yield padding.sub(r"\1", line) if '" ' in line else line

    # Strict, because a stray quotation mark would otherwise swallow the rows after it.
    reader = csv.reader(bounded_lines(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if tidy := lines.tidy(row):
                yield number + 1, tidy
            number, length = reader.line_num, 0
    except csv.Error:
        raise Refusal(
            _("Line %d has a stray quotation mark or a huge cell: mend it, or save as XLSX.")
            % (number + 1)
        ) from None
    except UnicodeError:
        words = _("The file cannot be read as %s: name another encoding, or save it as XLSX.")
        raise Refusal(words % encoding) from None
    finally:
        if not file.closed:
            text.detach()
