"""A post with one time goes once, unless someone is told that it will go again."""

from datetime import UTC, datetime, timedelta
from itertools import permutations
from unittest.mock import patch
from zoneinfo import ZoneInfo

import pytest
from django.db import transaction
from django_celery_beat.models import ClockedSchedule, PeriodicTask

from broadcasts.campaigns import runs
from broadcasts.composing import versions
from broadcasts.models import Campaign, Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing, moves, outlook, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from tests.harness.api import caller
from tests.harness.data import fresh, make_bot, make_campaign
from tests.harness.forms import confirmed, hidden_inputs, words_on
from tests.harness.tab import Tab

pytestmark = pytest.mark.any_database
TEN, NOON = (datetime(2040, 2, 3, hour, tzinfo=UTC) for hour in (10, 12))


@pytest.fixture
def single(bot):
    schedule = Schedule(campaign=make_campaign(bot))
    schedules.save(schedule, Rule(ZoneInfo("UTC"), at=TEN), OPERATOR)
    return schedule


def send_now(schedule):
    runs.start_run(versions.draft(fresh(schedule.campaign)), "by hand", OPERATOR)


def fire(schedule):
    for moment in (TEN, NOON):
        with patch.object(clock, "now", return_value=moment + timedelta(seconds=1)):
            firing.fire(schedule.pk)


STEPS = {
    "skip": lambda schedule: schedules.skip(schedule, TEN, OPERATOR),
    "unskip": lambda schedule: schedules.unskip(schedule, TEN, OPERATOR),
    "pause": lambda schedule: schedules.set_paused(schedule, True, OPERATOR),
    "resume": lambda schedule: schedules.set_paused(schedule, False, OPERATOR),
    "move": lambda schedule: moves.move(schedule, TEN, NOON, OPERATOR),
}


@pytest.mark.parametrize("before", [["skip"], ["pause"], ["pause", "skip"]])
def test_nothing_brings_back_a_time_that_was_off_when_the_post_was_sent(single, before):
    for name in before:
        STEPS[name](single)
    assert not outlook.next_sendings(single.campaign, clock.now())  # so nobody is warned
    send_now(single)

    for order in permutations(["unskip", "resume", "move"]):
        with transaction.atomic():
            refusals = []
            for name in ("pause", *order):
                try:
                    STEPS[name](single)
                except Refusal as problem:
                    refusals.append(str(problem))
            fire(single)
            assert Run.objects.count() == 1, order
            assert any("would get it twice" in words for words in refusals)
            transaction.set_rollback(True)


def test_a_post_sent_by_hand_takes_the_place_of_a_rules_next_skipped_time(bot):
    daily = Schedule(campaign=make_campaign(bot))
    schedules.save(daily, rule := Rule(ZoneInfo("UTC"), cron="0 9 * * *"), OPERATOR)
    first, second = rule.next_times(clock.now(), 2)
    schedules.skip(daily, first, OPERATOR)
    schedules.unskip(daily, first, OPERATOR)
    for due in (first, second):
        schedules.skip(daily, due, OPERATOR)
    send_now(daily)

    with pytest.raises(Refusal, match="would get it twice"):
        schedules.unskip(daily, first, OPERATOR)
    schedules.unskip(daily, second, OPERATOR)
    assert fresh(daily).next_due_at == second


@pytest.mark.parametrize("time, sendings", [(TEN, 1), (NOON, 2)])
def test_beats_own_tables_bring_it_back_only_with_a_new_time(single, time, sendings):
    STEPS["pause"](single)
    send_now(single)
    ClockedSchedule.objects.update(clocked_time=time)
    firing.fire(single.pk)
    PeriodicTask.objects.filter(pk=single.periodic_task_id).update(enabled=True)
    firing.fire(single.pk)

    assert fresh(single).paused == (time == TEN) != fresh(single.periodic_task).enabled
    fire(single)
    assert Run.objects.count() == sendings


def test_beats_own_page_says_why_it_stays_off(admin, single):
    STEPS["pause"](single)
    send_now(single)
    action = {"action": "enable_tasks", "_selected_action": single.periodic_task_id}
    page = admin.post("/admin/django_celery_beat/periodictask/", action, follow=True)

    assert "would get it twice" in page.text and not fresh(single.periodic_task).enabled


def test_a_new_time_after_the_sending_can_be_paused_and_resumed(single):
    STEPS["pause"](single)
    send_now(single)
    schedules.save(fresh(single), Rule(ZoneInfo("UTC"), at=NOON), OPERATOR)
    STEPS["resume"](single)
    assert fresh(single).next_due_at == NOON


def test_a_confirmation_asks_again_if_the_skip_was_undone_meanwhile(admin, single):
    STEPS["skip"](single)
    page = address(Campaign, "send", ids=single.campaign_id)
    form = hidden_inputs(admin.get(page))
    STEPS["unskip"](single)

    again = admin.post(page, form)
    assert not Run.objects.exists() and "will go out again then" in words_on(again)
    admin.post(page, hidden_inputs(again))
    assert Run.objects.count() == 1


def test_editing_a_post_that_has_gone_keeps_the_title_of_its_report(bot, admin):
    asked = Tab(admin, address(Campaign, "add")).save(
        text="First", when="later", at="2040-02-03T10:00", _send=""
    )
    older = Tab(admin, confirmed(admin, asked).url)
    fire(Schedule.objects.get())

    shown = admin.get(older.save(text="Second").url).text
    assert "has already been sent" in shown and "Saved." not in shown
    assert str(Run.objects.get()) == "First"


def test_a_new_post_is_for_the_bot_that_its_writer_last_wrote_for(bot, admin):
    other, page = make_bot(), address(Campaign, "add", at="2040-02-03")
    assert "For which bot?" in admin.get(page).text
    Tab(admin, address(Campaign, "add", bot=other.pk)).save(text="First")

    opened = admin.get(page, follow=True)
    assert opened.context["bot"] == other and opened.context["when"].is_later
    assert 'href="?at=2040-02-03&amp;bot="' in opened.text
    assert "For which bot?" in admin.get(f"{page}&bot=").text


def test_a_full_day_marks_the_unused_changes_that_it_hides(bot, admin):
    for hour in range(4):
        schedule = Schedule(campaign=make_campaign(bot))
        schedules.save(schedule, Rule(ZoneInfo("UTC"), at=TEN + timedelta(hours=hour)), OPERATOR)
    month = address(Schedule, "calendar", date="2040-02-03")
    assert "1 more</a>" in admin.get(month).text
    caller(bot)(f"PATCH /campaigns/{schedule.campaign_id}", {"text": "Newer"})
    assert "1 more ⚠" in words_on(admin.get(month))
