"""The zones that a schedule reckons with, the runs in its way, and an interval's time of day."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from broadcasts.admin.forms.schedules import ScheduleForm
from broadcasts.campaigns import runs
from broadcasts.models import Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing, outlook
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot
from tests.harness.calendars import berlin, history, short
from tests.harness.data import fresh, make_campaign, make_staff
from tests.harness.forms import words_on

LOCAL = {"local_time": True}


@pytest.fixture
def planner(move_to, login):
    client = login(make_staff())
    client.cookies["browser_zone"] = "Europe/Berlin"
    return client


@pytest.fixture
def for_new_york(bot):
    bot.subscribers.filter(chat_id=1).update(time_zone="Asia/Tokyo")
    bot.subscribers.filter(chat_id=2).update(time_zone="America/New_York")
    campaign = make_campaign(bot, expires_after_hours=1)
    campaign.tags.add(tag := bot.tags.create(name="west"))
    bot.subscribers.get(chat_id=2).tags.add(tag)
    return campaign


def first_of(schedule):
    return outlook.in_use(fresh(schedule.campaign), clock.now())[0].first


def test_local_time_ignores_people_outside_the_audience(bot, plan, wake, for_new_york):
    bot.subscribers.filter(chat_id=3).update(time_zone="Pacific/Honolulu")
    schedule = plan(campaign=for_new_york, at=berlin("2031-03-01 13:00"), options=LOCAL)

    assert short(schedule.next_start_at) == short(first_of(schedule).starts_at) == "03-01 19:00"
    wake(schedule, "2031-03-01 19:00")
    assert short(Run.objects.get().expires_at) == "03-01 20:00"


def test_local_time_follows_an_audience_that_grows(bot, plan, move_to, for_new_york):
    schedule = plan(campaign=for_new_york, at=berlin("2031-03-02 09:00"), options=LOCAL)
    bot.subscribers.get(chat_id=1).tags.add(bot.tags.get())
    assert short(first_of(schedule).starts_at) == "03-02 01:00"

    move_to(clock.now() + timedelta(minutes=6))
    firing.look_at_all(clock.now())

    assert short(fresh(schedule).next_start_at) == "03-02 01:00"


def test_the_next_times_allow_for_a_paused_run(plan, wake):
    schedule = plan(cron="0 9 * * *")
    wake(schedule, "2031-03-02 09:00", finish=False)
    runs.pause(run := Run.objects.get(), OPERATOR)

    assert f"Run {run.pk} is paused" in first_of(schedule).obstacle
    wake(schedule, "2031-03-03 09:00", finish=False)
    assert history(schedule)[-1] == "03-03 09:00 overlapped"
    runs.cancel(run, OPERATOR)
    assert not first_of(schedule).obstacle


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"unit": "days"}, ["03-02 08:30", "03-05 08:30"]),
        ({"unit": "days", "first_day": "2031-03-28"}, ["03-28 08:30", "03-31 08:30"]),
        ({"unit": "hours"}, ["03-01 14:30", "03-01 17:30"]),
    ],
)
@pytest.mark.any_database
def test_an_interval_has_a_time_of_day(bot, planner, fields, expected):
    rule = {"kind": "interval", "every": 3, "time": "08:30", "zone": "Europe/Berlin"}
    data = {"campaign": make_campaign(bot).pk, "lateness_minutes": 60} | rule | fields
    form = ScheduleForm(data, actor=OPERATOR)

    assert form.is_valid(), form.errors
    assert list(map(short, form.rule.next_times(clock.now(), 2))) == expected


@pytest.mark.any_database
def test_the_form_is_in_the_planners_zone_with_the_bots_beside_it(bot, plan, planner):
    Bot.objects.update(time_zone="Asia/Tokyo")
    once = plan(ZoneInfo("Asia/Tokyo"), at=berlin("2031-03-02 09:00"))
    ways_in = [address(Schedule, "add"), address(Schedule, "add", campaign=once.campaign_id)]

    for way in [*ways_in, address(once)]:
        page = planner.get(way, follow=True)
        assert '<option value="Europe/Berlin" selected' in page.text
    assert 'value="2031-03-02T09:00"' in page.text
    assert "09:00 CET 2 Mar 2031, 17:00 JST for the bot" in words_on(page)


@pytest.mark.any_database
def test_a_time_in_an_hour_that_comes_twice_is_offered_in_utc(plan, planner):
    second = berlin("2031-10-26 02:30") + timedelta(hours=1)

    page = planner.get(address(plan(at=second))).text

    assert 'value="2031-10-26T01:30"' in page and '<option value="UTC" selected' in page
