"""An audience that takes long to search neither stops other writers nor looks like a crash."""

import io
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.db import connection

from broadcasts.campaigns import recipient_lists
from broadcasts.lists import matching
from broadcasts.lists.reading import Choices
from broadcasts.maintenance import sweep
from broadcasts.models import Campaign, Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing, moves, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.sending import chunks, planning
from broadcasts.team.actors import OPERATOR
from subscribers import clock, selection
from tests.harness.data import fresh, make_bot, make_campaign, make_staff, send, start
from tests.harness.forms import fields_in
from tests.harness.processes import wait_for
from tests.harness.staff import session_of


@pytest.fixture
def bot(db):
    return make_bot(people=4)


def press_send(campaign):
    staff, page = session_of(make_staff()), address(Campaign, "send", ids=campaign.pk)
    form = fields_in(staff.get(page).text)
    return lambda: staff.post(page, form)


def schedule_in_local_time(campaign):
    at = clock.now() + timedelta(hours=1)
    schedule = Schedule(campaign=campaign, local_time=True)
    schedules.save(schedule, Rule(ZoneInfo("UTC"), at=at), OPERATOR)

    def fire():
        with time_machine.travel(at + timedelta(seconds=1)):
            firing.fire(schedule.pk)

    return fire


def change_a_schedule_in_local_time(campaign):
    def change():
        schedule, at = Schedule(campaign=campaign, local_time=True), clock.now() + timedelta(days=2)
        schedules.add_unless_present(schedule, Rule(ZoneInfo("UTC"), at=at), OPERATOR)
        schedules.skip(schedule, at, OPERATOR)
        schedules.unskip(schedule, at, OPERATOR)
        moves.move(schedule, at, at + timedelta(hours=1), OPERATOR)
        for paused in (True, False):
            schedules.set_paused(schedule, paused, OPERATOR)
        start(campaign)

    return change


on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="it alone has one write lock")


@on_sqlite
@pytest.mark.parametrize("prepare", [press_send, schedule_in_local_time])
def test_no_transaction_matches_a_list(bot, prepare, monkeypatch):
    campaign, file = make_campaign(bot), io.BytesIO(b"chat_id,amount\n1,5\n2,6\n")
    recipient_lists.upload(campaign, file, "list.csv", Choices(), OPERATOR)
    begin, match, matchings = prepare(campaign), matching.people, []

    def watch(*arguments):
        matchings.append(connection.in_atomic_block)
        return match(*arguments)

    monkeypatch.setattr(matching, "people", watch)
    begin()

    assert (Run.objects.get().recipients, matchings) == (2, [False])


@on_sqlite
@pytest.mark.parametrize(
    "prepare", [press_send, schedule_in_local_time, change_a_schedule_in_local_time]
)
def test_no_transaction_searches_the_audience(bot, prepare):
    bot.subscribers.filter(chat_id__gt=1).update(source="costly")
    begin, searches = prepare(make_campaign(bot, selection={"source": "costly"})), []

    def watch(execute, statement, values, *rest):
        if "costly" in (values or ()):
            searches.append(connection.in_atomic_block)
        return execute(statement, values, *rest)

    with connection.execute_wrapper(watch):
        begin()

    assert Run.objects.get().recipients == 3
    assert set(searches) == {False}


def test_a_search_that_outlasts_the_lease_is_no_crash(bot, monkeypatch):
    search = chunks.of_audience

    def slowly(run, now):
        first_end = fresh(run).lease_until
        wait_for(lambda: clock.now() > first_end)
        sweep.sweep()
        return search(run, now)

    monkeypatch.setattr(planning, "LEASE_SECONDS", 0.6)
    monkeypatch.setattr(chunks, "of_audience", slowly)

    run = fresh(send(bot))

    assert (run.planned, run.recipients, run.lapses) == (True, 4, 0)


def test_conditions_on_a_long_series_leave_out_the_runs_in_between(bot):
    series = make_campaign(bot, selection={"chat_id__lt": 4})
    for number in range(10):
        run = start(series)
        run.deliveries.update(state="failed")
        run.deliveries.filter(chat_id=1).update(state="sent" if number == 9 else "skipped")
        run.deliveries.filter(chat_id=2).update(state="unknown" if number == 0 else "failed")
        if number == 5:
            send(bot).deliveries.update(state="sent")

    def found(operator):
        conditions = [{"field": "campaign", "operator": operator, "value": str(series.pk)}]
        rule = {"name": "", "match": "all", "conditions": conditions}
        people = selection.recipients(bot.pk, {"segments": [rule]})
        return sorted(people.values_list("chat_id", flat=True))

    assert [found(each) for each in ("received", "missed", "not_received")] == [[1], [3], [3, 4]]
