"""The arithmetic of send times, on pace rows that are never stored."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from broadcasts.botapi import limits
from broadcasts.models import Pace
from broadcasts.sending import pace as pacing
from subscribers.models import Bot

pytestmark = pytest.mark.any_database
START = datetime(2030, 1, 1, tzinfo=UTC)
ROUNDING = 0.002  # send times are whole microseconds
rates = st.integers(1, 1000)
# The seconds since the last tick, and what each message of this one costs.
ticks = st.lists(st.tuples(st.floats(0, 0.5), st.integers(1, 10)), min_size=1, max_size=8)


def at(seconds):
    return START + timedelta(seconds=seconds)


def take_all(pace, now, cost=1, paid=False, any_paid=False):
    slots, taken = pacing.Slots(pace, any_paid, now, period=0.1), []
    while slots.room(cost, paid):
        taken.append(slots.take(cost, paid))
    return taken


@given(rates, ticks)
def test_send_times_never_crowd_or_lie_in_the_past_or_far_ahead(rate, ticks):
    pace, now, given_out = Pace(bot=Bot(rate=rate)), START, []
    for wait, cost in ticks:
        now += timedelta(seconds=wait)
        for slot in take_all(pace, now, cost):
            assert now <= slot <= now + timedelta(seconds=0.35)
            given_out.append((slot, cost))

    assert given_out
    for (first, cost), (second, _cost) in pairwise(given_out):
        assert (second - first).total_seconds() >= cost / rate


@given(rates, st.integers(1, 10))
def test_room_is_the_number_that_can_be_taken(rate, cost):
    room = pacing.Slots(Pace(bot=Bot(rate=rate)), False, START, period=0.1).room(cost, False)

    assert room == len(take_all(Pace(bot=Bot(rate=rate)), START, cost))


@given(st.integers(5, 1000))
def test_steady_ticks_use_nearly_all_of_the_rate(rate):
    pace = Pace(bot=Bot(rate=rate))

    slots = [slot for tick in range(20) for slot in take_all(pace, at(tick / 10))]

    assert (len(slots) - 1) / (slots[-1] - slots[0]).total_seconds() == pytest.approx(
        0.99 * rate, rel=ROUNDING
    )


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_free_messages_keep_to_the_free_rate_beside_a_paid_run(kinds):
    slots = pacing.Slots(Pace(bot=Bot(rate=1000, paid=True)), True, START)

    taken = [(slots.take(1, paid), paid) for paid in kinds]

    for wanted, rate in ((False, limits.FREE_RATE), (True, 1000)):
        for first, second in pairwise(slot for slot, paid in taken if paid == wanted):
            assert (second - first).total_seconds() >= 1 / rate


@given(st.integers(1, 100_000), st.floats(0, 60), st.floats(0, 10))
def test_at_most_three_seconds_worth_is_ever_open(rate, seconds, period):
    pace = Pace(bot=Bot(rate=rate))
    for _ in range(10):
        pacing.note_latency(pace, seconds)

    slots = pacing.Slots(pace, False, START, period=period)

    assert 2 <= slots.most_open <= max(2, min(3 * rate, limits.OPEN_REQUESTS))


@given(st.integers(3, 1000), st.lists(st.integers(1, 60), min_size=1, max_size=5))
def test_429s_that_come_together_lower_the_ceiling_once_and_hold_for_the_longest(rate, waits):
    pace = Pace(bot=Bot(rate=rate), rate_in_force=rate, last_stretch=0)

    for wait in waits:
        pacing.throttle(pace, wait, "", START)
        pace.rate_in_force = pace.ceiling
    assert pace.hold_until == at(max(waits))
    pacing.throttle(pace, 1, "", at(61), seconds=61)

    assert pace.ceiling == 0.4 * rate


@given(rates, st.floats(1, 1000), st.floats(0, 10**9), st.floats(0, 10**9))
def test_the_rate_only_recovers_and_never_passes_the_bots(rate, ceiling, first, more):
    pace = Pace(bot=Bot(rate=rate), ceiling=ceiling, ceiling_at=START)

    earlier, later = (pacing.allowed_rate(pace, False, at(s)) for s in (first, first + more))

    assert min(rate, ceiling) <= earlier <= later <= rate
    assert pacing.allowed_rate(pace, False, at(5 * 60)) == rate


def test_an_outage_holds_after_five_and_backs_off_to_half_a_minute():
    pace = Pace(bot=Bot())
    for _ in range(4):
        pacing.note_trouble(pace, "", START, was_probe=False)
    assert not pacing.is_held(pace, START)

    backoffs = []
    for is_probe in [False] + [True] * 6:
        pacing.note_trouble(pace, "", START, is_probe)
        backoffs.append(pace.backoff)

    assert backoffs == [1, 2, 4, 8, 16, 30, 30]
    pacing.note_response(pace, was_probe=False)
    assert pace.probe
    pacing.note_response(pace, was_probe=True)
    assert (pace.probe, pace.backoff) == ("", 0)
