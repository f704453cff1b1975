"""How sure one can be of an A/B test's rates, and of the differences between them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from broadcasts.reporting.confidence import Z_OF_POWER, Z, wilson_interval

# By the number of arms. Comparing several with the first gives chance more tries, so the bar rises
# until equal arms are still called different in only one test of twenty (Dunnett's values).
_CRITICAL = {2: Z, 3: 2.212, 4: 2.349}


class Rate(NamedTuple):
    hits: int
    people: int

    @property
    def share(self) -> float:
        return self.hits / self.people if self.people else 0

    @property
    def interval(self) -> tuple[float, float]:
        if not self.people:
            return 0, 1
        low, high = wilson_interval(self.share, self.people)
        return max(0, low), min(1, high)


class Verdict(NamedTuple):
    """The arms that differ from the first by more than chance explains."""

    better: list[int]  # the best first
    worse: list[int]

    @property
    def winner(self) -> int:
        return self.better[0] if self.better else 0


def verdict(rates: Sequence[Rate]) -> Verdict:
    bar = _CRITICAL[len(rates)]
    scores = {arm: _score(rate, rates[0]) for arm, rate in enumerate(rates)}
    better = [arm for arm, score in scores.items() if score > bar]
    worse = [arm for arm, score in scores.items() if score < -bar]
    return Verdict(sorted(better, key=lambda arm: -rates[arm].share), worse)


def people_needed(arms: int, one_rate: float, other_rate: float) -> int:
    """The people that each arm needs, to tell these two rates apart."""
    mean = (one_rate + other_rate) / 2
    sureness = (_CRITICAL[arms] + Z_OF_POWER) ** 2
    return math.ceil(sureness * 2 * mean * (1 - mean) / (one_rate - other_rate) ** 2)


def _score(rate: Rate, first: Rate) -> float:
    pooled = Rate(rate.hits + first.hits, rate.people + first.people).share
    if not (rate.people and first.people and 0 < pooled < 1):
        return 0
    spread = math.sqrt(pooled * (1 - pooled) * (1 / rate.people + 1 / first.people))
    return (rate.share - first.share) / spread
