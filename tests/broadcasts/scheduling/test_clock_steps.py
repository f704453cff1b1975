"""The machine's clock is set wrong, and then right again."""

import pytest

from broadcasts.maintenance import restored_backups
from broadcasts.models import Run
from broadcasts.scheduling import firing, schedules
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.calendars import berlin, history
from tests.harness.data import fresh

DAILY = "0 9 * * *"


@pytest.fixture
def sweep_at(move_to):
    def at(*moments):
        for moment in moments:
            move_to(berlin(f"2031-{moment}"))
            firing.look_at_all(clock.now())
            Run.objects.update(ended_at=clock.now())

    return at


def test_a_step_back_repeats_nothing_even_for_a_new_schedule(plan, sweep_at):
    schedule = plan(cron=DAILY)
    sweep_at("03-02 09:00", "03-02 08:00")
    plan(campaign=schedule.campaign, at=berlin("2031-03-02 09:00"))
    sweep_at("03-02 09:00", "03-03 09:00")

    assert history(schedule) == ["03-02 09:00 started", "03-03 09:00 started"]
    assert Run.objects.count() == 2


def test_times_that_a_wrong_clock_missed_are_sent_when_they_come(plan, sweep_at):
    daily, once = plan(cron=DAILY), plan(at=berlin("2031-03-03 09:00"))
    schedules.skip(daily, berlin("2031-03-02 09:00"), OPERATOR)
    sweep_at("03-04 09:00", "06-01 12:00", "03-01 12:05")
    sweep_at(*(f"03-0{day} 09:00" for day in (2, 3, 4, 5)))

    assert history(once) == ["03-03 09:00 started"]
    assert [line.split()[-1] for line in history(daily)] == ["skipped", *["started"] * 3]
    assert daily.campaign.runs.count() == 3


def test_a_schedule_saved_under_a_wrong_clock_does_not_wait_for_it(plan, move_to, sweep_at):
    move_to(berlin("2032-03-01 12:00"))
    schedule = plan(cron=DAILY)
    sweep_at("03-01 12:00", "03-02 09:00")

    assert history(schedule) == ["03-02 09:00 started"]


@pytest.mark.any_database
def test_an_edit_in_beats_pages_is_followed_after_a_step_back(plan, sweep_at):
    schedule = plan(cron=DAILY)
    sweep_at("03-01 20:00", "03-01 13:00")
    type(schedule.periodic_task).objects.update(enabled=False)
    sweep_at("03-01 13:02")

    assert fresh(schedule).paused


@pytest.mark.any_database
def test_what_a_restore_wrote_off_stays_so(plan, move_to, sweep_at):
    schedule = plan(cron=DAILY)
    move_to(berlin("2031-03-02 09:30"))
    restored_backups.make_safe()
    sweep_at("03-02 08:00", "03-02 09:00", "03-03 09:00")

    assert history(schedule) == ["03-02 09:00 missed", "03-03 09:00 started"]
