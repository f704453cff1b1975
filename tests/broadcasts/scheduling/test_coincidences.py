"""Schedules of one campaign that have a time in common."""

from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo

import pytest
from django.contrib.auth.models import User
from django_celery_beat.models import IntervalSchedule

from broadcasts.campaigns import runs
from broadcasts.models import Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing, outlook, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from tests.harness.api import caller
from tests.harness.at_once import at_once
from tests.harness.calendars import BERLIN, berlin, history, marked
from tests.harness.data import fresh

NINE, DAILY, LOCAL = "2031-03-02 09:00", "0 9 * * *", {"local_time": True}


def by_editing(plan, first):
    second = plan(campaign=first.campaign, cron="0 10 * * *")
    schedules.save(second, Rule(BERLIN, cron=DAILY), OPERATOR)
    return second


def by_pausing(plan, first):
    schedules.set_paused(first, True, OPERATOR)
    second = plan(campaign=first.campaign, cron=DAILY)
    schedules.set_paused(first, False, OPERATOR)
    return second


def by_a_one_off(plan, first):
    return plan(campaign=first.campaign, at=berlin(f"{NINE}:40"))


def in_another_zone(plan, first):
    return plan(ZoneInfo("Asia/Tokyo"), campaign=first.campaign, cron="0 17 * * *")


@pytest.mark.any_database
@pytest.mark.parametrize("add", [by_editing, by_pausing, by_a_one_off, in_another_zone])
def test_two_schedules_in_one_minute_share_a_run(plan, wake, add):
    first = plan(cron=DAILY)
    second = add(plan, first)
    wake(first, NINE, finish=False)
    wake(second, f"{NINE}:45")

    assert first.occurrences.get().run == second.occurrences.get().run == Run.objects.get()
    assert second.occurrences.get().outcome == "started"


@pytest.mark.any_database
def test_another_minute_or_campaign_has_a_run_of_its_own(plan, wake):
    first = plan(cron=DAILY)
    for schedule in (first, plan(cron=DAILY), plan(campaign=first.campaign, cron="1 9 * * *")):
        wake(schedule, "2031-03-02 09:01")

    assert Run.objects.count() == 3


@pytest.mark.any_database
def test_an_interval_of_seconds_keeps_each_of_its_times(plan, wake):
    schedule = plan(every=timedelta(hours=1), start=berlin(NINE))
    IntervalSchedule.objects.update(every=20, period="seconds")
    for moment in ("2031-03-02 08:00", NINE, f"{NINE}:20"):
        wake(schedule, moment)

    assert Run.objects.count() == 2


@pytest.mark.any_database
def test_neither_moving_nor_deleting_and_adding_repeats_a_minute(plan, wake):
    first = plan(cron=DAILY)
    wake(first, NINE)
    schedules.save(fresh(first), Rule(BERLIN, at=berlin(f"{NINE}:20")), OPERATOR)
    wake(first, f"{NINE}:20")
    schedules.delete(first, OPERATOR)
    wake(by_a_one_off(plan, first), f"{NINE}:40")

    assert Run.objects.count() == 1


@pytest.mark.postgresql_only
def test_workers_that_race_start_one_run(plan, move_to):
    first = plan(cron=DAILY)
    both = [first, by_editing(plan, first)]
    move_to(berlin(NINE))
    at_once(*[partial(firing.fire, schedule.pk) for schedule in both * 3])

    assert [schedule.occurrences.get().run for schedule in both] == [Run.objects.get()] * 2


@pytest.mark.any_database
def test_local_times_compare_on_the_wall(bot, plan, wake):
    first = plan(cron=DAILY, options=LOCAL)
    same_wall = plan(ZoneInfo("Asia/Tokyo"), LOCAL, first.campaign, cron=DAILY)
    same_moment = plan(ZoneInfo("Europe/London"), LOCAL, first.campaign, cron="0 8 * * *")
    wake(same_moment, NINE)
    for schedule in (first, same_wall):
        wake(schedule, "2031-03-02 10:00")

    assert [run.local_time[11:16] for run in Run.objects.order_by("pk")] == ["08:00", "09:00"]


