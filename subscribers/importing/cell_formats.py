"""A workbook's numbers and dates as its cells show them, such as 00420, 15% or 1,200.50 €."""

import io
import re
import zipfile
from functools import lru_cache
from typing import IO

from subscribers.errors import Refusal
from subscribers.importing.workbook_size import Attributes, Workbook, local_name, place_of
from subscribers.phrases import gettext as _

Shown = dict[tuple[int, int], str]  # by row and column, from 0

_STYLES, _ODS_CONTENT = "xl/styles.xml", "content.xml"
# The formats that a file names by number alone. A short date looks different in each country,
# so it is written in the one way that nobody misreads.
_BUILT_IN = {
    **dict(enumerate(["0", "0.00", "#,##0", "#,##0.00"], 1)),
    **dict(enumerate(["0%", "0.00%"], 9)),
    **dict(enumerate(["# ?/?", "# ??/??", "yyyy-mm-dd", "d-mmm-yy", "d-mmm", "mmm-yy"], 12)),
    **dict(enumerate(["h:mm AM/PM", "h:mm:ss AM/PM", "h:mm", "h:mm:ss", "yyyy-mm-dd h:mm"], 18)),
    **dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0"),
    **dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00"),
    **dict(enumerate(["mm:ss", "[h]:mm:ss"], 45)),
    # East Asian ones. The same number is a time in one country, and a date in another.
    **dict.fromkeys([*range(27, 37), *range(50, 59)], "[<1]h:mm;yyyy-mm-dd"),
}
# These would round a long number, such as a chat id, to 7.1E+09.
_UNFORMATTED = re.compile(r"general|@|.*0E[-+]0.*|", re.IGNORECASE)
_DOT_IN_A_DATE = re.compile(r'("[^"]*"|\[[^]]*])|(?<=[dmy])\.', re.IGNORECASE)


def of_sheet(file: IO[bytes], name: str) -> Shown:
    """Only the cells whose format changes how they look."""
    if not zipfile.is_zipfile(file):
        return _of_xls(file, name)
    workbook = Workbook(zipfile.ZipFile(file))
    if workbook.has(_ODS_CONTENT):
        sheet = _OdsSheet(name)
        workbook.parse(_ODS_CONTENT, sheet.start, sheet.text, sheet.end)
        return sheet.shown
    if not workbook.is_xlsx:
        raise _unreadable()
    return _of_xlsx(workbook, name)


def _unreadable() -> Refusal:
    return Refusal(_("The formats of its cells cannot be read: save it as XLSX or CSV."))


@lru_cache(4096)
def _formatted(number: float, code: str, from_1904: bool) -> str:
    from xlfmt import format_value

    # The library would drop the dots of 31.12.2030.
    code = _DOT_IN_A_DATE.sub(lambda found: found[1] or r"\.", code)
    shown = " ".join(format_value(number, code, from_1904).split())
    return _with_sign(shown) if number < 0 else shown


def _with_sign(negative: str) -> str:
    """A format may mark a negative amount by its colour alone, which a message would lose."""
    is_clear = re.search(r"[-−–(△▲]", negative) or not re.search("[1-9]", negative)
    return negative if is_clear else f"-{negative}"


def _of_xls(file: IO[bytes], name: str) -> Shown:
    import xlrd

    file.seek(0)
    try:
        book = xlrd.open_workbook(
            file_contents=file.read(), formatting_info=True, logfile=io.StringIO()
        )
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError):
        raise _unreadable() from None
    codes = {key: each.format_str or "" for key, each in book.format_map.items()}
    codes |= {key: code for key, code in _BUILT_IN.items() if key in (14, 22) or not codes.get(key)}
    shown = {}
    for row, cells in enumerate(book.sheet_by_name(name).get_rows()):
        for column, cell in enumerate(cells):
            if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                code = codes[book.xf_list[cell.xf_index].format_key]
                if not _UNFORMATTED.fullmatch(code):
                    shown[row, column] = _formatted(cell.value, code, bool(book.datemode))
    return shown


