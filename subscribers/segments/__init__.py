"""The conditions that a segment can hold, and how each becomes part of a query."""

from subscribers.segments.attribute_values import incomparable, lacks_attribute
from subscribers.segments.checks import MOST_CONDITIONS, check_total, clean, wrong_count
from subscribers.segments.fields import Field, Operator, Options
from subscribers.segments.profile import has_any_tag, languages_in, speaks
from subscribers.segments.rules import FIELDS, all_fields, query, set_aside, warnings

__all__ = [
    "FIELDS",
    "MOST_CONDITIONS",
    "Field",
    "Operator",
    "Options",
    "all_fields",
    "check_total",
    "clean",
    "has_any_tag",
    "incomparable",
    "lacks_attribute",
    "languages_in",
    "query",
    "set_aside",
    "speaks",
    "warnings",
    "wrong_count",
]
