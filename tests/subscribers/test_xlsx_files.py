import io
from datetime import datetime
from zoneinfo import ZoneInfo

from python_calamine import CalamineWorkbook

from subscribers import spreadsheets, xlsx_files
from subscribers.importing import cell_formats


def test_texts_stay_whole_and_times_name_their_zone_on_every_sheet(monkeypatch):
    monkeypatch.setattr(xlsx_files, "_ROWS_PER_SHEET", 3)
    texts = [" <r>a & b</r> ", "bell\a\r\n_x0041_", "007", "你好 🙂"]
    winter, summer = (datetime(2031, m, 2, 8, 30, tzinfo=ZoneInfo("Europe/Oslo")) for m in (1, 7))
    rows = [list("abcd"), texts, [12345678901234567, None, spreadsheets.Amount(0), "=1"]]

    file = io.BytesIO(b"".join(spreadsheets.as_xlsx([*rows, [winter, "", summer]])))

    book = CalamineWorkbook.from_filelike(file)
    first, second = (book.get_sheet_by_name(name).to_python() for name in book.sheet_names)
    assert first == [list("abcd"), texts, ["12345678901234567", "", 0, "'=1"]]
    assert second[0] == list("abcd")
    assert cell_formats.of_sheet(file, "Sheet2") == {
        (1, 0): "2031-01-02 08:30:00 CET",
        (1, 2): "2031-07-02 08:30:00 CEST",
    }
