"""What segments ask about the runs of the last so many days, whatever their campaign."""

from dataclasses import replace
from functools import partial

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from broadcasts.models import Delivery, Link, Run
from broadcasts.sending import ledger_lookups
from subscribers import activity
from subscribers.audiences import Condition
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext_lazy as _
from subscribers.segments import Field, Operator, days

FIELD = "sent"
COUNTS_CLICKS = Exists(Link.objects.filter(run=OuterRef("pk")))


def with_warnings(field: Field) -> Field:
    """The field of activity, which by itself cannot know whether clicks were counted."""
    warned = {k: replace(o, warning=_warn_of_no_counting) for k, o in field.operators.items()}
    return replace(field, operators=warned)


def _warn_of_no_counting(bot: Bot, condition: Condition) -> str:
    if condition["name"] not in (activity.Kind.ANY, activity.Kind.CLICK):
        return ""
    runs = _runs(bot.pk, condition)
    if not runs.exists() or runs.filter(COUNTS_CLICKS).exists():
        return ""
    return str(
        _("Clicks were not counted in any campaign of that time, so readers may look inactive.")
    )


def _runs(bot_id: int, condition: Condition) -> QuerySet[Run]:
    """The runs that may have sent in the condition's days, without receipts and staff's replies."""
    runs = Run.objects.filter(bot=bot_id, kind=Run.Kind.SEND, campaign__built_in=False)
    return runs.exclude(mode=Run.Mode.SERVICE).exclude(ended_at__lt=days.ago(condition))


def _at_least(condition: Condition) -> Q:
    theirs = ledger_lookups.theirs(_runs(condition["bot"], condition))
    counted = theirs.filter(Delivery.HAS_ARRIVED, at__gte=days.ago(condition))
    return Q(Exists(counted[int(condition["count"]) - 1 :]))


def _check_kept(bot: Bot, condition: Condition) -> None:
    if 0 < settings.TELECAST_RETENTION_DAYS < int(condition["value"]):
        words = _("Deliveries are kept for %d days, so a segment can count back no further.")
        raise Refusal(words % settings.TELECAST_RETENTION_DAYS)
    if _runs(bot.pk, condition).filter(cleaned=True).exists():
        raise Refusal(_("Some deliveries of that time have been cleaned up: count fewer days."))


_counting = partial(Operator, value="days", unit=_("within the last (days)"))
MESSAGES_SENT = Field(
    _("Messages sent"),
    {
        "at_least": _counting(_("at least"), _at_least),
        "fewer_than": _counting(_("fewer than"), lambda c: ~_at_least(c)),
    },
    check=_check_kept,
)
