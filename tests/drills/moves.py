"""A time is moved just as it fires, or the clock is set around it. It goes once."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from zoneinfo import ZoneInfo

from django.db import connection

from broadcasts.models import Run, Schedule
from broadcasts.scheduling import firing, moves, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from tests.drills.clock import set_offset, start_on_settable_clock
from tests.harness.data import make_bot, make_campaign
from tests.harness.table import Finding

RACES = 12


def _schedule(bot, number, due):
    rule = {"at": due} if number % 2 else {"every": timedelta(hours=24), "start": due}
    schedule = Schedule(campaign=make_campaign(bot, f"Post {number}"))
    schedules.save(schedule, Rule(ZoneInfo("UTC"), **rule), OPERATOR)
    return schedule


def _each_once(bot, count):
    texts = sorted(message["text"] for message in bot.telegram.received())
    is_once = texts == sorted(f"Post {number}" for number in range(count))
    words = f"{count} posts, {Run.objects.count()} runs, {len(texts)} messages"
    return Finding(words, is_once and Run.objects.count() == count)


def race(install):
    """Besides beat and the sweep, a thread fires each schedule within moments of its move."""
    install.worker()
    install.beat()
    bot, due = make_bot(1), clock.now() + timedelta(seconds=10)
    planned, later = [_schedule(bot, n, due) for n in range(RACES)], due + timedelta(seconds=8)

    def act(number):
        schedule, is_move = planned[number // 2], number % 2
        delay = 0.03 * (number // 2 - 3) if is_move else 0
        time.sleep(max(0, due.timestamp() + delay - time.time()))
        try:
            moves.move(schedule, due, later, OPERATOR) if is_move else firing.fire(schedule.pk)
            return is_move
        except Refusal:
            return 0
        finally:
            connection.close()

    with ThreadPoolExecutor(2 * RACES) as pool:
        moved = sum(pool.map(act, range(2 * RACES)))
    bot.telegram.wait_for(RACES)
    time.sleep(max(0, later.timestamp() - time.time()) + 5)
    yield _each_once(bot, RACES)
    on_time = Run.objects.filter(started_at__gte=later).count()
    yield Finding(f"{moved} moves won, and {on_time} went at the new time", moved == on_time)


def clock_steps(install):
    """The clock passes the old time and the new one, is put back, and passes both again."""
    offset, _environment = start_on_settable_clock(install)
    bot, due = make_bot(1), clock.now() + timedelta(minutes=10)
    for number in range(2):
        moves.move(_schedule(bot, number, due), due, due + timedelta(minutes=10), OPERATOR)
    runs = []
    for minutes in (11, 21, 0, 11, 21):
        set_offset(offset, 60 * minutes)
        time.sleep(8)
        runs.append(Run.objects.count())
    yield Finding(f"runs after each step: {runs}", runs == [0, 2, 2, 2, 2])
    yield _each_once(bot, 2)
