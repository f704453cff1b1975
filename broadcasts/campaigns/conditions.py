"""The segment conditions that read the ledger."""

from django.db.models import Count, Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from broadcasts import registry
from broadcasts.models import Click, ControlDraw, Delivery, Run
from broadcasts.sending import control_groups
from subscribers.audiences import Condition
from subscribers.models import Bot
from subscribers.segments import FIELDS, Field, Operator, Options

FIELD = "campaign"
_State = Delivery.State


def register() -> None:
    FIELDS[FIELD] = Field(
        _("Earlier campaign"),
        {
            "received": Operator(_("was sent"), received, "choice"),
            "not_received": Operator(_("was not sent"), _not_received, "choice"),
            "missed": Operator(_("was meant to get, but missed"), _missed, "choice"),
            "clicked": Operator(_("clicked a link in"), _clicked, "choice"),
            "not_clicked": Operator(_("clicked no link in"), lambda c: ~_clicked(c), "choice"),
            **dict(registry.added().campaign_operators),
        },
        _campaigns,
        set_aside=held_out,
    )
    FIELDS.update(registry.added().segment_fields)


def _campaigns(bot: Bot) -> Options:
    """Nobody can tell who got a run that has been cleaned up."""
    counted = bot.campaigns.annotate(
        cleaned=Count("runs", filter=Q(runs__cleaned=True)),
        kept=Count("runs", filter=Q(runs__cleaned=False)),
    )
    rows = counted.exclude(cleaned__gt=0, kept=0).order_by("-pk")
    return [
        (str(pk), _("%s (recent runs only)") % name if cleaned else name)
        for pk, name, cleaned in rows.values_list("pk", "name", "cleaned")
    ]


def _has_delivery(condition: Condition, *states: str) -> Q:
    runs = Run.objects.filter(campaign=int(condition["value"]), kind=Run.Kind.SEND)
    deliveries = Delivery.objects.filter(run__in=runs, state__in=states)
    return Q(Exists(deliveries.filter(subscriber=OuterRef("pk"))))


def received(condition: Condition) -> Q:
    return _has_delivery(condition, _State.SENT)


def held_out(condition: Condition) -> Q:
    """The control group of the campaign whose id starts the value, unless they got it later."""
    campaign_id = condition["value"].partition(":")[0]
    has_drawn = Exists(ControlDraw.objects.filter(automation=OuterRef("step__automation")))
    runs = Run.objects.filter(Q(holdout__isnull=False) | Q(has_drawn), campaign=int(campaign_id))
    if not runs.exists():
        return Q()
    is_held = Q(Exists(control_groups.members(runs).filter(subscriber=OuterRef("pk"))))
    return is_held & ~received(condition | {"value": campaign_id})


def _not_received(condition: Condition) -> Q:
    # Unknown and open deliveries are left out: a follow-up must not give anyone it twice.
    return ~_has_delivery(condition, _State.SENT, _State.UNKNOWN, *Delivery.OPEN)


def _missed(condition: Condition) -> Q:
    return _has_delivery(condition, _State.FAILED, _State.SKIPPED) & _not_received(condition)


def _clicked(condition: Condition) -> Q:
    clicks = Click.objects.filter(link__run__campaign=int(condition["value"]))
    return Q(Exists(clicks.filter(subscriber=OuterRef("pk"))))
