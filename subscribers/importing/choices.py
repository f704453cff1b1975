"""What staff can say about a file, beside its columns' roles, where a guess could be wrong."""

from dataclasses import dataclass, field

from django.db import models
from django.utils.translation import gettext_lazy as _


class DateOrder(models.TextChoices):
    DAY_FIRST = "dmy", _("Day first: 03/04/2025 is in April")
    MONTH_FIRST = "mdy", _("Month first: 03/04/2025 is in March")


class DecimalMark(models.TextChoices):
    POINT = "point", _("Point: 1,200.50")
    COMMA = "comma", _("Comma: 1.200,50")


class Meaning(models.TextChoices):
    """What a value in a column about consent says of its row."""

    ACTIVE = "active", _("Active")
    UNSUBSCRIBED = "unsubscribed", _("Unsubscribed")
    BLOCKED = "blocked", _("Blocked")
    UNREACHABLE = "unreachable", _("Unreachable")
    REJECTED = "rejected", _("Not understood: reject the row")


@dataclass
class Choices:
    """Whatever is empty is decided from the file."""

    encoding: str = ""
    sheets: list[str] = field(default_factory=list)
    date_order: str = ""
    decimal_mark: str = ""
    # By the column's number from 0, as text because this is stored as JSON, and then by word.
    meanings: dict[str, dict[str, str]] = field(default_factory=dict)
    attributes: list[int] = field(default_factory=list)  # columns that say nothing of consent
    language: str = ""  # of the notes and reasons, which a worker writes
