"""The segment conditions that read the ledger."""

from django.db.models import Count, Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from broadcasts.features.questions import answer_counts
from broadcasts.models import Button, Click, Delivery, Run, Version
from subscribers.audiences import Condition
from subscribers.models import Bot
from subscribers.segments import FIELDS, Field, Operator, Options

FIELD, ANSWER_FIELD = "campaign", "answer"
_State = Delivery.State


def register() -> None:
    FIELDS[FIELD] = Field(
        _("Earlier campaign"),
        {
            "received": Operator(_("was sent"), _received, "choice"),
            "not_received": Operator(_("was not sent"), _not_received, "choice"),
            "missed": Operator(_("was meant to get, but missed"), _missed, "choice"),
            "clicked": Operator(_("clicked a link in"), _clicked, "choice"),
            "not_clicked": Operator(_("clicked no link in"), lambda c: ~_clicked(c), "choice"),
            "answered": Operator(_("gave an answer to"), _answered, "choice"),
            "not_answered": Operator(
                _("was sent, but gave no answer to"),
                lambda c: _received(c) & ~_answered(c),
                "choice",
            ),
        },
        _campaigns,
    )
    FIELDS[ANSWER_FIELD] = Field(
        _("Answer"),
        {
            "is": Operator(_("is"), _answered, "choice"),
            "is_not": Operator(_("is not"), lambda c: ~_answered(c), "choice"),
        },
        _choices,
    )


def _choices(bot: Bot) -> Options:
    """Of the campaigns that have been sent or published, as `campaign id:key`."""
    has_buttons = Exists(Button.objects.filter(campaign=OuterRef("pk"), kind__in=Button.ASKING))
    has_answers = Exists(answer_counts.standing().filter(run__campaign=OuterRef("pk")))
    asking = bot.campaigns.filter(Q(has_buttons) | Q(has_answers)).order_by("-pk")
    return [
        (f"{pk}:{key}", f"{name}: {choice.label}")
        for pk, name in asking.values_list("pk", "name")
        for key, choice in answer_counts.choices_of(Version.objects.filter(campaign=pk)).items()
    ]


def _answered(condition: Condition) -> Q:
    campaign_id, _colon, key = condition["value"].partition(":")
    given = answer_counts.standing(key).filter(run__campaign=int(campaign_id))
    return Q(Exists(given.filter(voter=OuterRef("chat_id"))))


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


def _received(condition: Condition) -> Q:
    return _has_delivery(condition, _State.SENT)


def _not_received(condition: Condition) -> Q:
    # Unknown and open deliveries are left out: a follow-up must not give anyone it twice.
    return ~_has_delivery(condition, _State.SENT, _State.UNKNOWN, *Delivery.OPEN)


def _missed(condition: Condition) -> Q:
    return _has_delivery(condition, _State.FAILED, _State.SKIPPED) & _not_received(condition)


def _clicked(condition: Condition) -> Q:
    clicks = Click.objects.filter(link__run__campaign=int(condition["value"]))
    return Q(Exists(clicks.filter(subscriber=OuterRef("pk"))))
