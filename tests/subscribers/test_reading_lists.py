"""How the columns of a list are understood, and what is said where there is doubt."""

import pytest
from django.core.management import CommandError

from subscribers.models import Import
from tests.harness.data import make_bot
from tests.harness.lists import column, exported, load, workbook
from tests.harness.processes import ROOT

A, B, C = IDS = ["7100000011", "7100000012", "7100000013"]
ACTIVE, GONE = "active", "unsubscribed"


@pytest.fixture
def bot(db):
    return make_bot()


def sample(name):
    return (ROOT / "tests/samples/faults" / name).read_bytes()


def listed(heading, *cells):
    rows = [f'{7100000011 + n};"{cell}"' for n, cell in enumerate(cells)]
    return "\n".join([f"chat_id;{heading}", *rows])


# A file, a column of the export, and what that holds afterwards.
UNDERSTOOD = {
    "ids in brackets": (sample("bracketed-ids.txt"), "chat_id", IDS),
    "ids with spaces between": (" ".join(IDS), "chat_id", IDS),
    "ids beside telephones": (f"{A},79161234567\n{B},79161234568", "chat_id", [A, B]),
    "ids beside a handle": (
        sample("id-beside-handle.csv"),
        "username",
        ["ann_example", "bo_example"],
    ),
    "ids under any heading": (sample("id-heading.csv"), "status", [ACTIVE, GONE]),
    "ids beside row numbers": (sample("row-number-id.csv"), "chat_id", IDS),
    "ids beside a CRM's": (f"user_id,who,phone\n52311,{A},4155550101", "chat_id", [A]),
    "a total": (sample("total-row.csv"), "chat_id", [A, B]),
    "a sum": (f"name,chat_id\nAnn,{A}\nBo,{B}\nTotal,14200000023", "chat_id", [A, B]),
    "wide letters": (listed("status", "ａｃｔｉｖｅ", "ｓｔｏｐｐｅｄ"), "status", [ACTIVE, GONE]),
    "a repeated header": (sample("repeated-header.csv"), "chat_id", IDS),
    "joined files": (
        f"chat_id,name\n{A},Ann\n\ufeffFirst name,Telegram ID,city\nBo,{B},Lyon",
        "first_name",
        ["Ann", "Bo"],
    ),
    "a row like a header": (
        f"id,via,status\n@x,Telegram,active\n{A},Telegram,stopped",
        "status",
        [GONE],
    ),
    "Markdown": (f"```\n| id | name |\n|---|---|\n| {A} | Ann |\n```", "first_name", ["Ann"]),
    "a second sheet": (sample("other-sheet.xlsx"), "city", ["", "Lyon", "Turin"]),
    "a sheet of opt-outs": (
        workbook(All=[["name", "chat_id"], ["Ann", A], ["Bo", B]], Unsubscribed=[[B], [C]]),
        "status",
        [ACTIVE, GONE, GONE],
    ),
    "padded quotes": (sample("padded-quote.csv"), "first_name", ["Lee, Ann", "Bo"]),
    "quotes inside": (f'chat_id,name\n{A},"a ""b"" , c"', "first_name", ['a "b" , c']),
    "NULL": (sample("null-word.csv"), "username", ["", "bo_example"]),
    "other empties": (listed("last name", "\\N", "None", "Null"), "last_name", ["", "", "Null"]),
    "words for no": (
        sample("flag-no-read-as-yes.csv"),
        "status",
        [ACTIVE, "blocked", ACTIVE, ACTIVE],
    ),
    "dates for no": (
        listed("opted_out_at", "1970-01-01", "00.00.0000", "1700000000", "5 марта 2023"),
        "status",
        [ACTIVE, ACTIVE, GONE, GONE],
    ),
    "floats for flags": (sample("yes-no-refused.csv"), "status", [ACTIVE, GONE, ACTIVE]),
    "a Russian opt-out": (listed("Отписался от рассылки", "да", "нет"), "status", [GONE, ACTIVE]),
    "lists of tags": (sample("tag-list.csv"), "tags", ["news,vip", ""]),
    "other lists": (listed("User tags", "{a,b}", '[""\\u4f1a""]'), "tags", ["a,b", "会"]),
    "a tag in brackets": (listed("tags", "[VIP]", "news"), "tags", ["[VIP]", "news"]),
    "languages": (
        listed("language", "Russian", "中文", "spa", "Deutsch", "английский", "pt_BR"),
        "language",
        ["ru", "zh", "es", "de", "en", "pt-br"],
    ),
    "zones": (
        sample("zone-spelling.csv"),
        "time_zone",
        ["Etc/GMT-3", "Etc/GMT-8", "America/New_York"],
    ),
    "other zones": (
        listed("tz", "GMT+5:30", "Berlin", "Tokyo Standard Time", "(UTC-03:00) Brasilia"),
        "time_zone",
        ["Asia/Kolkata", "Europe/Berlin", "Asia/Tokyo", "Etc/GMT+3"],
    ),
    "join dates": (
        listed("Joined", "Mar 15, 2021 2:30 PM", "2021-03-05T10:00:00+03:00", "2021年3月5日"),
        "joined_at",
        ["2021-03-15T14:30:00+00:00", "2021-03-05T07:00:00+00:00", "2021-03-05T00:00:00+00:00"],
    ),
    "dates for yes": (
        sample("subscribed-date.csv"),
        "joined_at",
        [f"2023-03-0{day}T00:00:00+00:00" for day in "556"],
    ),
    "month first": (listed("due", "03/04/2025", "03/25/2025"), "due", ["2025-03-04", "2025-03-25"]),
    "day first": (listed("due", "03/04/2025", "25/03/2025"), "due", ["2025-04-03", "2025-03-25"]),
    "dates that read as they are": (listed("due", "03.04.2025"), "due", ["03.04.2025"]),
    "decimal commas": (
        listed("spent", "1.200", "250,5", "1,250"),
        "spent",
        ["1200", "250,5", "1.25"],
    ),
    "odd numbers": (
        listed("spent", "1.2505E+03", "１２５０．５", "7.91612E+10", "第１"),
        "spent",
        ["1250.5", "1250.5", "7.91612E+10", "第１"],
    ),
    "a spreadsheet's days": (
        listed("joined", "45376", "45376,5"),
        "joined_at",
        ["2024-03-25T00:00:00+00:00", "2024-03-25T12:00:00+00:00"],
    ),
    "decimal points": (listed("spent", "1,200", "250.5"), "spent", ["1,200", "250.5"]),
}
# A file, part of what the command says of it, and the flags that settle it, with their result.
IN_DOUBT = {
    "an encoding": (
        sample("encoding-other.csv"),
        "its encoding is a guess",
        ["--encoding", "cp1254"],
        ("first_name", ["Ayşe", "Çağrı", "Işık"]),
    ),
    "an opt-out's heading": (
        sample("optout-heading.csv"),
        "“doNotEmail”: It looks like an opt-out",
        ["--column", "donotemail=unsubscribed"],
        ("status", [GONE, GONE, ACTIVE]),
    ),
    "an opt-out's value": (
        listed("Stage", "ok", "Stopped"),
        "“Stage”: It looks like an opt-out",
        ["--column", "2=status"],
        ("status", [ACTIVE, GONE]),
    ),
    "an unknown word": (
        listed("unsubscribed", "no", "Maybe", "2099-01-01"),
        "rejected: “maybe” (1), “2099-01-01” (1)",
        ["--value", "unsubscribed:Maybe=unsubscribed"],
        ("status", [ACTIVE, GONE]),
    ),
    "empty beside yes": (
        listed("subscribed", "x", ""),
        "rejected: “(empty)” (1)",
        ["--value", "subscribed:=unsubscribed"],
        ("status", [ACTIVE, GONE]),
    ),
    "a language": (
        listed("lang", "Klingonese"),
        "“Klingonese” (1)",
        ["--column", "lang=attribute"],
        ("lang", ["Klingonese"]),
    ),
    "the order of dates": (
        listed("due", "03/04/2025"),
        "its day or its month first",
        ["--date-order", "mdy"],
        ("due", ["2025-03-04"]),
    ),
    "a decimal mark": (
        listed("spent", "1.200"),
        "“1.200” counts as 1.2",
        ["--decimal-mark", "comma"],
        ("spent", ["1200"]),
    ),
    "a sheet": (
        workbook(List=[["chat_id"], [A]], Notes=[["Ask", "Ann"]], Old=[["chat_id"], [B]]),
        "The sheet “Notes” is left out. Rows on it: 1.",
        ["--sheet", "Old"],
        ("chat_id", [B]),
    ),
    "short ids": (
        f"chat_id,a,b\n1,{A},{B}",
        "They may be row numbers",
        ["--column", "b=chat_id"],
        ("chat_id", [B]),
    ),
}
REFUSED = {
    "a spreadsheet has rounded them": sample("rounded-xlsx.xlsx"),
    "“id” holds row numbers": "id,name\n1,Ann\n2,Bo",
    "No column holds chat ids": f"a,b\n{A},{B}",
    "Line 302 starts another list": listed("name", *["Ann"] * 300) + f"\nchat_id;city\n{A};Lyon",
}


