"""What a message caused, judged from the totals of two groups, and how sure one can be of it."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from broadcasts.reporting.confidence import Z_OF_POWER, Z, wilson_interval

_LEAST_EXPECTED = 5  # people with the goal in the smaller group; fewer make any verdict unsafe
RISE = 1.5  # groups are too small if they would often miss a rise of the rate by this factor


class Verdict(StrEnum):
    WORKED = "worked"
    HARMED = "harmed"
    UNCLEAR = "unclear"
    TOO_SMALL = "too_small"


class Group(NamedTuple):
    people: int
    reached_goal: int = 0
    # Sums over people: of their values, of those without their signs, and of their squares.
    value: float = 0
    absolute: float = 0
    squares: float = 0

    @property
    def rate(self) -> float:
        return self.reached_goal / self.people if self.people else 0


class Estimate(NamedTuple):
    """A figure with its range at 95% confidence."""

    best: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(factor * each for each in self))

    def minus(self, other: "Estimate") -> "Estimate":
        """Newcombe's method, which keeps each range's lopsidedness."""
        best = self.best - other.best
        down = math.hypot(self.best - self.low, other.high - other.best)
        up = math.hypot(self.high - self.best, other.best - other.low)
        return Estimate(best, best - down, best + up)


@dataclass(frozen=True)
class Effect:
    """Each estimate is None while a group is empty."""

    treated: Group
    control: Group

    @cached_property
    def difference(self) -> Estimate | None:
        """Of the two rates."""
        if not (self.treated.people and self.control.people):
            return None
        first, second = (_share(each.reached_goal, each.people) for each in self._both)
        return first.minus(second)

    @property
    def extra_people(self) -> Estimate | None:
        return self.difference and self.difference.times(self.treated.people)

    @property
    def extra_value(self) -> Estimate | None:
        """Also None if no event had a value."""
        absolute = sum(each.absolute for each in self._both)
        if not (self.difference and absolute):
            return None
        pooled = sum(each.squares for each in self._both) / absolute
        first, second = (_mean_value(each, pooled) for each in self._both)
        return first.minus(second).times(self.treated.people)

    @cached_property
    def verdict(self) -> Verdict:
        sizes = [each.people for each in self._both]
        rate = sum(each.reached_goal for each in self._both) / max(1, sum(sizes))
        if not self.difference or min(sizes) * rate < _LEAST_EXPECTED:
            return Verdict.TOO_SMALL
        if self.difference.low > 0:
            return Verdict.WORKED
        if self.difference.high < 0:
            return Verdict.HARMED
        needed = control_needed(rate, self.control.people / sum(sizes))
        return Verdict.TOO_SMALL if self.control.people < needed else Verdict.UNCLEAR

    @property
    def _both(self) -> tuple[Group, Group]:
        return self.treated, self.control


def raised(rate: float) -> float:
    """The rate that a comparison should be able to tell from this one."""
    return min(rate * RISE, (1 + rate) / 2)


def control_needed(rate: float, share: float) -> int:
    """The people that a control group of that share needs, to tell `rate` from its `raised`."""
    if rate >= 1:
        return 0
    better = raised(rate)
    mean = share * rate + (1 - share) * better
    sureness = (Z + Z_OF_POWER) ** 2
    return math.ceil(sureness * mean * (1 - mean) / (1 - share) / (better - rate) ** 2)


def _share(hits: float, people: int) -> Estimate:
    share = min(1, hits / people)
    return Estimate(share, *wilson_interval(share, people))


def _mean_value(group: Group, pooled: float) -> Estimate:
    """Takes the values as so many equal orders, of the size that gives them the same variance.

    A small group has often missed the large orders, so it borrows the size of both together.
    """
    size = max(pooled, group.squares / group.absolute if group.absolute else 0)
    unsigned = _share(group.absolute / size, group.people).times(size)
    refunded = unsigned.best - group.value / group.people
    return Estimate(*(each - refunded for each in unsigned))
