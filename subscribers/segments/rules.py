"""The table of all fields, and a whole rule as a query."""

from collections.abc import Iterable
from functools import reduce
from operator import and_, or_

from django.db.models import Q

from subscribers import extensions
from subscribers.audiences import Condition, SegmentRule
from subscribers.models import Bot
from subscribers.segments import attribute_values, behaviour, profile
from subscribers.segments.fields import Field, Operator

FIELDS: dict[str, Field] = {
    "tag": profile.TAG,
    "language": profile.LANGUAGE,
    "chat_type": profile.CHAT_TYPE,
    "source": profile.SOURCE,
    "joined": profile.JOINED,
    "attribute": attribute_values.ATTRIBUTE,
    "event": behaviour.EVENT,
    "activity": behaviour.ACTIVITY,
}


def all_fields() -> dict[str, Field]:
    """With those that read what has been sent, which `broadcasts` adds to `FIELDS`."""
    extensions.load()
    return FIELDS


def query(rule: SegmentRule, bot_id: int) -> Q:
    """Days are those of the bot's time zone."""
    conditions: list[Condition] = [{**condition, "bot": bot_id} for condition in rule["conditions"]]
    parts = [_operator(c).query(c) & ~set_aside(c) for c in conditions]
    return reduce(and_ if rule["match"] == "all" else or_, parts) if parts else Q(pk=None)


def set_aside(condition: Condition) -> Q:
    return all_fields()[condition["field"]].set_aside(condition)


def warnings(bot: Bot, conditions: Iterable[Condition]) -> list[str]:
    """What these conditions cannot know, each said once."""
    found = (warn(bot, c) for c in conditions if (warn := _operator(c).warning))
    return list(filter(None, dict.fromkeys(found)))


def _operator(condition: Condition) -> Operator:
    return all_fields()[condition["field"]].operators[condition["operator"]]
