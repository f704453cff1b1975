"""Invented campaigns with a known effect, judged by the report's own function.

`python -m tests.harness.control_trials` prints the table of docs/statistics.md.
"""

import math
import random
from collections import Counter
from typing import NamedTuple

from broadcasts.features.control.effects import Effect, Group, Verdict

RISE = 1.5


class Case(NamedTuple):
    people: int
    share: int  # held out, in percent
    rate: float  # without the message
    spread: float  # of the values' logarithm. At 1.5, one order in 100 is 30 times the median


CASES = [
    Case(2_000, 50, 0.10, 0.5),
    Case(10_000, 10, 0.03, 0.5),
    Case(10_000, 10, 0.03, 1.5),
    Case(100_000, 10, 0.001, 0.5),
    Case(100_000, 10, 0.001, 1.5),
    Case(500, 10, 0.03, 1.5),
]


def _group(dice, people, rate, spread):
    """Jumps from buyer to buyer, which is quicker than asking everyone."""
    values, place = [], 0
    while (place := place + 1 + int(dice.expovariate(-math.log1p(-rate)))) <= people:
        values.append(dice.lognormvariate(0, spread))
    return Group(people, len(values), sum(values), sum(values), sum(v * v for v in values))


def shares(case, trials):
    """How often each thing happened. Each trial has a useless message and a useful one."""
    dice, seen = random.Random(str(case)), Counter()
    held = case.people * case.share // 100
    rest = case.people - held
    extra = rest * case.rate * (RISE - 1)
    for _ in range(trials):
        control = _group(dice, held, case.rate, case.spread)
        useless = Effect(_group(dice, rest, case.rate, case.spread), control)
        useful = Effect(_group(dice, rest, case.rate * RISE, case.spread), control)
        people, value = useful.extra_people, useful.extra_value
        seen["called effective"] += useless.verdict == Verdict.WORKED
        seen["called harmful"] += useless.verdict == Verdict.HARMED
        seen["found"] += useful.verdict == Verdict.WORKED
        seen["people covered"] += people.low <= extra <= people.high
        seen["value covered"] += value.low <= extra * math.exp(case.spread**2 / 2) <= value.high
    return {name: count / trials for name, count in seen.items()}


if __name__ == "__main__":
    for each in CASES:
        print(each, *(f"{name} {share:.1%}" for name, share in shares(each, 10_000).items()))
