import io

import pytest
import xlsxwriter

from subscribers import attributes, selection
from tests.harness.data import make_bot
from tests.harness.lists import column, exported, load

ANN, BO, CY, DEE = range(7100000011, 7100000015)


@pytest.fixture
def bot(db):
    return make_bot()


def ids(bot):
    return dict(bot.subscribers.values_list("chat_id", "external_id"))


def test_a_list_gives_ids_and_names_people_by_them(bot):
    load(bot, f'chat_id,External ID\n{ANN},00042\n{BO},8800123.0\n{CY},"=""007"""\n{DEE},\n')
    assert ids(bot) == {ANN: "00042", BO: "8800123", CY: "007", DEE: None}
    assert column(bot, "external_id") == ["00042", "8800123", "007", ""]
    assert [person.chat_id for person in bot.subscribers.filter(selection.search(" 8800123"))] == [
        BO
    ]

    # These numbers could be chat ids, but the bot knows one of them.
    output = load(bot, "external_id,plan\n8800123,gold\n8800124,none\n8800123,silver\n")
    assert column(bot, "plan") == ["", "silver", "", ""]
    assert "Line 3: No chat has the external id “8800124”" in output.warned


def test_a_list_never_moves_an_id_and_loses_no_opt_out_over_one(bot):
    load(bot, f"chat_id,external_id\n{ANN},a\n{BO},b\n")

    rows = f"{CY},a,\n{BO},other,\n{DEE},twice,\n7100000019,twice,\n{ANN},b,unsubscribed\n"
    output = load(bot, f"chat_id,external_id,status\n{rows}7100000018,1.2E+11,\n")

    assert ids(bot) == {ANN: "a", BO: "b"}
    assert column(bot, "status") == ["unsubscribed", "active"]
    for reason in ("2: Another chat", "3: That chat", "4: The file", "5: The file", "7: A spread"):
        assert f"Line {reason}" in output.warned


@pytest.mark.any_database
def test_an_attribute_of_that_name_goes_on_being_filled(bot):
    attributes.register(bot, ["external_id"])
    load(bot, f"chat_id,external_id\n{ANN},a\n{BO},shared\n{CY},shared\n")
    assert ids(bot) == {ANN: "a", BO: None, CY: None}
    assert column(bot, "[external_id]") == ["a", "shared", "shared"]

    bot.subscribers.filter(chat_id=ANN).update(external_id="z")
    rows = list(exported(bot).values())
    text = "\n".join(",".join(row) for row in [rows[0].keys(), *(r.values() for r in rows)])
    assert "3 unchanged" in load(bot, text).said


@pytest.mark.any_database
def test_zeros_that_a_cells_format_shows_belong_to_the_id(bot):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["chat_id", "external_id"])
        sheet.write_row("B3", [ANN, 420], book.add_format({"num_format": "00000"}))
        sheet.write_row("B4", [BO, 4200], book.add_format({"num_format": "#,##0"}))

    load(bot, content.getvalue())

    assert ids(bot) == {ANN: "00420", BO: "4200"}


@pytest.mark.any_database
def test_an_unknown_heading_is_told_by_the_ids_under_it(bot):
    load(bot, f"chat_id,external_id\n{ANN},S-1\n{BO},S-2\n")
    load(bot, "Pupil number,plan,Name\nS-1,gold,Ann\nS-2,silver,Bo\nS-3,none,Cy\n")
    assert column(bot, "plan") == ["gold", "silver"]

    load(bot, f"chat_id,Sibling\n{CY},S-1\n")
    assert column(bot, "sibling") == ["", "", "S-1"]
