"""A comparison with a control group, as the API gives it."""

from datetime import datetime

from ninja import Schema
from pydantic import Field

from broadcasts.botapi.json_types import Json
from broadcasts.features.control.comparisons import Comparison
from broadcasts.features.control.effects import Estimate, Group, Verdict


class GroupOut(Schema):
    people: int
    reached_goal: int
    rate: float = Field(description="From 0 to 1")
    value: float


class ControlOut(GroupOut):
    """The control group's figures, and how the rest differ. Intervals are at 95% confidence."""

    share: int = Field(description="In percent")
    event: str
    days: int
    treated: GroupOut = Field(description="Everyone who was drawn to get the message")
    difference: float | None = Field(description="Their rate less the control group's")
    difference_interval: list[float] | None
    extra_people: float | None
    extra_people_interval: list[float] | None
    extra_value: float | None = Field(description="Null if no event had a value")
    extra_value_interval: list[float] | None
    verdict: Verdict
    ends_at: datetime | None = Field(description="Until then events count. Null while it sends")


def as_json(comparison: Comparison) -> Json:
    effect = comparison.effect
    return {
        **comparison.rule,
        **_group(effect.control),
        "treated": _group(effect.treated),
        **_estimate("difference", effect.difference),
        **_estimate("extra_people", effect.extra_people),
        **_estimate("extra_value", effect.extra_value),
        "verdict": effect.verdict,
        "ends_at": comparison.ends_at,
    }


def _group(group: Group) -> Json:
    counts = {"people": group.people, "reached_goal": group.reached_goal}
    return counts | {"rate": group.rate, "value": round(group.value, 4)}


def _estimate(name: str, figure: Estimate | None) -> Json:
    return {name: figure and figure.best, f"{name}_interval": figure and [figure.low, figure.high]}
