"""What a condition is made of: a field, and one of its operators."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from django.db.models import Expression, Q

from subscribers.audiences import Condition
from subscribers.labels import Label
from subscribers.models import Bot
from subscribers.phrases import gettext_lazy as _

Options = list[tuple[str, str]]


@dataclass(frozen=True)
class Operator:
    label: Label
    query: Callable[[Condition], Q]
    value: str = "text"  # the input it needs: text, number, days, date, choice or none
    # What it makes of a subscriber's text, which is NULL where it cannot compare that.
    reading: Callable[[Condition], Expression] | None = None
    unit: Label = ""  # if it also needs a `count`, the words between that and the value
    warning: Callable[[Bot, Condition], str] | None = None  # of what it cannot know


@dataclass(frozen=True)
class Field:
    label: Label
    operators: dict[str, Operator]
    options: Callable[[Bot], Options] = lambda bot: []
    names: Callable[[Bot], list[str]] | None = None  # if a condition must say which one it means
    # The people whom a condition never puts in an audience, not even by excluding the others.
    set_aside: Callable[[Condition], Q] = lambda condition: Q()
    name_labels: Mapping[str, Label] = field(default_factory=dict)  # of names that are codes
    check: Callable[[Bot, Condition], None] | None = None  # refuses what it could not answer


def is_or_not(matches: Callable[[Condition], Q], value: str = "text") -> dict[str, Operator]:
    return {
        "is": Operator(_("is"), matches, value),
        "is_not": Operator(_("is not"), lambda condition: ~matches(condition), value),
    }
