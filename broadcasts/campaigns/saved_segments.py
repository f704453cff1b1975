"""Checks a segment before it is stored, for the admin and the API alike."""

from subscribers import languages, segments
from subscribers.audiences import Condition
from subscribers.errors import Refusal
from subscribers.models import Segment
from subscribers.phrases import gettext as _


def check_name(segment: Segment, name: str) -> None:
    """A draft names its segments. Two that already share a name may keep it."""
    namesakes = segment.bot.segments.filter(name=name).values_list("pk", flat=True)
    if namesakes and segment.pk not in namesakes:
        raise Refusal(_("This bot already has a segment of that name."))


def clean_conditions(segment: Segment, given: object) -> list[Condition]:
    conditions = segments.clean(segment.bot, given)
    for language in segments.languages_in(conditions) - segments.languages_in(segment.conditions):
        languages.check(language)
    return conditions