def test_what_is_understood(db):
    for case, (content, name, expected) in UNDERSTOOD.items():
        bot = make_bot()
        load(bot, content)
        assert column(bot, name) == expected, case
        assert " 0 updated" in load(bot, content).said, case


@pytest.mark.any_database
@pytest.mark.parametrize("case", IN_DOUBT)
def test_a_doubt_is_named_and_can_be_settled(bot, case):
    content, doubt, flags, (name, expected) = IN_DOUBT[case]

    assert doubt in load(bot, content, "--dry-run").warned
    assert doubt not in load(bot, content, *flags).warned
    assert column(bot, name) == expected


@pytest.mark.any_database
def test_what_is_refused_whole(bot):
    for cause, content in REFUSED.items():
        with pytest.raises(CommandError, match=cause):
            load(bot, content)
    for flag, value in [("--encoding", "rot13"), ("--column", "x=tags"), ("--column", "name=x")]:
        with pytest.raises(CommandError, match="is not an encoding|no column “x”|must end in"):
            load(bot, listed("name", "Ann"), flag, value)

    assert not exported(bot) and not Import.objects.exists()


def test_the_dry_run_shows_its_decisions_and_counts_every_line(bot):
    content = (
        f"Our list\nid,chat_id,lang,blocked,messenger\n1,{A},Russian,never,Telegram\n"
        f"2,{B},en,1.0,Telegram\nid,chat_id,lang,blocked,messenger\n3,{A},,,Telegram\n"
        "4,79161234567,,,WhatsApp\n5,,,,Telegram"
    )

    said = load(bot, content, "--dry-run").said

    for line in (
        "Rows: 5. Lines of titles and headings: 3.",
        "lang → Language [language]  ru · en",
        "never (1) → Active",
        "1.0 (1) → Blocked",
        "“WhatsApp” (1)",
        "1 active, 0 unsubscribed, 1 blocked",
        "2 new, 0 updated, 0 unchanged, 1 repeated, 1 skipped, 1 rejected",
    ):
        assert line in said
    assert not Import.objects.exists()


@pytest.mark.any_database
def test_an_attribute_that_a_join_date_used_to_fill_is_still_filled(bot):
    load(bot, listed("created_at", "2021-03-05"), "--column", "created_at=attribute")

    load(bot, listed("created_at", "2020-01-02"))

    assert column(bot, "created_at") == ["2020-01-02"]
    assert column(bot, "joined_at") == ["2020-01-02T00:00:00+00:00"]
