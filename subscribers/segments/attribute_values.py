"""The conditions on an attribute, as text, as a number or as a date."""

import calendar
from datetime import date, timedelta
from typing import NamedTuple

from django.db.models import Expression, Q, QuerySet
from django.db.models.functions import Substr
from django.db.models.lookups import Exact, GreaterThan, In, IsNull, LessThan, Range

from subscribers import attributes, value_queries, values
from subscribers.audiences import Condition
from subscribers.models import Subscriber
from subscribers.phrases import gettext_lazy as _
from subscribers.segments import days
from subscribers.segments.fields import Field, Operator, is_or_not

_TODAY = ("today", "сегодня", "今天")


class Incomparable(NamedTuple):
    name: str
    needs_number: bool  # or else a date
    people: int
    example: str


def incomparable(conditions: list[Condition], among: QuerySet[Subscriber]) -> list[Incomparable]:
    """The people whose value no condition on numbers or dates can ever match."""
    found, looked_at = [], set()
    for condition in (each for each in conditions if each["field"] == "attribute"):
        reading = ATTRIBUTE.operators[condition["operator"]].reading
        if not reading or (condition["name"], reading) in looked_at:
            continue
        looked_at.add((condition["name"], reading))
        holders = among.exclude(Exact(_text(condition), "")).filter(
            IsNull(reading(condition), True)
        )
        if people := holders.count():
            example = holders.values_list(_text(condition), flat=True)[0]
            found.append(Incomparable(condition["name"], reading is _number, people, example))
    return found


def lacks_attribute(name: str) -> Q:
    return Q(Exact(value_queries.attribute(name), ""))


def _text(condition: Condition) -> Expression:
    return value_queries.attribute(condition["name"])


def _number(condition: Condition) -> Expression:
    return value_queries.amount(_text(condition))


def _day(condition: Condition) -> Expression:
    return value_queries.day(_text(condition))


def _given_day(condition: Condition) -> str:
    return date.fromisoformat(condition["value"]).isoformat()


def _within(condition: Condition, direction: int) -> Q:
    """The days from today to so many ahead or back, both included."""
    today = days.today(condition)
    ends = sorted([today, today + timedelta(days=direction * int(condition["value"]))])
    return Q(Range(_day(condition), [end.isoformat() for end in ends]))


def _is_today(condition: Condition) -> Q:
    return value_queries.same(_text(condition), days.today(condition).isoformat())


def _is_same(condition: Condition) -> Q:
    matches = value_queries.same(_text(condition), condition["value"])
    means_today = values.folded(condition["value"]) in _TODAY
    return matches | _is_today(condition) if means_today else matches


def _has_anniversary(condition: Condition) -> Q:
    today = days.today(condition)
    dates = [f"{today:%m-%d}"]
    if dates == ["02-28"] and not calendar.isleap(today.year):
        dates.append("02-29")
    return Q(In(Substr(_day(condition), len("YYYY-") + 1), dates))


ATTRIBUTE = Field(
    _("Attribute"),
    {
        **is_or_not(_is_same),
        "contains": Operator(_("contains"), lambda c: value_queries.contains(_text(c), c["value"])),
        "above": Operator(
            _("is more than"),
            lambda c: Q(GreaterThan(_number(c), float(c["value"]))),
            "number",
            _number,
        ),
        "below": Operator(
            _("is less than"),
            lambda c: Q(LessThan(_number(c), float(c["value"]))),
            "number",
            _number,
        ),
        "today": Operator(_("is today"), _is_today, "none", _day),
        "before": Operator(
            _("is a date before"), lambda c: Q(LessThan(_day(c), _given_day(c))), "date", _day
        ),
        "after": Operator(
            _("is a date after"), lambda c: Q(GreaterThan(_day(c), _given_day(c))), "date", _day
        ),
        "within": Operator(_("is within the last (days)"), lambda c: _within(c, -1), "days", _day),
        "within_next": Operator(
            _("is within the next (days)"), lambda c: _within(c, 1), "days", _day
        ),
        "anniversary": Operator(_("has its anniversary today"), _has_anniversary, "none", _day),
        "set": Operator(_("has a value"), lambda c: ~lacks_attribute(c["name"]), "none"),
        "unset": Operator(_("has no value"), lambda c: lacks_attribute(c["name"]), "none"),
    },
    names=attributes.names,
)
