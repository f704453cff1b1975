"""A second send task that shares a bot."""

from collections import Counter
from datetime import timedelta

import pytest

from broadcasts.models import Pace, Sender
from broadcasts.sending import helper_tasks, pace, senders
from subscribers import clock
from tests.harness.at_once import at_once
from tests.harness.by_hand import Hand
from tests.harness.data import make_bot, send, settled, totals
from tests.harness.processes import wait_for


def _strained(bot, share_of_core=1.0, rate=1000, **fields):
    Hand(bot)
    Pace.objects.filter(bot=bot).update(rate_in_force=rate, **fields)
    row = Pace.objects.get(bot=bot)
    helper_tasks.ask_if_needed(row, share_of_core, clock.now())
    row.save()


def test_only_a_busy_task_with_a_fast_bot_that_is_sending_gets_help(db):
    busy, idle, free, held, probing = (make_bot() for _ in range(5))
    _strained(busy)
    _strained(idle, share_of_core=0.5)
    _strained(free, rate=30)
    _strained(held, hold_until=clock.now() + timedelta(hours=1))
    _strained(probing, probe=Pace.Probe.GET_ME)

    assert helper_tasks.wanted(clock.now()) == [busy.pk]
    assert helper_tasks.wanted(clock.now() + timedelta(minutes=1)) == []


def test_one_task_helps_and_another_may_once_it_has_left_or_died(bot):
    _strained(bot)
    now = clock.now()

    assert sorted(at_once(*[lambda: helper_tasks.join(bot.pk, now)] * 3)) == [False, False, True]

    assert helper_tasks.wanted(now) == []
    assert helper_tasks.wanted(now + timedelta(seconds=2)) == [bot.pk]
    helper_tasks.leave(bot.pk)
    assert helper_tasks.wanted(now) == [bot.pk]


@pytest.mark.usefixtures("worker")
def test_two_tasks_that_share_a_bot_send_to_everyone_once():
    def both_have_claims():
        senders.wake()
        claims = run.deliveries.filter(state="sending").values_list("claim", flat=True)
        sharing = Sender.objects.filter(pk__in=set(claims), retiring=False)
        return sharing.count() == 2

    bot = make_bot(people=1200, rate=pace.HIGH_RATE + 20, latency=0.2)
    Pace.objects.create(bot=bot, wants_help_until=clock.now() + timedelta(hours=1))
    run = send(bot)

    wait_for(both_have_claims)

    assert totals(settled(run)) == {"sent": 1200}
    assert bot.telegram.copies() == Counter(range(1, 1201))
