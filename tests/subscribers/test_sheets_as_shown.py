"""Tables that name people by anything but a chat id, with their cells as the sheet shows them."""

import io
import re
import zipfile

import pytest
import xlsxwriter

from subscribers import phones
from subscribers.errors import Refusal
from subscribers.importing import tables
from tests.harness.processes import ROOT

pytestmark = pytest.mark.any_database


def read(content, **options):
    table = tables.read_as_shown(io.BytesIO(content), {"Phone", "Email"}.__contains__, **options)
    return [table.header, *(row for _line, row in table.rows())]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_amounts_zeros_and_dates_keep_their_format(kind):
    assert read((ROOT / f"tests/samples/sheets/formats.{kind}").read_bytes()) == [
        ["Phone", "Code", "Amount", "Discount", "Due", "Sum"],
        ["491701234567", "00420", "1,200.50 €", "15%", "01.03.2030", "0.3"],
        ["491701234568", "00007", "80.00 €", "15%", "01.03.2030", "0.3"],
    ]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Email,Coupon\na@x.org,A", [["Email", "Coupon"], ["a@x.org", "A"]]),
        ("Fees, March\n\nPhone;Fee\n+1 555;1,5", [["Phone", "Fee"], ["+1 555", "1,5"]]),
        ("Pupil;Fee\nS-1;1,50\nS-2;2", [["Pupil", "Fee"], ["S-1", "1,50"], ["S-2", "2"]]),
        ("Pupil,Item\nS-1,Phone", [["Pupil", "Item"], ["S-1", "Phone"]]),
        ("S-1,Ada\nS-2,Bo", [["", ""], ["S-1", "Ada"], ["S-2", "Bo"]]),
        ("a@x.org\nb@x.org", [[""], ["a@x.org"], ["b@x.org"]]),
    ],
)
def test_the_header_is_found_without_chat_ids(text, rows):
    assert read(text.encode()) == rows


def test_sheets_are_never_joined():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for month in ("February", "March"):
            book.add_worksheet(month).write_column(0, 0, ["Email", f"{month}@x.org"])

    with pytest.raises(Refusal, match="several sheets: February, March"):
        read(file.getvalue())
    assert read(file.getvalue(), sheet_name="march") == [["Email"], ["March@x.org"]]


def test_telephone_numbers_as_people_write_them():
    def same(first, second):
        return phones.ending(first) == phones.ending(second) != "" and phones.same(first, second)

    german = ["0049 170 1234567", "+49 (0)170 123-45-67", "0170/1234567", "1701234567"]
    for stored in ("+491701234567", "491701234567"):
        assert all(same(stored, written) for written in german)
        assert not any(same(stored, n) for n in ("+441701234567", "0171 1234567", "1234567"))
    assert same("79161234567", "8 (916) 123-45-67") and same(
        "+8613812345678", "１３８１２３４５６７８"
    )
    assert same("(415) 555-0123", "+1 415 555 0123") and not phones.ending("4.91701E+11")


def test_amounts_and_dates_in_the_formats_of_several_countries():
    cells = [
        (-5.5, "#,##0.00;[Red]#,##0.00", "-5.50"),  # a message has no red ink
        (-5.5, '0.00 "€";[Red]0.00 "€";"-"', "-5.50 €"),
        (-5.5, "0.00;[Red]\\-0.00", "-5.50"),
        (-5.5, "0.00_);[Red](0.00)", "(5.50)"),
        (-0.001, "0.00;[Red]0.00", "0.00"),
        (2.675, '#,##0.00"р."', "2.68р."),
        (42, '"S-"0000', "S-0042"),
        (46402, 'yyyy"年"m"月"d"日"', "2027年1月15日"),
        *((46402, built_in, "2027-01-15") for built_in in (14, 31, 56, 58)),
        (0.75, 32, "18:00"),
    ]
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Email", "Value"])
        for row, (value, code, _shown) in enumerate(cells, 1):
            sheet.write(row, 0, "a@x.org")
            sheet.write(row, 1, value, book.add_format({"num_format": code}))

    assert [row[1] for row in read(file.getvalue())[1:]] == [cell[2] for cell in cells]


def test_a_negative_amount_keeps_its_sign_in_an_ods_file():
    file = io.BytesIO()
    sample = zipfile.ZipFile(ROOT / "tests/samples/sheets/formats.ods")
    with sample, zipfile.ZipFile(file, "w") as copy:
        for name in sample.namelist():
            copy.writestr(name, re.sub(rb'(office:value=")(1200)', rb"\1-\2", sample.read(name)))

    assert [row[2] for row in read(file.getvalue())[1:]] == ["-1,200.50 €", "80.00 €"]
