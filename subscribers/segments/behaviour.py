"""The conditions on what a person has done: events and activity."""

from django.conf import settings
from django.db.models import Exists, OuterRef, Q

from subscribers import activity, event_names
from subscribers.audiences import Condition
from subscribers.errors import Refusal
from subscribers.models import Bot, Event
from subscribers.phrases import gettext_lazy as _
from subscribers.segments import days
from subscribers.segments.fields import Field, Operator


def _did(condition: Condition) -> Q:
    events = Event.objects.filter(name=condition["name"], at__gte=days.ago(condition))
    return Q(Exists(events.filter(subscriber=OuterRef("pk"))))


def _check_events_kept(bot: Bot, condition: Condition) -> None:
    if 0 < settings.TELECAST_EVENT_RETENTION_DAYS < int(condition["value"]):
        words = _("Events are kept for %d days, so a segment can look back no further.")
        raise Refusal(words % settings.TELECAST_EVENT_RETENTION_DAYS)


def _was_active(condition: Condition) -> Q:
    return activity.since(days.ago(condition), activity.Kind(condition["name"]))


EVENT = Field(
    _("Event"),
    {
        "did": Operator(_("happened within the last (days)"), _did, "days"),
        "did_not": Operator(_("did not happen within the last (days)"), lambda c: ~_did(c), "days"),
    },
    names=event_names.of,
    check=_check_events_kept,
)
ACTIVITY = Field(
    _("Activity"),
    {
        "within": Operator(_("within the last (days)"), _was_active, "days"),
        "not_within": Operator(_("not within the last (days)"), lambda c: ~_was_active(c), "days"),
    },
    names=lambda bot: [kind.value for kind in activity.Kind],
    name_labels={
        activity.Kind.ANY: _("Clicked, answered or wrote"),
        activity.Kind.CLICK: _("Clicked a link"),
        activity.Kind.ANSWER: _("Answered a question"),
        activity.Kind.MESSAGE: _("Wrote to the bot"),
    },
)
