import io
import json
import zipfile

import pytest
import xlsxwriter
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command

from broadcasts.composing import versions
from broadcasts.runtime.admin_urls import address
from subscribers import name_limits, selection
from subscribers.errors import Refusal
from subscribers.importing import background, tables
from subscribers.importing.columns import Role
from subscribers.importing.records import Reader
from subscribers.models import Attribute, Import, Segment, Tag
from tests.harness.api import json_caller
from tests.harness.data import fresh, make_campaign

any_database = pytest.mark.any_database
CONDITION = {"field": "language", "operator": "is", "value": "de"}


def workbook(change):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet("People")
        sheet.write_column(0, 0, ["chat_id", 5012345671, 5012345672])
        change(book, sheet)
    return content


def rewritten(content, old, new):
    result = io.BytesIO()
    with zipfile.ZipFile(content) as source, zipfile.ZipFile(result, "w", 8) as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return result


@any_database
@pytest.mark.parametrize("cell", ["Z1048576", "XFD2000"])
def test_a_stray_cell_is_named(cell):
    with pytest.raises(Refusal, match=f"“People” reaches as far as {cell},"):
        tables.read(workbook(lambda book, sheet: sheet.write(cell, " ")))


@any_database
def test_a_stray_cell_is_found_when_only_its_row_is_numbered():
    content = workbook(lambda book, sheet: sheet.write("Z1048576", 1))

    with pytest.raises(Refusal, match="as far as C1048576"):
        tables.read(rewritten(content, b'<c r="Z1048576">', b"<c/><c/><c>"))


@any_database
def test_what_is_never_read_may_lie_anywhere():
    def change(book, sheet):
        sheet.write_blank("XFD2000", None, book.add_format({"bold": True}))
        hidden = book.add_worksheet()
        hidden.write("A1", "x")
        hidden.write("XFD2000", "x")
        hidden.hide()

    assert tables.read(workbook(change)).sample == [["5012345671"], ["5012345672"]]


@any_database
def test_a_shared_text_counts_in_every_cell():
    def sharing(cells):
        return workbook(lambda book, sheet: sheet.write_column(1, 1, ["x" * 32_000] * cells))

    assert tables.read(sharing(2)).sample[1] == ["5012345672", "x" * 32_000]
    with pytest.raises(Refusal, match="repeats long texts"):
        tables.read(sharing(1000))


@any_database
@pytest.mark.parametrize(
    ("new", "problem"),
    [
        pytest.param(b"<sheetData>" + b"<row/>" * 2_000_000, "too large to open", id="swollen"),
        pytest.param(b"<sheetData", "damaged", id="broken"),
    ],
)
def test_a_workbook_that_is_not_worth_opening(new, problem):
    with pytest.raises(Refusal, match=problem):
        tables.read(rewritten(workbook(lambda book, sheet: None), b"<sheetData>", new))


@any_database
@pytest.mark.parametrize("cell", [b"ab,", b'"\n",'])
def test_a_huge_row_is_refused_by_its_line(cell):
    with pytest.raises(Refusal, match="Line 3 is longer than 1000000"):
        tables.read(io.BytesIO(b"chat_id,name\n11111,Ann\n" + cell * 350_000))


@any_database
def test_heavy_rows_are_held_a_few_at_a_time():
    rows = [f"{n},{'x' * 100_000}" for n in range(10_000, 10_040)]
    table = tables.read(io.BytesIO("\n".join(["chat_id,note", *rows]).encode()))

    sizes = [len(b.rejections) for b in Reader(table, [Role.CHAT_ID, Role.ATTRIBUTE]).batches()]

    assert len(table.sample) <= 11 and max(sizes) <= 11 and sum(sizes) == 40


@pytest.fixture
def full(bot):
    """Above both limits, as an install from before them may be."""
    Tag.objects.bulk_create(Tag(bot=bot, name=f"t{n}") for n in range(name_limits.MOST_TAGS + 5))
    names = (f"a{n}" for n in range(name_limits.MOST_ATTRIBUTES + 5))
    Attribute.objects.bulk_create(Attribute(bot=bot, name=name) for name in names)
    return bot


