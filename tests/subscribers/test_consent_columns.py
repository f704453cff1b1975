"""A column of consent under any heading is read as that, or its opt-outs are held back."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from broadcasts.runtime.admin_urls import address
from subscribers.importing import background
from subscribers.models import Import
from tests.harness.data import make_bot
from tests.harness.forms import as_shown, words_on
from tests.harness.lists import column, exported, load
from tests.harness.processes import ROOT

pytestmark = pytest.mark.any_database

ACTIVE, GONE = "active", "unsubscribed"
SAMPLES = ROOT / "tests/samples/faults"


def listed(heading, *cells):
    rows = [f"{7100000011 + n};{cell}" for n, cell in enumerate(cells)]
    return "\n".join([f"chat_id;{heading}", *rows])


# A heading, a cell for someone who stays, and one for someone who has left.
READ = [
    ("Marketing", "TRUE", "FALSE"),
    ("Accepts marketing", "1", "0"),
    ("newsletter_opt_in", "Y", "N"),
    ("Marketing consent", "granted", "withdrawn"),
    ("Notifications", "on", "off"),
    ("Newsletter", "subscribed", "unsubscribed"),
    ("Newsletter", "✓", "✗"),
    ("Newsletter", "✔️", "✖️"),
    ("Newsletter", "✓", "x"),
    ("Subscribed", "✅", "❌"),
    ("Subscribed", "☑", "☐"),
    ("Subscribed", "☒", "☐"),
    ("Unsubscribed", "✘", "✔"),
    ("Состояние", "активен", "отписан"),
    ("Рассылка", "да", "нет"),
    ("Согласие на рассылку", "согласен", "отказ"),
    ("接收推送", "是", "否"),
    ("营销", "√", "×"),
    ("情况", "已订阅", "已退订"),
    ("Whatever", "ok", "Opted out"),
]
ASKED = [
    ("Membership", "active", "cancelled"),
    ("Email status", "subscribed", "unsubscribed"),
    ("Accepts SMS marketing", "yes", "no"),
    ("doNotEmail", "", "TRUE"),
    ("Withdrawn on", "", "2024-01-02"),
    ("Newsletter frequency", "weekly", "never"),
    ("Newsletter", "✓", ""),
    ("Notes", "Call on Monday", "unsubscribed"),
    ("Не беспокоить", "нет", "да"),
    ("免打扰", "否", "是"),
]
OTHER = [
    ("State", "Texas", "OK"),
    ("VIP", "yes", "no"),
    ("Donated", "no", "yes"),
    ("Bank", "no", "yes"),
    ("Hand", "right", "left"),
    ("Days left", "14", "1"),
    ("Marketing spend", "250", "0"),
    ("Newsletter frequency", "weekly", "daily"),
    ("Marketing channel", "ads", "search"),
]


@pytest.mark.parametrize("name", ["consent-state.csv", "consent-newsletter.csv"])
def test_the_samples(db, name):
    load(bot := make_bot(), (SAMPLES / name).read_bytes())

    assert column(bot, "status") == [ACTIVE, GONE, GONE]


def test_what_is_read_as_consent(db):
    for case in READ:
        said = load(bot := make_bot(), listed(*case))
        assert (column(bot, "status"), said.warned) == ([ACTIVE, GONE], ""), case


def test_a_row_that_may_be_an_opt_out_waits_for_an_answer(db):
    for case in ASKED:
        heading, _stays, leaves = case
        leaves = "(date)" if leaves.startswith("20") else leaves
        said = load(bot := make_bot(), listed(*case))
        assert column(bot, "status") == [ACTIVE] and f"“{heading}”" in said.warned, case

        said = load(bot, listed(*case), "--value", f"{heading}:{leaves}=unsubscribed")
        assert (column(bot, "status"), said.warned) == ([ACTIVE, GONE], ""), case

        said = load(bot := make_bot(), listed(*case), "--column", "2=attribute")
        assert (column(bot, "status"), said.warned) == ([ACTIVE, ACTIVE], ""), case


@pytest.mark.parametrize(
    ("case", "statuses"),
    [
        (("Newsletter", "✓", "✗", "later"), [ACTIVE, GONE]),
        (("Newsletter", "yes", "no", "later", "later", "later"), [ACTIVE, GONE]),
        (("Рассылка", "да", "да", "нет", "потом", "может быть"), [ACTIVE, ACTIVE, GONE]),
        (("Newsletter", "✓", "✓", "", "later"), [ACTIVE, ACTIVE]),
        (("Newsletter", "yes", "later"), [ACTIVE]),
        (("Accepts SMS marketing", "yes", "no", "later"), [ACTIVE]),
    ],
)
def test_an_odd_word_among_consents_is_asked_about(db, case, statuses):
    said = load(bot := make_bot(), listed(*case))

    assert column(bot, "status") == statuses and f"“{case[-1]}”" in said.warned


@pytest.mark.parametrize(
    "case",
    [
        ("Newsletter", "ja", "nein"),
        ("Marketing", "kyllä", "ei"),
        ("Newsletter", "weekly", "daily"),
        ("GDPR consent", "oui", "non"),
        ("Abgemeldet", "nein", "ja"),
    ],
)
def test_unknown_words_under_a_heading_of_consent_wait_for_an_answer(db, case):
    heading, stays, leaves = case
    answers = ["--value", f"{heading}:{stays}=active"]
    said = load(bot := make_bot(), listed(*case), *answers)
    assert column(bot, "status") == [ACTIVE] and f"“{leaves}”" in said.warned

    said = load(bot, listed(*case), *answers, "--value", f"{heading}:{leaves}=unsubscribed")
    assert (column(bot, "status"), said.warned) == ([ACTIVE, GONE], "")


def test_counts_that_are_mostly_0_and_1_are_no_consent(db):
    load(bot := make_bot(), listed("Notifications", "0", "1", "1", "7"))

    assert column(bot, "status") == [ACTIVE] * 4


def test_what_is_no_consent(db):
    for case in OTHER:
        said = load(bot := make_bot(), listed(*case))
        assert column(bot, "status") == [ACTIVE] * 2 and "0 rejected" in said.said, case


def test_an_opt_out_far_down_the_file_is_seen(db):
    load(bot := make_bot(), listed("Stage", *[""] * 300, "stopped"))

    assert len(exported(bot)) == 300


def test_an_export_keeps_its_attributes_and_so_does_a_later_import(db):
    bot, other = make_bot(), make_bot()
    load(bot, listed("Newsletter", "yes", "no"), "--column", "2=attribute")
    rows = list(exported(bot).values())

    load(other, "\n".join(map(",".join, [rows[0], *(row.values() for row in rows)])))
    load(bot, listed("Newsletter", "no", "yes"))

    assert list(exported(other).values()) == rows
    assert (column(bot, "newsletter"), column(bot, "status")) == (["no", "yes"], [GONE, ACTIVE])


@pytest.mark.parametrize("answer", [ACTIVE, GONE])
def test_the_page_asks(db, admin, answer):
    bot = make_bot()
    file = SimpleUploadedFile("list.csv", listed("Membership", "active", "cancelled").encode())
    mapping = admin.post(address(Import, "add", bot=bot.pk), {"file": file}).url
    job = Import.objects.get()

    def dry_run(form):
        admin.post(mapping, form)
        background.work_on(job.pk, lambda: False)
        return words_on(admin.get(address(job)))

    assert "It looks like an opt-out" in dry_run(as_shown(admin.get(mapping)))
    form = as_shown(admin.get(mapping))
    answers = {name: answer for name, value in form.items() if value == "rejected"}
    assert "It looks like an opt-out" not in dry_run(form | answers)
    admin.post(address(job, "start"))
    background.work_on(job.pk, lambda: False)

    assert column(bot, "status") == [ACTIVE, answer]
    assert column(bot, "membership") == ["active", "cancelled"]
