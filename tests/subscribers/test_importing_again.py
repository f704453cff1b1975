"""Rows about someone whom the file, or the bot, has met before."""

import pytest
from django.core.files.base import ContentFile

from broadcasts.maintenance import person_erasure
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import admission, batches
from subscribers.importing import background
from subscribers.models import Import
from tests.harness.by_hand import hear
from tests.harness.data import add_people, fresh, make_bot
from tests.harness.forms import words_on
from tests.harness.lists import column, load

A, B, C, D, E = range(7100000011, 7100000016)
REPEATS = f"""chat_id,first_name,status
{A},Ann,
{B},Bob,
{C},Cy,
{D},Di,stopped
{E},Ed,
{A},Anna,
{B},Bo,
{C},Cy,
{D},Dinah,active
{E},Ed,unheard of
{A},Anna,blocked
"""


@pytest.mark.parametrize("size", [1, 2, 5, 100])
def test_counts_do_not_depend_on_where_a_batch_ends(db, size, monkeypatch):
    monkeypatch.setattr(batches, "size", lambda: size)
    bot = make_bot()
    for chat_id, name in [(A, "Ann"), (B, "Bo"), (C, "Cy")]:
        add_people(bot, [chat_id], first_name=name)
    person_erasure.erase(bot.subscribers.get(chat_id=C), OPERATOR)
    rest = "5 repeated, 0 skipped, 2 rejected"

    dry_run = load(bot, REPEATS, "--dry-run").said

    assert "2 active, 1 unsubscribed, 1 blocked" in dry_run
    for said in (dry_run, load(bot, REPEATS).said):
        assert f"2 new, 1 updated, 1 unchanged, {rest}" in said
    assert f"0 new, 0 updated, 4 unchanged, {rest}" in load(bot, REPEATS).said
    assert sorted(column(bot, "first_name")) == ["Anna", "Bo", "Dinah", "Ed"]


@pytest.mark.any_database
def test_an_import_that_stops_after_each_batch_loses_no_repeat(db, monkeypatch):
    monkeypatch.setattr(batches, "size", lambda: 3)
    bot, roles = make_bot(), ["chat_id", "first_name", "status"]
    job = Import.objects.create(bot=bot, roles=roles, state="working", was_confirmed=True)
    job.file.save("list", ContentFile(REPEATS))

    for _ in range(5):
        background.work_on(job.pk, lambda: True)

    assert (fresh(job).state, job.counts) == ("done", {"new": 5, "repeated": 5, "rejected": 1})
    assert bot.subscribers.get(chat_id=D).status == "unsubscribed"


@pytest.mark.any_database
def test_a_whole_name_does_not_repeat_the_last_name(db):
    maria = ("Maria", "Lopez")
    cases = [
        (maria, "Name", "Maria Lopez", maria),
        (maria, "Full name", "LOPEZ, Maria", maria),
        (maria, "Name", "Maria", maria),
        (maria, "Name", "Lopez", maria),
        (maria, "Name", "Mary", ("Mary", "Lopez")),
        (maria, "Name", "Maria José Lopez", ("Maria José", "Lopez")),
        (maria, "Name", "Maria García", ("Maria García", "")),
        (maria, "First name", "Maria José", ("Maria José", "Lopez")),
        (("", ""), "Name;Surname", "Maria Lopez;Lopez", maria),
        (("Al", "Li"), "Name", "Ali", ("Ali", "Li")),
        (("Иван", "Петров"), "Имя", "Петров Иван", ("Иван", "Петров")),
        (("伟", "张"), "姓名", "张伟", ("伟", "张")),
    ]
    for (first, last), heading, cell, expected in cases:
        add_people(bot := make_bot(), [A], first_name=first, last_name=last)
        load(bot, content := f"chat_id;{heading}\n{A};{cell}")
        assert bot.subscribers.values_list("first_name", "last_name").get() == expected, cell
        assert "1 unchanged" in load(bot, content).said, cell


def test_a_repeated_opt_out_is_in_the_history_once(db, admin):
    bot = make_bot(updates="poll")
    hear(bot, B, "Hello")
    content = f"chat_id,status\n{A},stopped\n{B},stopped"
    load(bot, content)
    removed_at = admission.removed_at(bot.subscribers.get(chat_id=A))

    load(bot, content)

    for person in bot.subscribers.all():
        history = words_on(admin.get(address(person))).partition("Consent history")[2]
        assert history.count("Unsubscribed") == 1
    assert admission.removed_at(bot.subscribers.get(chat_id=A)) == removed_at
