"""One of a schedule's times is moved or skipped, and the rest stay."""

from itertools import islice

import pytest
from django.core.exceptions import PermissionDenied

from broadcasts.models import AuditEntry, Run, Schedule
from broadcasts.scheduling import beat_rows, moves, outlook, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot, Route
from tests.harness.calendars import BERLIN, berlin, history, short
from tests.harness.data import fresh, make_campaign, make_staff

DAILY = "0 9 * * *"


def at(time):
    return berlin(f"2031-{time}")


def move(schedule, old, new, actor=OPERATOR):
    moves.move(schedule, at(old), at(new), actor)


@pytest.fixture
def goes(wake):
    """Its next starts, which must be the ones that were foreseen."""

    def play(schedule, most):
        rows = beat_rows.with_rows(Schedule.objects.filter(pk=schedule.pk))
        coming = (e for e in outlook.of(rows, clock.now())[0].entries() if not e.is_skipped)
        foreseen, before = [short(e.starts_at) for e in islice(coming, most)], Run.objects.count()
        for _time in range(most):
            if start := fresh(schedule).next_start_at:
                wake(schedule, start)
        assert [short(run.started_at) for run in Run.objects.order_by("pk")[before:]] == foreseen
        return foreseen

    return play


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([("03-02 09:00", "03-02 15:00")], ["03-02 15:00", "03-03 09:00", "03-04 09:00"]),
        ([("03-03 09:00", "03-01 18:00")], ["03-01 18:00", "03-02 09:00", "03-04 09:00"]),
        ([("03-02 09:00", "03-03 15:00")] * 2, ["03-03 09:00", "03-03 15:00", "03-04 09:00"]),
        (
            [("03-02 09:00", "03-02 15:00"), ("03-02 15:00", "03-02 07:00")],
            ["03-02 07:00", "03-03 09:00", "03-04 09:00"],
        ),
        (
            [("03-02 09:00", "03-02 15:00"), ("03-02 15:00", "03-02 09:00")],
            ["03-02 09:00", "03-03 09:00", "03-04 09:00"],
        ),
        (
            [("03-02 09:00", "03-04 15:00"), ("03-03 09:00", "03-02 09:00")],
            ["03-02 09:00", "03-04 09:00", "03-04 15:00"],
        ),
    ],
)
def test_a_moved_time_goes_once_and_the_rest_stay(plan, goes, steps, expected):
    schedule = plan(cron=DAILY)
    for step in steps:
        move(schedule, *step)

    assert goes(schedule, 3) == expected


def test_a_one_off_moves_in_beats_tables(plan, wake, goes):
    schedule = plan(at=at("03-02 09:00"))
    for _repeat in range(2):
        move(schedule, "03-02 09:00", "03-05 10:00")
    wake(schedule, "2031-03-02 09:00")

    assert fresh(schedule).periodic_task.clocked.clocked_time == at("03-05 10:00")
    assert goes(schedule, 3) == ["03-05 10:00"]
    assert AuditEntry.objects.filter(detail__startswith="Moved from 2 Mar").count() == 1


@pytest.mark.any_database
@pytest.mark.parametrize("rule", [{"cron": DAILY}, {"at": at("03-02 09:00")}])
def test_what_has_gone_says_that_it_would_go_again(plan, wake, rule):
    schedule = plan(**rule)
    wake(schedule, "2031-03-02 09:00")

    with pytest.raises(Refusal, match="would go out again"):
        move(schedule, "03-02 09:00", "03-02 15:00")
    wake(schedule, "2031-03-02 15:00")
    assert history(schedule) == ["03-02 09:00 started"]


def test_a_time_that_is_due_still_goes_when_another_is_moved(plan, move_to, wake):
    schedule = plan(cron=DAILY)
    move_to(at("03-02 09:00:01"))
    move(schedule, "03-03 09:00", "03-03 15:00")
    schedules.skip(schedule, at("03-04 09:00"), OPERATOR)
    wake(schedule, "2031-03-02 09:00:02")

    assert history(schedule) == ["03-02 09:00 started", "03-03 09:00 moved", "03-04 09:00 skipped"]


def test_a_moved_time_keeps_its_place_among_a_number_of_runs(plan, goes):
    schedule = plan(cron=DAILY, options={"most_runs": 2})
    move(schedule, "03-03 09:00", "03-09 12:00")

    assert goes(schedule, 5) == ["03-02 09:00", "03-09 12:00"]


