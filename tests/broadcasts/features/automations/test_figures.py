"""An automation's numbers add up, however people leave it."""

from datetime import timedelta

import pytest

from broadcasts.features.automations import actions, scheduler
from broadcasts.maintenance import cleanup, person_erasure
from broadcasts.models import Enrolment
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.api import json_caller
from tests.harness.automations import DAY, automation, give, go_on, person, set_steps
from tests.harness.by_hand import Hand, hear
from tests.harness.data import make_bot
from tests.harness.direct import send_all
from tests.harness.forms import words_on

PEOPLE = ("entered", "inside", "finished", "left")
AT_A_STEP = ("waiting", "left", "sent", "skipped", "failed", "unknown")


def figures(series):
    """Those of the whole, and of each step, without the noughts."""
    report = json_caller(series.bot)(f"GET /automations/{series.pk}/report", None).json()
    parts = [(report, PEOPLE), *((step, AT_A_STEP) for step in report["steps"])]
    return [{name: part[name] for name in names if part[name]} for part, names in parts]


def test_each_person_counts_once_at_a_step(admin):
    bot = make_bot(people=7)
    hand, tag = Hand(bot), bot.tags.create(name="go")
    series = automation(bot, "A", DAY, "B", kind="tag", tag=tag)
    bot.telegram.configure(chats={3: {"state": "blocked"}})
    give(bot, tag, *range(1, 8))
    scheduler.work_on(series.pk)

    hear(bot, 1, "/stop")
    person_erasure.erase(person(bot, 2), OPERATOR)
    send_all(hand)
    # Their message has gone, but the automation has yet to hear of it.
    hear(bot, 4, "/stop")
    person_erasure.erase(person(bot, 5), OPERATOR)
    go_on(hand)
    person_erasure.erase(person(bot, 6), OPERATOR)
    person_erasure.erase(person(bot, 1), OPERATOR)

    assert figures(series) == [
        {"entered": 7, "inside": 1, "left": 6},
        {"left": 3, "sent": 4},
        {"waiting": 1, "left": 3},
        {},
    ]
    page = admin.get(address(series))
    assert "erased or cleaned up, and count without being listed: 4" in words_on(page)
    (skipped,) = [n for n in page.context["rows"][0].numbers if n[0] == "Skipped"]
    assert admin.get(skipped[2]).context["cl"].result_count == skipped[1] == 0


def test_the_clean_up_changes_no_number(bot, hand):
    tag = bot.tags.create(name="go")
    series = automation(bot, "A", kind="tag", tag=tag, repeats=True)
    give(bot, tag, 1, 2, 3)
    hear(bot, 1, "/stop")
    go_on(hand)
    Enrolment.objects.update(ended_at=clock.now() - timedelta(days=999))

    cleanup.clean_up(lambda: False)

    assert not Enrolment.objects.exists()
    assert figures(series) == [{"entered": 3, "finished": 2, "left": 1}, {"left": 1, "sent": 2}]


@pytest.mark.any_database
def test_those_who_left_at_a_removed_wait_are_shown(bot, hand, admin):
    tag = bot.tags.create(name="go")
    series = automation(bot, DAY, "A", kind="tag", tag=tag)
    give(bot, tag, 1)
    actions.take_out(person(bot, 1).enrolments.get(), OPERATOR)
    set_steps(series, series.live_steps[1])

    assert "Removed steps Wait 1 day 0 Waiting 1 Left here" in words_on(admin.get(address(series)))


def test_the_page_counts_the_dates_that_cannot_be_read(admin):
    bot = make_bot(people=7)
    written = ["2027-03-31", "31.03.2027", "31 March", "31 March", "2027-02-31", "", "<soon>"]
    for chat_id, day in enumerate(written, 1):
        bot.subscribers.filter(chat_id=chat_id).update(attributes={"day": day})
    hear(bot, 4, "/stop")
    series = automation(bot, "A", kind="date", attribute="day")

    page = admin.get(address(series))

    assert "3 people cannot enter, because their “day” is not a date" in words_on(page)
    assert f'href="{address(person(bot, 7))}">&lt;soon&gt;</a>' in page.text
    report = json_caller(bot)(f"GET /automations/{series.pk}/report", None).json()
    assert report["unreadable_dates"] == 3
