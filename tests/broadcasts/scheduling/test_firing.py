"""Calendars and downtime, on a moved clock. test_beat.py has the real beat."""

from datetime import UTC, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest
from django_celery_beat.models import CrontabSchedule
from hypothesis import given, settings
from hypothesis import strategies as st

from broadcasts.campaigns import campaigns
from broadcasts.composing import versions
from broadcasts.models import Delivery, Run, Schedule
from broadcasts.scheduling import firing, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from tests.harness.calendars import BERLIN, berlin, history, marked
from tests.harness.data import fresh, make_campaign, set_text


def test_beat_waking_it_off_schedule_sends_nothing(plan, wake):
    schedule = plan(cron="0 9 * * *", start=berlin("2031-03-01 13:00"))
    for moment in ("2031-03-01 13:00", "2031-03-02 07:00", "2031-03-02 09:00", "2031-03-02 09:01"):
        wake(schedule, moment)

    assert history(schedule) == ["03-02 09:00 started"]
    assert schedule.periodic_task.crontab.hour == "9-9"


def test_after_downtime_only_the_latest_within_the_limit_is_sent(plan, wake):
    schedule = plan(cron="0 9 * * *")
    wake(schedule, "2031-03-03 09:59")
    wake(schedule, "2031-03-04 10:01")

    assert history(schedule) == ["03-02 09:00 missed", "03-03 09:00 started", "03-04 09:00 missed"]


def test_a_one_off_days_late_is_missed_though_beat_disabled_it(plan, wake, move_to):
    late, timely = plan(at=berlin("2031-03-02 09:00")), plan(at=berlin("2031-03-05 09:00"))
    move_to(berlin("2031-03-05 09:00"))
    for schedule in (late, timely):
        schedule.periodic_task.enabled = False
        schedule.periodic_task.save()
        wake(schedule, "2031-03-05 09:01")

    assert history(late) + history(timely) == ["03-02 09:00 missed", "03-05 09:00 started"]


@pytest.mark.parametrize(
    ("day", "cron", "count"),
    [
        ("03-30", "30 2 * * *", 1),
        ("10-26", "30 2 * * *", 1),
        ("03-30", "30 * * * *", 23),
        ("10-26", "30 * * * *", 25),
    ],
)
@pytest.mark.any_database
def test_clock_changes_neither_lose_nor_repeat(plan, wake, move_to, day, cron, count):
    moment, end = berlin(f"2031-{day} 00:00"), berlin(f"2031-{day} 23:59")
    move_to(moment)
    schedule = plan(cron=cron)
    while (moment := moment + timedelta(minutes=50)) < end:
        wake(schedule, moment)
    wake(schedule, end)

    assert Run.objects.count() == schedule.occurrences.count() == count


def test_an_hour_edited_in_beats_own_page_is_honoured_and_sends_nothing_now(plan, wake, move_to):
    schedule = plan(cron="0 18 * * *")
    row = CrontabSchedule.objects.get(pk=schedule.periodic_task.crontab_id)
    row.hour = "11"
    row.save()

    firing.look_at_all(clock.now())
    wake(schedule, "2031-03-01 18:00")
    wake(schedule, "2031-03-02 11:00")

    assert history(schedule) == ["03-02 11:00 started"]


def test_resuming_sends_nothing_that_was_missed(plan, wake):
    schedule = plan(cron="0 9 * * *")
    schedules.set_paused(schedule, True, OPERATOR)
    wake(schedule, "2031-03-02 09:05")
    schedules.set_paused(schedule, False, OPERATOR)
    wake(schedule, "2031-03-02 09:06")
    schedules.skip(schedule, fresh(schedule).next_due_at, OPERATOR)
    wake(schedule, "2031-03-03 09:00")
    wake(schedule, "2031-03-04 09:00")

    assert history(schedule) == ["03-03 09:00 skipped", "03-04 09:00 started"]


def test_a_run_that_is_sending_blocks_the_next_but_one_that_waits_does_not(plan, wake):
    schedule = plan(cron="0 * * * *")
    wake(schedule, "2031-03-01 13:00", finish=False)
    wake(schedule, "2031-03-01 14:00", finish=False)
    Delivery.objects.update(reason="quiet_hours", due_at=berlin("2031-03-02 08:00"))
    wake(schedule, "2031-03-01 15:00")

    assert [line.split()[-1] for line in history(schedule)] == ["started", "overlapped", "started"]


def test_it_sends_the_published_version_and_stops_at_its_number_of_runs(plan, wake):
    schedule = plan(cron="0 9 * * *", options={"most_runs": 2})
    set_text(schedule.campaign, "Edited")
    wake(schedule, "2031-03-02 09:00")
    campaigns.publish(versions.draft(schedule.campaign), OPERATOR)
    wake(schedule, "2031-03-03 09:00")
    wake(schedule, "2031-03-04 09:00")

    sent = [run.version.message["variants"][""]["text"] for run in Run.objects.order_by("pk")]
    assert sent == ["Hello", "Edited"]


