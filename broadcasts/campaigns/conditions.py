"""The segment conditions that read the ledger."""

from functools import partial

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from broadcasts import registry
from broadcasts.campaigns import recent_runs
from broadcasts.models import Click, ControlDraw, Delivery, Reason, Run
from broadcasts.sending import ledger_lookups
from subscribers.audiences import Condition
from subscribers.models import Bot
from subscribers.segments import FIELDS, Field, Operator, Options

FIELD = "campaign"
_State = Delivery.State


def register() -> None:
    FIELDS["activity"] = recent_runs.with_warnings(FIELDS["activity"])
    FIELDS[recent_runs.FIELD] = recent_runs.MESSAGES_SENT
    on_clicks = partial(Operator, value="choice", warning=_warn_of_uncounted_runs)
    FIELDS[FIELD] = Field(
        _("Earlier campaign"),
        {
            "received": Operator(_("was sent"), received, "choice"),
            "not_received": Operator(_("was not sent"), _not_received, "choice"),
            "missed": Operator(_("was meant to get, but missed"), _missed, "choice"),
            "clicked": on_clicks(_("clicked a link in"), _clicked),
            "received_not_clicked": on_clicks(
                _("was sent, but did not click a link in"), _received_not_clicked
            ),
            "not_clicked": on_clicks(
                _("was not sent, or clicked no link in"), lambda c: ~_clicked(c)
            ),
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
    return Q(Exists(ledger_lookups.theirs(_runs_of(condition)).filter(state__in=states)))


def received(condition: Condition) -> Q:
    return _has_delivery(condition, _State.SENT)


def held_out(condition: Condition) -> Q:
    """The control group of the campaign whose id starts the value, unless they got it later."""
    campaign_id = condition["value"].partition(":")[0]
    has_drawn = Exists(ControlDraw.objects.filter(automation=OuterRef("step__automation")))
    runs = Run.objects.filter(Q(holdout__isnull=False) | Q(has_drawn), campaign=int(campaign_id))
    if not runs.exists():
        return Q()
    held = ledger_lookups.theirs(runs).filter(state=_State.SKIPPED, reason=Reason.CONTROL)
    return Q(Exists(held)) & ~received(condition | {"value": campaign_id})


def _not_received(condition: Condition) -> Q:
    # Unknown and open deliveries are left out: a follow-up must not give anyone it twice.
    return ~_has_delivery(condition, _State.SENT, _State.UNKNOWN, *Delivery.OPEN)


def _missed(condition: Condition) -> Q:
    # In this order, the first delivery settles it for most of a series' readers.
    return _not_received(condition) & _has_delivery(condition, _State.FAILED, _State.SKIPPED)


def _clicked(condition: Condition) -> Q:
    clicks = Click.objects.filter(link__run__campaign=int(condition["value"]))
    return Q(Exists(clicks.filter(subscriber=OuterRef("pk"))))


def _received_not_clicked(condition: Condition) -> Q:
    """Of a run that counted no clicks, nobody can be said not to have clicked."""
    counting = _runs_of(condition).filter(recent_runs.COUNTS_CLICKS)
    sent = ledger_lookups.theirs(counting).filter(state=_State.SENT)
    return Q(Exists(sent)) & ~_clicked(condition)


def _runs_of(condition: Condition) -> QuerySet[Run]:
    return Run.objects.filter(campaign=int(condition["value"]), kind=Run.Kind.SEND)


def _warn_of_uncounted_runs(bot: Bot, condition: Condition) -> str:
    runs = _runs_of(condition)
    if not (uncounted := runs.exclude(recent_runs.COUNTS_CLICKS).first()):
        return ""
    if runs.filter(recent_runs.COUNTS_CLICKS).exists():
        words = _("Clicks were not counted in some runs of “%s”, so who clicked there is unknown.")
    else:
        words = _("Clicks were not counted in “%s”, so who clicked is unknown.")
    return words % uncounted.campaign