@pytest.mark.any_database
@pytest.mark.parametrize(
    "fixed",
    [
        {"cron": "0 1 * * *"},
        {"cron": "0 2 * * *"},  # only in summer
        {"at": berlin("2034-01-05 01:00:30")},
    ],
)
def test_a_local_and_a_fixed_time_that_meet_for_someone_are_refused(bot, plan, fixed):
    bot.subscribers.filter(chat_id=1).update(time_zone="Asia/Tokyo")
    local = plan(cron=DAILY, options=LOCAL)
    campaign = local.campaign
    plan(campaign=campaign, cron=DAILY)  # nobody is in Berlin
    with pytest.raises(Refusal, match="Asia/Tokyo"):
        plan(campaign=campaign, **fixed)

    schedules.set_paused(local, True, OPERATOR)
    plan(campaign=campaign, **fixed)
    with pytest.raises(Refusal, match="Asia/Tokyo"):
        schedules.set_paused(local, False, OPERATOR)
    assert fresh(local).paused


@pytest.mark.any_database
def test_the_api_and_the_form_say_why(bot, plan, admin):
    campaign = plan(ZoneInfo("UTC"), cron=DAILY).campaign
    body = {"cron": DAILY, "time_zone": "UTC", "local_time": True}
    answer = caller(bot)(f"POST /campaigns/{campaign.pk}/schedules", body)
    assert (answer.status_code, "twice" in answer.text) == (422, True)

    form = {"campaign": campaign.pk, "kind": "daily", "time": "09:00", "zone": "UTC"}
    form |= {"local_time": "on", "lateness_minutes": 60}
    for page in ("preview", "add"):
        assert "twice" in admin.post(address(Schedule, page), form).text
    assert Schedule.objects.count() == 1


def test_the_engine_refuses_times_that_have_come_to_meet(bot, plan, wake):
    local = plan(cron=DAILY, options=LOCAL)
    fixed = plan(campaign=local.campaign, cron="0 15 * * *")
    bot.subscribers.filter(chat_id=1).update(time_zone="America/New_York")
    wake(local, "2031-03-02 10:00", finish=False)
    wake(fixed, "2031-03-02 15:00", finish=False)

    assert history(fixed)[-1] == "03-02 15:00 refused"
    assert "America/New_York" in fixed.occurrences.latest("due_at").detail


@pytest.mark.any_database
def test_a_run_in_local_time_counts_after_its_schedule_is_deleted(bot, plan, wake):
    bot.subscribers.filter(chat_id=1).update(time_zone="America/New_York")
    local = plan(cron=DAILY, options=LOCAL)
    wake(local, "2031-03-02 10:00", finish=False)
    schedules.delete(local, OPERATOR)
    add = partial(plan, campaign=local.campaign, at=berlin("2031-03-02 15:00"))
    with pytest.raises(Refusal, match="America/New_York"):
        add()

    runs.cancel(Run.objects.get(), OPERATOR)
    assert add().next_due_at


@pytest.mark.any_database
def test_pages_show_a_shared_time_once(plan, wake, admin):
    daily = plan(cron=DAILY)
    once = by_a_one_off(plan, daily)

    assert [(item.at.day, item.overlaps) for item in marked()[:2]] == [(2, None), (3, None)]
    assert len(outlook.next_sendings(daily.campaign, clock.now())) == 1
    for page in (address(daily), address(once), address(Schedule, "calendar", view="list")):
        assert admin.get(page).text.count("goes out only once") == 1

    schedules.skip(daily, berlin(NINE), OPERATOR)
    assert "still sends it" in admin.get(address(daily)).text


@pytest.mark.any_database
@pytest.mark.parametrize("order", [1, -1])
def test_a_time_that_another_schedule_sent_is_not_called_missed(plan, wake, admin, order):
    daily = plan(cron=DAILY)
    strict = plan(campaign=daily.campaign, at=berlin(NINE), options={"lateness_minutes": 1})
    for schedule in [daily, strict][::order]:
        wake(schedule, "2031-03-02 09:10")

    admin.force_login(User.objects.get())
    assert strict.occurrences.get().run == Run.objects.get()
    assert "did not go out" not in admin.get("/admin/").text
    assert "Shared with another" in admin.get(address(strict)).text
