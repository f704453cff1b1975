"""Checks conditions as staff or a program give them, and puts them into their stored form."""

from collections.abc import Iterable
from datetime import date

from django.contrib.humanize.templatetags.humanize import intcomma

from subscribers import values
from subscribers.audiences import Condition, SegmentRule
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext_lazy as _
from subscribers.segments.fields import Operator
from subscribers.segments.rules import all_fields

MOST_CONDITIONS = 30
MOST_AUDIENCE_CONDITIONS = 300
MOST_VALUE_LENGTH = 4096

_MOST_DAYS = 36499
_MOST_COUNTED = 1000
_WHAT_FITS = {
    "text": _("Condition %(number)d needs one line of text, of up to %(length)s characters."),
    "number": _("Condition %(number)d needs a number, such as 250 or 99.95."),
    "days": _("Condition %(number)d needs a whole number of days from 1 to %(days)s."),
    "date": _("Condition %(number)d needs a date from 1971 to 2999, such as 2025-03-31."),
    "count": _("Condition %(number)d needs a whole number of messages from 1 to %(count)s."),
    "choice": _("Condition %(number)d needs one of the choices in each of its lists."),
}


def check_total(rules: Iterable[SegmentRule]) -> None:
    """Checks the size of all the segments that one campaign includes or leaves out."""
    total = sum(len(rule["conditions"]) for rule in rules)
    if total > MOST_AUDIENCE_CONDITIONS:
        raise Refusal(
            _("The audience's segments have %(total)d conditions, and may have %(most)d.")
            % {"total": total, "most": MOST_AUDIENCE_CONDITIONS}
        )


def wrong_count() -> str:
    return _("A segment needs from 1 to %d conditions.") % MOST_CONDITIONS


def clean(bot: Bot, conditions: object) -> list[Condition]:
    if not isinstance(conditions, list) or not 0 < len(conditions) <= MOST_CONDITIONS:
        raise Refusal(wrong_count())
    cleaned = []
    for number, condition in enumerate(conditions, 1):
        needs = "choice"
        try:
            operator = _operator(bot, condition)
            needs = operator.value
            cleaned.append(_clean_condition(bot, condition, needs))
            if operator.unit:
                needs = "count"
                cleaned[-1]["count"] = _clean_count(condition)
        except (ValueError, KeyError, TypeError, AttributeError):
            most = {"length": MOST_VALUE_LENGTH, "days": _MOST_DAYS, "count": _MOST_COUNTED}
            limits = {name: intcomma(limit) for name, limit in most.items()}
            raise Refusal(_WHAT_FITS[needs] % {"number": number, **limits}) from None
    return cleaned


def _operator(bot: Bot, given: Condition) -> Operator:
    """`given` is as it was posted, so it may lack a key or hold any type."""
    field = all_fields()[given["field"]]
    if field.names and given["name"] not in field.names(bot):
        raise ValueError
    return field.operators[given["operator"]]


def _clean_condition(bot: Bot, given: Condition, needs: str) -> Condition:
    field = all_fields()[given["field"]]
    value = "" if needs == "none" else str(given["value"]).strip()
    if needs == "number" and (number := values.number(value)) is not None:
        value = repr(number).removesuffix(".0")
    fits = {
        "none": lambda: True,
        "text": lambda: value and value.isprintable(),
        "number": lambda: abs(float(value)) < 1e30,
        "days": lambda: 0 < int(value) <= _MOST_DAYS,
        "date": lambda: 1970 < date.fromisoformat(value).year < 3000,
        "choice": lambda: value in dict(field.options(bot)),
    }[needs]()
    condition = Condition(field=given["field"], operator=given["operator"], value=value)
    if field.names:
        condition["name"] = given["name"]
    if not fits or len(value) > MOST_VALUE_LENGTH:
        raise ValueError
    if field.check:
        field.check(bot, condition)
    return condition


def _clean_count(given: Condition) -> str:
    if not 0 < (count := int(str(given["count"]))) <= _MOST_COUNTED:
        raise ValueError
    return str(count)