def test_local_time_starts_with_the_earliest_zone(bot, plan, wake):
    bot.subscribers.filter(chat_id=1).update(time_zone="Asia/Shanghai")
    wake(plan(cron="0 9 * * *", options={"local_time": True}), "2031-03-02 02:00")

    due = dict(Delivery.objects.values_list("chat_id", "due_at"))
    assert (due[1], due[2]) == (berlin("2031-03-02 02:00"), datetime(2031, 3, 2, 9, tzinfo=UTC))


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ({"cron": "0 9 31 2 *"}, "never fires"),
        ({"cron": "0 9 * *"}, "five parts"),
        ({"cron": "61 9 * * *"}, "invalid"),
        ({"at": berlin("2031-01-01 09:00")}, "in the past"),
        ({"cron": "0 9 1 * *", "end": berlin("2031-03-20 00:00")}, "before its end"),
    ],
)
@pytest.mark.any_database
def test_a_rule_that_cannot_fire_is_refused(plan, rule, problem):
    with pytest.raises(Refusal, match=problem):
        plan(**rule)
    assert not Schedule.objects.exists()


@pytest.mark.parametrize(
    ("cron", "days"), [("0 9 L * *", ["03-31", "04-30"]), ("0 9 4 * 1", ["03-03", "03-04"])]
)
@pytest.mark.any_database
def test_the_last_day_and_a_date_with_a_weekday(plan, cron, days):
    plan(cron=cron)

    assert [f"{item.at:%m-%d}" for item in marked()[:2]] == days


@settings(max_examples=25)
@given(
    zone=st.sampled_from(
        ["Asia/Shanghai", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe"]
    ),
    day=st.sampled_from(["03-08", "03-29", "04-05", "10-04", "10-25", "11-01"]),
    hours=st.sets(st.integers(0, 23), min_size=1, max_size=4),
    outages=st.lists(st.integers(1, 2000), min_size=2, max_size=6),
)
@pytest.mark.any_database
def test_each_occurrence_is_run_once_or_recorded(plan, wake, move_to, zone, day, hours, outages):
    zone, began = ZoneInfo(zone), berlin(f"2031-{day} 00:07")
    move_to(now := began)
    schedule = plan(zone, cron=f"15 {','.join(map(str, hours))} * * *")
    for minutes in outages:
        wake(schedule, now := now + timedelta(minutes=minutes))

    first = began.astimezone(zone).replace(hour=0, minute=15)
    on_the_wall = (first + timedelta(days=n, hours=h) for n in range(12) for h in sorted(hours))
    expected = [due for due in takewhile(lambda due: due <= now, on_the_wall) if due > began]
    recorded = list(schedule.occurrences.order_by("due_at"))
    assert len(recorded) == len(expected)
    for row, due in zip(recorded, expected, strict=True):
        # A time that the clocks jump over is due when they jump.
        assert timedelta(0) <= due.astimezone(UTC) - row.due_at < timedelta(hours=1)
        assert (row.outcome == "started") == bool(row.run)
    assert schedule.campaign.runs.count() == sum(row.outcome == "started" for row in recorded)


def test_a_new_schedule_publishes_the_draft_unless_another_is_in_use(plan, wake):
    def edit_and_schedule(text, day):
        set_text(campaign, text)
        rule = Rule(BERLIN, at=berlin(f"2031-03-0{day} 09:00"))
        schedules.save(Schedule(campaign=campaign), rule, OPERATOR)
        return fresh(campaign).published.message["variants"][""]["text"]

    spent = plan(at=berlin("2031-03-02 09:00"))
    wake(spent, "2031-03-02 09:00")
    campaign = fresh(spent.campaign)

    assert edit_and_schedule("Second", 3) == "Second"
    assert edit_and_schedule("Half-written", 4) == "Second"


def test_with_local_time_hours_to_expiry_count_from_the_last_zone(bot, move_to, wake):
    bot.subscribers.filter(chat_id=1).update(time_zone="America/New_York")
    schedule = Schedule(campaign=make_campaign(bot, expires_after_hours=3), local_time=True)
    schedules.save(schedule, Rule(BERLIN, cron="0 9 * * *"), OPERATOR)

    wake(schedule, "2031-03-02 10:00")

    assert Run.objects.get().expires_at == datetime(2031, 3, 2, 17, tzinfo=UTC)


def test_a_schedule_that_raises_does_not_hold_up_the_others(plan, move_to, monkeypatch):
    broken, sound = plan(cron="0 9 * * *"), plan(cron="0 9 * * *")
    lock = firing.lock
    monkeypatch.setattr(firing, "lock", lambda pk: 1 / 0 if pk == broken.pk else lock(pk))
    move_to(berlin("2031-03-02 09:00"))

    firing.look_at_all(clock.now())

    assert Run.objects.get().campaign == sound.campaign
