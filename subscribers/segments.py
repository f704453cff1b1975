"""The conditions that a segment can hold, and how each becomes part of a query."""

import calendar
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import reduce
from operator import and_, or_
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db.models import Exists, Expression, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now, Substr
from django.db.models.lookups import Exact, GreaterThan, In, IsNull, LessThan, Range

from subscribers import attributes, clock, event_names, languages, value_queries, values
from subscribers.audiences import Condition, SegmentRule
from subscribers.errors import Refusal
from subscribers.labels import Label
from subscribers.models import HAS_JOINED, Bot, ChatType, Event, Subscriber, Tagging
from subscribers.phrases import gettext_lazy as _

MOST_CONDITIONS = 30
MOST_AUDIENCE_CONDITIONS = 300
MOST_VALUE_LENGTH = 4096

_MOST_DAYS = 36499
_TODAY = ("today", "сегодня", "今天")
_WHAT_FITS = {
    "text": _("Condition %(number)d needs one line of text, of up to %(length)s characters."),
    "number": _("Condition %(number)d needs a number, such as 250 or 99.95."),
    "days": _("Condition %(number)d needs a whole number of days from 1 to %(days)s."),
    "date": _("Condition %(number)d needs a date from 1971 to 2999, such as 2025-03-31."),
    "choice": _("Condition %(number)d needs one of the choices in each of its lists."),
}

Options = list[tuple[str, str]]


@dataclass(frozen=True)
class Operator:
    label: Label
    query: Callable[[Condition], Q]
    value: str = "text"  # the input it needs: text, number, days, date, choice or none
    # What it makes of a subscriber's text, which is NULL where it cannot compare that.
    reading: Callable[[Condition], Expression] | None = None


@dataclass(frozen=True)
class Field:
    label: Label
    operators: dict[str, Operator]
    options: Callable[[Bot], Options] = lambda bot: []
    names: Callable[[Bot], list[str]] | None = None  # if a condition must say which one it means
    # The people whom a condition never puts in an audience, not even by excluding the others.
    set_aside: Callable[[Condition], Q] = lambda condition: Q()


FIELDS: dict[str, Field] = {}


def query(rule: SegmentRule, bot_id: int) -> Q:
    """Days are those of the bot's time zone."""
    conditions: list[Condition] = [{**condition, "bot": bot_id} for condition in rule["conditions"]]
    parts = [
        FIELDS[c["field"]].operators[c["operator"]].query(c) & ~set_aside(c) for c in conditions
    ]
    return reduce(and_ if rule["match"] == "all" else or_, parts) if parts else Q(pk=None)


def set_aside(condition: Condition) -> Q:
    return FIELDS[condition["field"]].set_aside(condition)


class Incomparable(NamedTuple):
    name: str
    needs_number: bool  # or else a date
    people: int
    example: str


def incomparable(conditions: list[Condition], among: QuerySet[Subscriber]) -> list[Incomparable]:
    """The people whose value no condition on numbers or dates can ever match."""
    found, looked_at = [], set()
    for condition in conditions:
        reading = FIELDS[condition["field"]].operators[condition["operator"]].reading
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


def has_any_tag(tag_ids: Iterable[int]) -> Q:
    return Q(Exists(Tagging.objects.filter(subscriber=OuterRef("pk"), tag__in=list(tag_ids))))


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
            needs = _operator(bot, condition).value
            cleaned.append(_clean_condition(bot, condition, needs))
        except (ValueError, KeyError, TypeError, AttributeError):
            limits = {"length": f"{MOST_VALUE_LENGTH:,}", "days": f"{_MOST_DAYS:,}"}
            raise Refusal(_WHAT_FITS[needs] % {"number": number, **limits}) from None
    return cleaned


def _operator(bot: Bot, given: Condition) -> Operator:
    """`given` is as it was posted, so it may lack a key or hold any type."""
    field = FIELDS[given["field"]]
    if field.names and given["name"] not in field.names(bot):
        raise ValueError
    return field.operators[given["operator"]]


def _clean_condition(bot: Bot, given: Condition, needs: str) -> Condition:
    field = FIELDS[given["field"]]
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
    if given["field"] == "event" and 0 < settings.TELECAST_EVENT_RETENTION_DAYS < int(value):
        words = _("Events are kept for %d days, so a segment can look back no further.")
        raise Refusal(words % settings.TELECAST_EVENT_RETENTION_DAYS)
    return condition


def lacks_attribute(name: str) -> Q:
    return Q(Exact(value_queries.attribute(name), ""))


def _is_or_not(matches: Callable[[Condition], Q], value: str = "text") -> dict[str, Operator]:
    return {
        "is": Operator(_("is"), matches, value),
        "is_not": Operator(_("is not"), lambda condition: ~matches(condition), value),
    }


