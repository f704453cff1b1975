"""The runs of one campaign reach each person in the order in which they started."""

from datetime import timedelta

import pytest

from broadcasts.campaigns import runs
from broadcasts.models import Delivery, Reason, Run
from broadcasts.sending import arms, planning
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.by_hand import Hand
from tests.harness.data import make_bot, make_campaign, outcomes, send, settled, start


def alerts(bot, count):
    campaign = make_campaign(bot, "Alert {{ data.number }}")
    return [start(campaign, data={"number": number}) for number in range(1, count + 1)]


def numbers_in(bot, chat_id):
    return [int(message["text"].split()[1]) for message in bot.telegram.chat(chat_id)]


def send_a_while(bot, rounds=6, lets_time_pass=False):
    hand = Hand(bot)
    for _ in range(rounds):
        hand.send()
        if lets_time_pass:
            hand.let_time_pass()
    return hand


@pytest.fixture
def one(db):
    return make_bot(people=1)


@pytest.mark.parametrize("turn", range(5))
def test_those_that_waited_for_quiet_hours_go_in_order(one, turn):
    started = alerts(one, 5)
    Delivery.objects.update(reason=Reason.QUIET_HOURS, due_at=clock.now())
    Hand(one)
    one.pace.turn = started[turn].pk
    one.pace.save(update_fields=["turn"])

    send_a_while(one, rounds=10, lets_time_pass=True)

    assert numbers_in(one, 1) == [1, 2, 3, 4, 5]


def test_one_that_was_put_off_for_a_moment_keeps_its_place(one):
    first, _second = alerts(one, 2)
    first.deliveries.update(due_at=clock.now() + timedelta(seconds=30))

    send_a_while(one)
    assert numbers_in(one, 1) == []

    send_a_while(one, lets_time_pass=True)
    assert numbers_in(one, 1) == [1, 2]


def test_one_that_is_not_planned_yet_keeps_its_place(one):
    first, _second = alerts(one, 2)
    first.deliveries.all().delete()
    Run.objects.filter(pk=first.pk).update(planned=False, plan_cursor=0, recipients=0)

    send_a_while(one)
    assert numbers_in(one, 1) == []

    planning.work_on(first.pk)
    send_a_while(one, lets_time_pass=True)
    assert numbers_in(one, 1) == [1, 2]


def _pause(run):
    runs.pause(run, OPERATOR)


def _await_winner(run):
    run.deliveries.update(reason=Reason.WINNER, due_at=arms.HELD_UNTIL)


def _await_local_time(run):
    run.deliveries.update(reason=Reason.LOCAL_TIME, due_at=clock.now() + timedelta(seconds=30))


def _expire(run):
    Run.objects.filter(pk=run.pk).update(expires_at=clock.now() - timedelta(seconds=5))


@pytest.mark.parametrize("hold_up", [_pause, _await_winner, _await_local_time, _expire])
def test_one_that_is_not_due_blocks_nothing(one, hold_up):
    first, _second = alerts(one, 2)
    hold_up(first)

    send_a_while(one)

    assert numbers_in(one, 1) == [2]


def test_only_the_person_who_is_behind_waits(bot):
    first, second = alerts(bot, 2)
    first.deliveries.exclude(chat_id=2).delete()
    first.deliveries.update(due_at=clock.now() + timedelta(seconds=30))
    other = send(bot, "Alert 9")

    hand = send_a_while(bot)
    Delivery.objects.exclude(chat_id=2).filter(state="pending").update(due_at=clock.now())
    for _ in range(4):
        hand.send()

    assert outcomes(second) == {1: "sent", 2: "pending", 3: "sent"}
    assert outcomes(other)[2] == "sent"


def test_the_earlier_run_has_the_last_place_under_the_cap(db):
    bot = make_bot(people=1, cap_per_day=1)
    first, second = alerts(bot, 2)
    Hand(bot)
    bot.pace.turn = first.pk
    bot.pace.save(update_fields=["turn"])

    send_a_while(bot, lets_time_pass=True)

    assert (outcomes(first), outcomes(second)) == ({1: "sent"}, {1: "skipped capped"})


def test_a_burst_keeps_its_order_for_everyone(worker):
    bot = make_bot(people=40, latency=0.03)

    for run in alerts(bot, 4):
        settled(run)

    assert {tuple(numbers_in(bot, chat_id)) for chat_id in range(1, 41)} == {(1, 2, 3, 4)}
