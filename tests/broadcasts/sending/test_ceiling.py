"""What a bot's pace makes of limits, strays and latency, on a simulated clock."""

from bisect import bisect

import pytest

from tests.harness.simulated_clock import Trial

pytestmark = pytest.mark.any_database
FAR = {"latency": 0.3, "jitter": 0.15}


def share_of_what_waits_leave(trial, waits):
    people = len(trial.accepted)
    return trial.rate * (people / trial.pace.bot.rate + waits * trial.model.wait) / people


@pytest.mark.parametrize("strays", [(1,), (100,), (300, 1500), (500, 501, 502)])
def test_a_stray_costs_only_its_wait(strays):
    trial = Trial(30, 2400, strays=strays)

    assert trial.rate > 28.5
    assert trial.refused == len(strays)


@pytest.mark.parametrize(
    ("rate", "every", "model"),
    [
        *((30, every, {}) for every in (100, 150, 200, 400)),
        *((30, 200, model) for model in ({"wait": 5}, {"stray_holds": True}, FAR)),
        (10, 200, {}),
        (100, 500, {}),
        (1000, 5000, {}),
    ],
)
def test_regular_strays_leave_nine_tenths_of_what_their_waits_leave(rate, every, model):
    trial = Trial(rate, int(6.5 * every), stray_every=every, **model)

    assert share_of_what_waits_leave(trial, waits=6) > 0.9


def test_strays_at_random_do_not_wear_the_rate_down():
    trials = [Trial(30, 2000, seed, stray_chance=1 / 200) for seed in range(8)]

    shares = [share_of_what_waits_leave(trial, trial.refused) for trial in trials]

    assert sum(shares) / len(shares) > 0.85


@pytest.mark.parametrize(
    ("rate", "limit", "seconds", "model"),
    [
        *((30, limit, 50, {}) for limit in (10, 15, 20, 24, 27, 28, 29)),
        *((30, limit, 150, {}) for limit in (5, 20)),
        *((30, limit, 120, FAR) for limit in (15, 26)),
        *((30, limit, 120, {"burst": 1}) for limit in (10, 24)),
        (30, 20, 120, {"limit_holds": False}),
        (30, 20, 120, {"latency": 0.005}),
        (30, 15, 400, {"wait": 5}),
        (30, 15, 600, {"latency": 1}),
        (30, 15, 200, {"stray_every": 1000}),
        (1000, 300, 60, {}),
    ],
)
def test_a_real_limit_is_found_and_used(rate, limit, seconds, model):
    trial = Trial(rate, limit * seconds, limit=limit, **model)

    assert trial.rate > 0.85 * limit
    assert trial.share_refused < 0.02


@pytest.mark.parametrize("model", [{"burst": 0}, {"stray_every": 200}])
def test_a_limit_that_is_hard_to_read_still_draws_few_429s(model):
    trial = Trial(30, 3000, limit=20, **model)

    assert trial.rate > 0.7 * 20
    assert trial.share_refused < 0.02


def test_the_full_rate_is_back_soon_after_a_limit_has_gone():
    times = Trial(30, 3000, limit=5, limit_until=20).accepted

    assert bisect(times, 110) - bisect(times, 100) > 295


@pytest.mark.parametrize(
    ("rate", "model"),
    [(30, FAR), (30, {"latency": 1}), (30, {"latency": 1, "jitter": 0.3}), (300, FAR)],
)
def test_slow_answers_do_not_slow_the_bot(rate, model):
    trial = Trial(rate, 30 * rate, **model)

    assert trial.rate > 0.95 * rate
    assert trial.refused == 0
    assert trial.most_open < rate * (trial.model.latency + trial.model.jitter + 0.5)
