"""Refuses an XLSX file that would take far more memory than its size suggests.

The reader holds a sheet as one full rectangle, with a copy of a shared text in each cell that
uses it. So both are measured first, from a stream.
"""

import zipfile
from collections.abc import Callable, Iterator
from functools import lru_cache
from xml.parsers import expat

from xlsxwriter.utility import xl_rowcol_to_cell

from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

MOST_UNPACKED_MEGABYTES = 1000
# Real sheets unpack to about ten times their size.
_FREE_BYTES, _BYTES_PER_BYTE = 5 * 2**20, 50
_FREE_TEXT_BYTES = 20 * 2**20
_FREE_GAPS, _GAPS_PER_CELL = 1_000_000, 10

_WORKBOOK, _TEXTS = "xl/workbook.xml", "xl/sharedstrings.xml"
_PATHS = "xl/_rels/workbook.xml.rels"

Attributes = dict[str, str]


def check(archive: zipfile.ZipFile, file_size: int) -> None:
    unpacked = sum(part.file_size for part in archive.infolist())
    allowed = min(_BYTES_PER_BYTE * file_size, MOST_UNPACKED_MEGABYTES * 2**20 - _FREE_BYTES)
    if unpacked > _FREE_BYTES + allowed:
        raise Refusal(_("The spreadsheet is too large to open: save it as CSV."))
    workbook = Workbook(archive)
    if not workbook.is_xlsx:
        return
    text_sizes = workbook.shared_text_sizes()
    text_bytes = cells = gaps = 0
    for name, path in workbook.visible_sheets():
        sheet = _Sheet(text_sizes)
        workbook.parse(path, sheet.start, sheet.text)
        text_bytes += sheet.text_bytes
        cells += sheet.cells
        gaps += max(0, sheet.area() - sheet.cells)
        if text_bytes > _FREE_TEXT_BYTES + allowed:
            raise Refusal(
                _("The sheet “%s” repeats long texts in too many cells: remove that column.") % name
            )
        if gaps > _FREE_GAPS + _GAPS_PER_CELL * cells:
            raise Refusal(
                _(
                    "The sheet “%(sheet)s” reaches as far as %(cells)s, and is mostly empty. "
                    "Delete what lies outside the list, or save it as CSV."
                )
                % {"sheet": name, "cells": ", ".join(sheet.outermost())}
            )


class Workbook:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        self.is_xlsx = self.has(_WORKBOOK)

    def has(self, path: str) -> bool:
        return path.lower() in self._parts

    def parse(
        self,
        path: str,
        start: Callable[[str, Attributes], None],
        text: Callable[[str], None] | None = None,
        end: Callable[[str], None] | None = None,
    ) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = start, text
        parser.EndElementHandler, parser.StartDoctypeDeclHandler = end, _refuse_doctype
        with self._archive.open(self._parts[path.lower()]) as part:
            # Large pieces, because the parser reads a cut tag again from its beginning.
            while piece := part.read(2**20):
                parser.Parse(piece)
        parser.Parse(b"", True)

    def visible_sheets(self) -> Iterator[tuple[str, str]]:
        """The name and path of each."""
        paths = {link["Id"]: link["Target"] for link in self._elements(_PATHS, "Relationship")}
        for sheet in self._elements(_WORKBOOK, "sheet"):
            if sheet.get("state", "visible") == "visible":
                path = paths[sheet["id"]].removeprefix("/").removeprefix("xl/")
                yield sheet["name"], f"xl/{path}"

    def path_of(self, name: str) -> str:
        return dict(self.visible_sheets())[name]

    def counts_from_1904(self) -> bool:
        settings = self._elements(_WORKBOOK, "workbookPr")
        return any(each.get("date1904") in ("1", "true") for each in settings)

    def shared_text_sizes(self) -> list[int]:
        sizes: list[int] = []

        def start(tag: str, attributes: Attributes) -> None:
            if local_name(tag) == "si":
                sizes.append(0)

        def text(content: str) -> None:
            if sizes:
                sizes[-1] += len(content.encode())

        if self.has(_TEXTS):
            self.parse(_TEXTS, start, text)
        return sizes

    def _elements(self, path: str, wanted: str) -> list[Attributes]:
        found = []

        def start(tag: str, attributes: Attributes) -> None:
            if local_name(tag) == wanted:
                found.append({local_name(name): value for name, value in attributes.items()})

        self.parse(path, start)
        return found


class _Sheet:
    """Only a cell with content counts: one that is merely formatted takes no room."""

    def __init__(self, text_sizes: list[int]) -> None:
        self.cells = self.text_bytes = 0
        self._text_sizes = text_sizes
        self._row = self._column = 0
        self._lowest = self._rightmost = (0, 0)
        self._is_shared = self._is_counted = False

    def start(self, tag: str, attributes: Attributes) -> None:
        tag = local_name(tag)
        if tag == "c":
            self._is_shared, self._is_counted = attributes.get("t") == "s", False
            if place := attributes.get("r"):
                self._row, self._column = place_of(place)
            else:
                self._column += 1
        elif tag == "row":
            self._row, self._column = int(attributes.get("r") or self._row + 1), 0
        elif tag in ("v", "is") and not self._is_counted:
            self._is_counted = True
            self.cells += 1
            if self._row >= self._lowest[0]:
                self._lowest = self._row, self._column
            if self._column > self._rightmost[1]:
                self._rightmost = self._row, self._column

    def text(self, content: str) -> None:
        if self._is_shared and self._is_counted and content.isdecimal():
            self.text_bytes += self._text_sizes[int(content)]

    def area(self) -> int:
        return self._lowest[0] * self._rightmost[1]

    def outermost(self) -> list[str]:
        places = dict.fromkeys([self._lowest, self._rightmost])
        return [xl_rowcol_to_cell(row - 1, column - 1) for row, column in places]


def place_of(reference: str) -> tuple[int, int]:
    """The row and column of a cell such as B7, from 1."""
    letters = reference.rstrip("0123456789")
    return int(reference[len(letters) :]), _column_number(letters)


@lru_cache(64)
def local_name(name: str) -> str:
    return name.rpartition(":")[2]


@lru_cache(1000)
def _column_number(letters: str) -> int:
    if not (len(letters) <= 3 and letters.isascii() and letters.isalpha()):
        raise ValueError(letters)
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _refuse_doctype(*declaration: object) -> None:
    raise ValueError("No spreadsheet declares entities, which could expand without end.")