@pytest.mark.any_database
def test_a_later_time_and_a_moved_one_can_be_skipped(plan, goes):
    schedule = plan(cron=DAILY)
    move(schedule, "03-04 09:00", "03-05 15:00")
    for time in ("03-03 09:00", "03-05 15:00"):
        schedules.skip(schedule, at(time), OPERATOR)

    assert goes(schedule, 3) == ["03-02 09:00", "03-05 09:00", "03-06 09:00"]


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"cron": "0 10 * * *"}, ["03-02 15:00", "03-03 10:00"]),
        ({"cron": "0 15 2-9 * *"}, ["03-02 15:00", "03-03 15:00"]),
        ({"cron": "0 9 * * 3"}, ["03-05 09:00", "03-12 09:00"]),
        ({"at": at("03-07 09:00")}, ["03-07 09:00"]),
    ],
)
def test_a_new_rule_sends_a_moved_day_once(plan, goes, rule, expected):
    schedule, rule = plan(cron=DAILY), Rule(BERLIN, **rule)
    move(schedule, "03-02 09:00", "03-02 15:00")
    edited = outlook.of_edit(fresh(schedule), rule, schedule.campaign.published, clock.now())
    shown = [short(entry.due_at) for entry in islice(edited.entries(), 2)]
    schedules.save(fresh(schedule), rule, OPERATOR)

    assert goes(schedule, 2) == shown == expected


def test_a_pause_holds_a_moved_time_too(plan, wake):
    schedule = plan(cron=DAILY)
    move(schedule, "03-02 09:00", "03-02 15:00")
    schedules.set_paused(schedule, True, OPERATOR)
    wake(schedule, "2031-03-02 15:00")

    assert not Run.objects.exists()


def test_local_time_is_moved_on_everyones_clock(bot, plan, goes):
    bot.subscribers.filter(chat_id=1).update(time_zone="Asia/Tokyo")
    schedule = plan(cron=DAILY, options={"local_time": True})
    move(schedule, "03-02 09:00", "03-02 11:00")

    assert goes(schedule, 1) == ["03-02 03:00"]
    assert Run.objects.get().local_time == "2031-03-02T11:00:00"


def test_a_move_survives_both_changes_of_the_clocks(plan, move_to, wake, goes):
    move_to(at("10-24 12:00"))
    schedule = plan(cron="30 2 * * 6")
    move(schedule, "10-25 02:30", "10-26 02:30")  # which comes twice
    wake(schedule, "2031-10-25 18:00")
    wake(schedule, "2031-10-24 13:00")  # the server's clock is put back

    assert goes(schedule, 2) == ["10-26 02:30", "11-01 02:30"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("03-02 09:01", "03-02 15:00", "not one of the schedule's times"),
        ("03-02 09:00", "03-01 11:00", "in the past"),
        ("03-02 09:00", "03-03 09:00", "already goes out"),
        ("03-02 09:00", "03-03 09:00:30", "already goes out"),
        ("03-02 09:00", "03-04 09:00", "Undo the skip"),
        ("03-04 09:00", "03-04 15:00", "is skipped"),
        ("03-05 09:00", "03-05 15:00", "would go out twice"),
    ],
)
@pytest.mark.any_database
def test_a_refusal_names_its_cause(plan, old, new, words):
    schedule = plan(cron=DAILY)
    plan(campaign=schedule.campaign, at=at("03-05 09:00"))
    schedules.skip(schedule, at("03-04 09:00"), OPERATOR)

    with pytest.raises(Refusal, match=words):
        move(schedule, old, new)
    assert history(schedule) == ["03-04 09:00 skipped"]


@pytest.mark.any_database
def test_rights_and_approval_apply(bot, plan, wake):
    schedule = plan(campaign=make_campaign(bot, urgent=True), cron=DAILY)
    for role in ("Editor", "Sender"):
        with pytest.raises(PermissionDenied):
            move(schedule, "03-02 09:00", "03-02 15:00", Actor(Route.ADMIN, make_staff(role)))

    Bot.objects.update(requires_approval=True)
    move(schedule, "03-02 09:00", "03-02 15:00")
    wake(schedule, "2031-03-02 15:00")
    assert history(schedule) == ["03-02 09:00 moved", "03-02 15:00 refused"]
