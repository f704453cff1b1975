"""What the pages say that a schedule will do, against what it then does."""

from datetime import timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from django_celery_beat.models import CrontabSchedule

from broadcasts.models import AuditEntry, Campaign, Delivery, Part, Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import beat_rows, firing, outlook, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot
from tests.harness.calendars import BERLIN, berlin, history, short
from tests.harness.data import fresh, make_campaign, make_staff
from tests.harness.forms import words_on


@pytest.fixture
def viewer(move_to, login):
    """Logs in on the moved clock, and reads times as they are in Berlin."""
    client = login(make_staff())
    client.cookies["browser_zone"] = "Europe/Berlin"
    return lambda page: words_on(client.get(page))


@pytest.fixture
def play(wake):
    def starts(schedule, most):
        for _time in range(most):
            if fresh(schedule).next_start_at:
                wake(schedule, schedule.next_start_at)
        return [short(run.started_at) for run in Run.objects.order_by("pk")]

    return starts


def foreseen(schedule, most=4):
    (found,) = outlook.of(beat_rows.with_rows(Schedule.objects.filter(pk=schedule.pk)), clock.now())
    entries = islice(found.entries(), most)
    return [short(entry.starts_at) + " skipped" * entry.is_skipped for entry in entries]


def skip_next(schedule):
    schedules.skip(schedule, due := fresh(schedule).next_due_at, OPERATOR)
    return due


def test_the_next_times_know_of_skips_and_the_number_of_runs(plan, wake, play):
    schedule = plan(cron="0 9 * * *", options={"most_runs": 3})
    wake(schedule, "2031-03-02 09:00")
    skip_next(schedule)

    assert foreseen(schedule, 9) == ["03-03 09:00 skipped", "03-04 09:00", "03-05 09:00"]
    assert play(schedule, 9) == ["03-02 09:00", "03-04 09:00", "03-05 09:00"]
    assert foreseen(schedule) == []


@pytest.mark.parametrize(
    ("zone", "cron", "expected"),
    [
        ("Europe/Berlin", "30 17 * * *", ["03-01 17:30", "03-02 17:30 skipped", "03-03 17:30"]),
        ("Europe/Berlin", "0 7 * * *", ["03-02 07:00 skipped", "03-03 07:00", "03-04 07:00"]),
        ("Asia/Tokyo", "0 9 * * *", ["03-02 01:00 skipped", "03-03 01:00", "03-04 01:00"]),
        ("Europe/Berlin", "0 9 * * 1", ["03-03 09:00", "03-10 09:00", "03-17 09:00"]),
    ],
)
@pytest.mark.any_database
def test_a_skipped_day_stays_skipped_when_the_time_changes(plan, play, zone, cron, expected):
    schedule, rule = plan(cron="0 9 * * *"), Rule(ZoneInfo(zone), cron=cron)
    skip_next(schedule)
    previewed = outlook.of_edit(fresh(schedule), rule, schedule.campaign.published, clock.now())
    times = [short(e.starts_at) + " skipped" * e.is_skipped for e in islice(previewed.entries(), 3)]

    schedules.save(schedule, rule, OPERATOR)

    assert times == foreseen(schedule, 3) == expected
    assert play(schedule, 2) == [time for time in expected if "skipped" not in time][:2]


def test_a_day_skipped_this_morning_is_not_sent_by_moving_it_to_the_evening(plan, move_to):
    here, in_beats_page = plan(cron="0 9 * * *"), plan(cron="0 9 * * *")
    skip_next(here)
    skip_next(in_beats_page)
    move_to(berlin("2031-03-02 10:00"))

    schedules.save(fresh(here), Rule(BERLIN, cron="0 18 * * *"), OPERATOR)
    CrontabSchedule.objects.filter(pk=in_beats_page.periodic_task.crontab_id).update(hour="18")
    firing.fire(in_beats_page.pk)

    assert foreseen(here, 2) == foreseen(in_beats_page, 2) == ["03-02 18:00 skipped", "03-03 18:00"]


def test_a_skip_can_be_undone_until_its_time(plan, play, move_to):
    schedule = plan(cron="0 9 * * *")
    first, second, third = (skip_next(schedule) for _time in range(3))
    move_to(first)

    schedules.unskip(schedule, second, OPERATOR)

    with pytest.raises(Refusal, match="not skipped"):
        schedules.unskip(schedule, second, OPERATOR)
    with pytest.raises(Refusal, match="has passed"):
        schedules.unskip(schedule, first, OPERATOR)
    assert foreseen(schedule, 3) == ["03-03 09:00", f"{short(third)} skipped", "03-05 09:00"]
    assert play(schedule, 2) == ["03-03 09:00", "03-05 09:00"]
    assert AuditEntry.objects.filter(detail__startswith="Undid the skip of 3 Mar").count() == 1