def _of_xlsx(workbook: Workbook, name: str) -> Shown:
    if not (codes := _codes_by_style(workbook)):
        return {}
    sheet, from_1904 = _XlsxSheet(codes), workbook.counts_from_1904()
    workbook.parse(workbook.path_of(name), sheet.start, sheet.text)
    return {
        place: _formatted(float(digits), code, from_1904)
        for place, (digits, code) in sheet.numbers.items()
    }


def _codes_by_style(workbook: Workbook) -> dict[str, str]:
    codes, styles, section = {str(n): code for n, code in _BUILT_IN.items()}, [], ""

    def start(tag: str, attributes: Attributes) -> None:
        nonlocal section
        tag = local_name(tag)
        if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = tag
        elif (section, tag) == ("numFmts", "numFmt"):
            codes[attributes["numFmtId"]] = attributes["formatCode"]
        elif (section, tag) == ("cellXfs", "xf"):
            styles.append(codes.get(attributes.get("numFmtId", ""), ""))

    if workbook.has(_STYLES):
        workbook.parse(_STYLES, start)
    return {str(n): code for n, code in enumerate(styles) if not _UNFORMATTED.fullmatch(code)}


class _XlsxSheet:
    def __init__(self, codes: dict[str, str]) -> None:
        self.numbers: dict[tuple[int, int], tuple[str, str]] = {}  # each with its format
        self._codes = codes
        self._row = self._column = 0
        self._code, self._is_value = "", False

    def start(self, tag: str, attributes: Attributes) -> None:
        tag = local_name(tag)
        self._is_value = tag == "v"
        if tag == "c":
            place = attributes.get("r")
            self._row, self._column = place_of(place) if place else (self._row, self._column + 1)
            is_number = attributes.get("t", "n") == "n"
            self._code = self._codes.get(attributes.get("s", "0"), "") if is_number else ""
        elif tag == "row":
            self._row, self._column = int(attributes.get("r") or self._row + 1), 0

    def text(self, content: str) -> None:
        if self._is_value and self._code and not content.isspace():
            # The parser may hand a value over in two pieces.
            place = self._row - 1, self._column - 1
            self.numbers[place] = self.numbers.get(place, ("", ""))[0] + content, self._code


class _OdsSheet:
    """This format stores each cell's text as it is shown."""

    def __init__(self, name: str) -> None:
        self.shown: Shown = {}
        self._name, self._is_ours = name, False
        self._row = self._column = 0
        self._rows = self._columns = 1  # how often the open row and cell are repeated
        self._open: list[str] = []
        self._is_negative = False
        self._words: list[str] | None = None  # of the open cell, if it holds a number or a date

    def start(self, tag: str, attributes: Attributes) -> None:
        self._open.append(tag := local_name(tag))
        if tag == "table":
            self._is_ours = attributes.get("table:name") == self._name
        elif tag == "table-row":
            self._column, self._rows = 0, int(attributes.get("table:number-rows-repeated", 1))
        elif tag.endswith("table-cell"):
            self._columns = int(attributes.get("table:number-columns-repeated", 1))
            is_number = attributes.get("office:value-type", "string") != "string"
            self._words = [] if self._is_ours and is_number else None
            self._is_negative = attributes.get("office:value", "").startswith("-")
        elif tag == "s":
            self.text(" ")

    def text(self, content: str) -> None:
        if self._words is not None and "p" in self._open and "annotation" not in self._open:
            self._words.append(content)

    def end(self, _tag: str) -> None:
        tag = self._open.pop()
        if tag == "table-row" and self._is_ours:
            self._row += self._rows
        elif tag.endswith("table-cell"):
            if self._words and "E+" not in (shown := "".join(self._words)):
                shown = _with_sign(shown) if self._is_negative else shown
                for row in range(self._row, self._row + self._rows):
                    for column in range(self._column, self._column + self._columns):
                        self.shown[row, column] = shown
            self._column, self._words = self._column + self._columns, None