def test_a_bot_fills_up_to_the_limits_and_no_further(bot):
    call = json_caller(bot)
    rows = [
        {
            "chat_id": 100 + row,
            "tags": [f"t{row}-{n}" for n in range(100)],
            "attributes": {f"a{row}_{n}": "x" for n in range(50)},
        }
        for row in range(10)
    ]
    assert call("POST ~/subscribers", {"subscribers": rows}).status_code == 200

    for request, body, problem in [
        ("PUT ~/subscribers/7", {"tags": ["new"]}, "1000 tags"),
        ("PUT ~/subscribers/7", {"attributes": {"new": "x"}}, "500 attribute names"),
        ("POST ~/subscribers/1/tags", {"add": ["new"]}, "1000 tags"),
    ]:
        answer = call(request, body)
        assert answer.status_code == 422 and problem in answer.json()["errors"][0]["message"]
    assert (bot.tags.count(), bot.attributes.count(), bot.subscribers.count()) == (1000, 500, 13)


@any_database
def test_a_bot_above_the_limits_uses_what_it_has(full, admin):
    body = {"tags": ["T7"], "attributes": {"a7": "x"}}
    assert json_caller(full)("PUT ~/subscribers/7", body).json()["tags"] == ["t7"]

    assert "1000 tags" in admin.post(address(Tag, "add"), {"name": "new"}).text
    admin.post(address(full.tags.get(name="t7")), {"name": "renamed"})
    assert full.subscribers.get(chat_id=7).tags.get().name == "renamed"


@any_database
@pytest.mark.parametrize(("heading", "role"), [("tags", "tags"), ("city", "attribute")])
def test_a_file_with_too_many_names_changes_nothing(full, tmp_path, heading, role):
    rows = [f"chat_id,{heading}", *(f"{n}," for n in range(10_000, 12_500)), "99999,new"]
    (tmp_path / "list").write_text("\n".join(rows))
    file = ContentFile("\n".join(rows), "list")
    job = Import.objects.create(bot=full, file=file, roles=["chat_id", role], state="checking")

    with pytest.raises(CommandError, match="Line 2502: .* no room for"):
        call_command("import_subscribers", tmp_path / "list")
    background.work_on(job.pk, lambda: False)

    assert "no room for" in fresh(job).problem
    assert full.subscribers.count() == 3


def test_many_segments(bot):
    bot.subscribers.filter(chat_id=2).update(language="de")
    rule = {"match": "any", "conditions": [CONDITION] * 30}
    campaign = make_campaign(bot)
    campaign.segments.set(bot.segments.create(name=n, **rule) for n in range(34))

    with pytest.raises(Refusal, match="1020 conditions, and may have 300"):
        versions.draft(campaign)
    # A version that is already stored is still sent.
    assert selection.recipients(bot.pk, versions.audience_of(campaign)).get().chat_id == 2


@any_database
@pytest.mark.parametrize(
    ("conditions", "problem"),
    [
        pytest.param("[" * 50_000 + "]" * 50_000, "from 1 to 30 conditions", id="deep"),
        pytest.param(
            json.dumps([CONDITION | {"value": "x" * 60_000}]), "up to 4,096 characters", id="long"
        ),
    ],
)
def test_a_segment_past_a_limit_is_refused_on_its_form(bot, admin, conditions, problem):
    form = {"name": "New", "match": "all", "conditions": conditions}

    for page in (address(Segment, "add"), address(Segment, "preview", bot=bot.pk)):
        assert problem in admin.post(page, form).text


@any_database
def test_brackets_in_a_value_are_only_text(bot, admin):
    conditions = [CONDITION | {"field": "source", "value": '\\"[{' * 200}]

    admin.post(
        address(Segment, "add"), {"name": "N", "match": "all", "conditions": json.dumps(conditions)}
    )

    assert bot.segments.get().conditions == conditions