@pytest.mark.any_database
def test_local_time_shows_when_the_first_and_the_last_zone_get_it(bot, plan, wake, viewer):
    bot.subscribers.filter(chat_id=1).update(time_zone="Asia/Tokyo")
    bot.subscribers.filter(chat_id=2).update(time_zone="America/New_York")
    schedule = plan(ZoneInfo("UTC"), cron="43 16 2 * *", options={"local_time": True})

    for page in (address(schedule), address(Schedule), "/admin/"):
        assert "2 Mar 2031, 08:43 CET until about 22:43" in viewer(page)
    assert "(each recipient’s own time)" in viewer(address(Schedule))
    assert "16:43 News" in viewer(address(Schedule, "calendar"))

    wake(schedule, fresh(schedule).next_start_at)
    dues = sorted(Delivery.objects.values_list("due_at", flat=True))
    assert (short(dues[0]), short(dues[-1])) == ("03-02 08:43", "03-02 22:43")


@pytest.mark.parametrize(
    ("fields", "spoil", "words"),
    [
        ({"expires_at": berlin("2031-03-02 08:00")}, {}, "expires before that time, on 2 Mar"),
        ({"expires_at": berlin("2031-03-01 08:00")}, {}, "has expired"),
        ({}, {Campaign: {"archived": True}}, "is archived"),
        ({}, {Bot: {"requires_approval": True}}, "until the campaign is approved"),
        ({}, {Bot: {"token_revoked": True}}, "no longer accepts the token"),
    ],
)
@pytest.mark.any_database
def test_a_schedule_that_cannot_send_says_so(bot, plan, wake, viewer, fields, spoil, words):
    schedule = plan(campaign=make_campaign(bot, **fields), cron="0 9 * * *")
    for model, changes in spoil.items():
        model.objects.update(**changes)

    assert "Cannot send" in viewer(address(Schedule))
    for page in (address(schedule), address(Schedule, "calendar"), "/admin/"):
        assert words in viewer(page)
    wake(schedule, "2031-03-02 09:00")
    assert history(schedule) == ["03-02 09:00 refused"]


@pytest.mark.parametrize(
    ("zone", "last_chance"),
    [("", "03-02 08:55"), ("Asia/Tokyo", "03-02 00:55"), ("America/New_York", "03-02 14:55")],
)
def test_a_one_off_paused_past_its_start_is_recorded(bot, plan, move_to, viewer, zone, last_chance):
    Bot.objects.update(time_zone=zone or "UTC")
    schedule = plan(
        campaign=make_campaign(fresh(bot)),
        at=berlin("2031-03-02 09:00"),
        options={"local_time": bool(zone)},
    )
    schedules.set_paused(schedule, True, OPERATOR)
    move_to(berlin(f"2031-{last_chance}"))
    firing.look_at_all(clock.now())
    assert history(schedule) == []

    move_to(clock.now() + timedelta(minutes=5))
    firing.look_at_all(clock.now())

    assert history(schedule) == ["03-02 09:00 paused"]
    assert "Missed: the schedule was paused" in viewer("/admin/")
    assert "Resume" not in viewer(address(schedule))


@pytest.mark.any_database
def test_a_paused_schedule_shows_no_times_but_says_that_its_text_is_stale(plan, viewer):
    schedule = plan(cron="0 9 * * *")
    assert "Next News 2 Mar 2031, 09:00 CET" in viewer("/admin/")  # though nothing was sent yet
    schedules.set_paused(schedule, True, OPERATOR)
    Part.objects.update(text="Edited")

    page = viewer(address(schedule))

    assert "It is paused" in page and "3 Mar 2031" not in page
    assert "sends the earlier version" in page
    assert "still send the earlier version" in viewer(address(schedule.campaign))
    assert "2 Mar 2031" not in viewer("/admin/")


@pytest.mark.any_database
def test_sending_early_warns_that_it_will_go_again(plan, viewer):
    schedule = plan(at=berlin("2031-03-02 09:00"))
    pages = address(Campaign, "send", ids=schedule.campaign_id), address(schedule, "send")
    warning = "scheduled for 2 Mar 2031, 09:00 CET, and will go out again"
    assert [warning in viewer(page) for page in pages] == [True, True]

    skip_next(schedule)

    assert "go out again" not in viewer(pages[0])