def speaks(language: str) -> Q:
    code = languages.code(language)
    return Q(language=code) | Q(language__startswith=f"{code}-")


def languages_in(conditions: list[Condition]) -> set[str]:
    return {condition["value"] for condition in conditions if condition["field"] == "language"}


def _zone(condition: Condition) -> ZoneInfo:
    """Looked up only by the conditions that need it."""
    return ZoneInfo(Bot.objects.values_list("time_zone", flat=True).get(pk=condition["bot"]))


def _day_start(condition: Condition) -> datetime:
    day = date.fromisoformat(condition["value"])
    return datetime.combine(day, time(), _zone(condition))


def _days_ago(condition: Condition) -> Expression:
    return Now() - timedelta(days=int(condition["value"]))


def _joined(**bounds: object) -> Q:
    return HAS_JOINED & Q(**{f"joined_at__{lookup}": bound for lookup, bound in bounds.items()})


def _text(condition: Condition) -> Expression:
    return value_queries.attribute(condition["name"])


def _number(condition: Condition) -> Expression:
    return value_queries.number(_text(condition))


def _day(condition: Condition) -> Expression:
    return value_queries.day(_text(condition))


def _today(condition: Condition) -> date:
    return clock.now().astimezone(_zone(condition)).date()


def _given_day(condition: Condition) -> str:
    return date.fromisoformat(condition["value"]).isoformat()


def _within(condition: Condition, direction: int) -> Q:
    """The days from today to so many ahead or back, both included."""
    today = _today(condition)
    ends = sorted([today, today + timedelta(days=direction * int(condition["value"]))])
    return Q(Range(_day(condition), [end.isoformat() for end in ends]))


def _is_today(condition: Condition) -> Q:
    return value_queries.same(_text(condition), _today(condition).isoformat())


def _is_same(condition: Condition) -> Q:
    matches = value_queries.same(_text(condition), condition["value"])
    means_today = values.folded(condition["value"]) in _TODAY
    return matches | _is_today(condition) if means_today else matches


def _joined_today(condition: Condition) -> Q:
    return _joined(gte=datetime.combine(_today(condition), time(), _zone(condition)))


def _has_anniversary(condition: Condition) -> Q:
    today = _today(condition)
    days = [f"{today:%m-%d}"]
    if days == ["02-28"] and not calendar.isleap(today.year):
        days.append("02-29")
    return Q(In(Substr(_day(condition), len("YYYY-") + 1), days))


def _did(condition: Condition) -> Q:
    events = Event.objects.filter(name=condition["name"], at__gte=_days_ago(condition))
    return Q(Exists(events.filter(subscriber=OuterRef("pk"))))


FIELDS["tag"] = Field(
    _("Tag"),
    {
        "has": Operator(_("includes"), lambda c: has_any_tag([int(c["value"])]), "choice"),
        "lacks": Operator(
            _("does not include"), lambda c: ~has_any_tag([int(c["value"])]), "choice"
        ),
    },
    lambda bot: [(str(pk), name) for pk, name in bot.tags.values_list("pk", "name")],
)
FIELDS["language"] = Field(_("Language"), _is_or_not(lambda c: speaks(c["value"])))
FIELDS["chat_type"] = Field(
    _("Chat type"),
    _is_or_not(lambda c: Q(chat_type=c["value"]), "choice"),
    lambda bot: [(value, str(label)) for value, label in ChatType.choices],
)
FIELDS["source"] = Field(
    _("Source"), _is_or_not(lambda c: value_queries.same_letters(F("source"), c["value"]))
)
FIELDS["joined"] = Field(
    _("Joined"),
    {
        "today": Operator(_("today"), _joined_today, "none"),
        "before": Operator(_("before"), lambda c: _joined(lt=_day_start(c)), "date"),
        "since": Operator(_("on or after"), lambda c: _joined(gte=_day_start(c)), "date"),
        "within": Operator(
            _("within the last (days)"), lambda c: _joined(gte=_days_ago(c)), "days"
        ),
        "earlier": Operator(
            _("longer ago than (days)"), lambda c: _joined(lt=_days_ago(c)), "days"
        ),
    },
)
FIELDS["attribute"] = Field(
    _("Attribute"),
    {
        **_is_or_not(_is_same),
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
FIELDS["event"] = Field(
    _("Event"),
    {
        "did": Operator(_("happened within the last (days)"), _did, "days"),
        "did_not": Operator(_("did not happen within the last (days)"), lambda c: ~_did(c), "days"),
    },
    names=event_names.of,
)
