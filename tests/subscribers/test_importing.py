import json

import pytest
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command

from broadcasts.maintenance import person_erasure
from broadcasts.team.actors import OPERATOR
from subscribers import batches, list_export, spreadsheets
from subscribers.importing import background, tables
from subscribers.models import Import
from tests.harness import lists
from tests.harness.data import add_people, fresh, make_bot, send, totals
from tests.harness.lists import exported, workbook
from tests.harness.processes import ROOT, wait_for

SAMPLES = ROOT / "tests/samples/import"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
ROWS = [["chat_id", "Имя", "Статус"], ["5012345671", "Анна", ""], ["5012345672", "Пётр", "отписан"]]


@pytest.fixture
def bot(db):
    return make_bot()


@pytest.fixture
def load(bot):
    return lambda content, *options, into=bot: lists.load(into, content, *options).said


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_files(bot, load, name):
    if EXPECTED[name]:
        load((SAMPLES / name).read_bytes())
        assert " 0 updated" in load((SAMPLES / name).read_bytes())
    else:
        with pytest.raises(CommandError, match="rounded|username"):
            load((SAMPLES / name).read_bytes())

    found = exported(bot)
    assert found.keys() == EXPECTED[name].keys()
    for chat_id, fields in EXPECTED[name].items():
        assert {field: found[chat_id][field] for field in fields} == fields


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(end.join(map(separator.join, ROWS)).encode(encoding), id=encoding)
        for encoding, separator, end in [
            ("utf-8-sig", ",", "\r\n"),
            ("cp1251", ";", "\r\n"),
            ("utf-16", "\t", "\r\n"),
            ("utf-8", ", ", "\r"),
        ]
    ]
    + [pytest.param(workbook(List=[["Our list"], [], *ROWS]), id="xlsx")],
)
@pytest.mark.any_database
def test_however_it_was_saved(bot, load, content):
    load(content)

    found = [(row["first_name"], row["status"]) for row in exported(bot).values()]
    assert found == [("Анна", "active"), ("Пётр", "unsubscribed")]


def test_nobody_is_resubscribed_and_an_unknown_status_is_not_active(bot, load, tmp_path):
    add_people(bot, [11111], subscribed=False)
    text = "id,telegram id,status\n1,11111,active\n2,22222,stopped\n3,22222,\n4,33333,=paused?\n"

    load(text, "--rejected", tmp_path / "rejected")

    assert [row["status"] for row in exported(bot).values()] == ["unsubscribed"] * 2
    rejected = (tmp_path / "rejected").read_text()
    assert "is not known" in rejected and ",'=paused?" in rejected


def test_across_batches_a_later_row_wins_and_an_opt_out_stays(bot, load):
    rows = [f"{n},First,t," for n in range(10_000, 19_000)]
    rows[4500:4500] = ["13999,Later,,stopped"]

    content = "\n".join(["chat_id,name,tags,status", *rows])

    assert "8999 active, 1 unsubscribed" in load(content, "--dry-run")
    assert "9000 new" in load(content)

    repeated = bot.subscribers.get(chat_id=13999)
    assert (repeated.first_name, repeated.status) == ("Later", "unsubscribed")
    assert bot.tags.get().subscribers.count() == 9000


def test_a_dry_run_counts_and_stores_nothing(bot, load):
    add_people(bot, [11111, 22222], first_name="Old")

    result = load("chat_id,name\n11111,Old\n22222,New\n33333,X\nnone,Y", "--dry-run", "--tag", "t")

    assert "1 new, 2 updated" in result and "1 rejected" in result
    assert (bot.subscribers.filter(first_name="Old").count(), bot.tags.count()) == (2, 0)


@pytest.mark.parametrize("write", [spreadsheets.as_csv, spreadsheets.as_xlsx])
def test_an_export_has_no_formula_and_imports_as_the_same_data(bot, load, write):
    load('chat_id,name,tags,Plan,chat_type\n11111,=1+1,"a,b",@x,\n-1002,"\'-x\ny",,+1,channel\n')
    rows = list(list_export.rows(bot.subscribers.all(), bot.pk))
    pieces, other = list(write(rows)), make_bot()

    load(pieces[0][:0].join(pieces), into=other)

    assert list(list_export.rows(other.subscribers.all(), other.pk)) == rows
    assert exported(bot)["11111"]["first_name"] == "'=1+1"


def test_a_file_past_the_limit_is_refused_unread(bot, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(tables.MOST_MEGABYTES * 2**20 + 1)

    with pytest.raises(CommandError, match="larger than 200 MB"):
        call_command("import_subscribers", tmp_path / "huge")


def test_erasure_keeps_totals_and_an_old_file_cannot_undo_it(bot, load):
    load("11111\n22222\n")
    run = send(bot)

    person_erasure.erase(bot.subscribers.get(chat_id=11111), OPERATOR)

    assert "1 rejected" in load("11111\n22222\n")
    assert list(exported(bot)) == ["22222"]
    assert totals(run) == {"pending": 2}
    assert set(run.deliveries.values_list("chat_id", flat=True)) == {None, 22222}


def test_a_background_import_resumes_after_a_crash(bot, install):
    content = "\n".join(["chat_id", *map(str, range(10_000, 40_000)), "bad"])
    job = Import.objects.create(
        bot=bot, file=ContentFile(content, "f"), roles=["chat_id"], state="checked"
    )
    worker = install.worker()
    background.confirm(job)
    wait_for(lambda: fresh(job).cursor, every=0.01)
    worker.kill()
    assert fresh(job).state == "working"

    Import.objects.update(lease_until=job.created_at)  # rather than wait for it to lapse
    install.worker()

    wait_for(lambda: fresh(job).state == "done")
    assert job.counts == {"new": 30_000, "rejected": 1}
    assert bot.subscribers.count() == 30_000


def test_a_batch_that_was_stored_ahead_of_a_crash_is_not_counted_again(bot):
    size = batches.size()
    content = "\n".join(map(str, range(10_000, 10_000 + 3 * size)))
    add_people(bot, range(10_000 + size, 10_000 + 2 * size))
    job = Import.objects.create(
        bot=bot,
        file=ContentFile(content, "f"),
        roles=["chat_id"],
        state="working",
        was_confirmed=True,
        counts={"new": size},
        stored_ahead={size: 2 * size},
    )

    background.work_on(job.pk, lambda: False)

    assert (fresh(job).counts, job.cursor, job.stored_ahead) == ({"new": 3 * size}, 3 * size, {})
    assert bot.subscribers.count() == 3 * size
