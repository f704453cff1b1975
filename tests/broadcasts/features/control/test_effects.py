import pytest

from broadcasts.features.control.effects import Effect, Group, control_needed
from tests.harness import control_trials

pytestmark = pytest.mark.any_database


@pytest.mark.parametrize("case", control_trials.CASES[:5], ids=str)
def test_chance_is_seldom_called_an_effect_and_a_real_one_lies_in_its_range(case):
    seen = control_trials.shares(case, 600)

    assert 0.005 <= seen["called effective"] <= 0.045
    assert 0.93 <= seen["people covered"] <= 0.975
    assert 0.93 <= seen["value covered"] <= 0.99


def test_the_range_is_that_of_newcombes_worked_example():
    difference = Effect(Group(70, 56), Group(80, 48)).difference

    assert difference == pytest.approx((0.2, 0.0524, 0.3339), abs=0.0001)


@pytest.mark.parametrize(
    ("treated", "control", "verdict"),
    [
        ((9000, 450), (1000, 20), "worked"),
        ((9000, 180), (1000, 50), "harmed"),
        ((90_000, 2700), (10_000, 300), "unclear"),
        ((4500, 135), (500, 15), "too_small"),  # a rise by half would often be missed
        ((18, 18), (2, 0), "too_small"),
        ((900, 0), (100, 0), "too_small"),
        ((5, 1), (0, 0), "too_small"),
        ((900, 900), (100, 100), "unclear"),
    ],
)
def test_the_verdict(treated, control, verdict):
    assert Effect(Group(*treated), Group(*control)).verdict == verdict


def test_a_control_group_of_the_needed_size_usually_finds_the_rise():
    case = control_trials.Case(10 * control_needed(0.1, 0.1), 10, 0.1, 0.5)

    assert 0.75 <= control_trials.shares(case, 300)["found"] <= 0.9


def test_refunds_lower_the_extra_value():
    effect = Effect(Group(100, 3, 10, 30, 300), Group(100, 1, -10, 10, 100))

    assert effect.extra_value.low < effect.extra_value.best == pytest.approx(20)
