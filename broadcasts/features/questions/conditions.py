"""The segment conditions that read answers."""

from collections import defaultdict

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from broadcasts.campaigns.conditions import held_out, received
from broadcasts.features.questions import answer_counts
from broadcasts.models import Button, Version
from subscribers.audiences import Condition
from subscribers.models import Bot
from subscribers.segments import Field, Operator, Options


def _choices(bot: Bot) -> Options:
    """The choices of the campaigns that have been sent or published, as `campaign id:key`."""
    has_buttons = Exists(
        Button.objects.filter(part__campaign=OuterRef("pk"), kind__in=Button.ASKING)
    )
    has_answers = Exists(answer_counts.standing().filter(run__campaign=OuterRef("pk")))
    asking = bot.campaigns.filter(Q(has_buttons) | Q(has_answers)).order_by("-pk")
    versions: dict[int, list[Version]] = defaultdict(list)
    for version in Version.objects.filter(campaign__in=asking):
        versions[version.campaign_id].append(version)
    return [
        (f"{pk}:{key}", f"{name}: {choice.label}")
        for pk, name in asking.values_list("pk", "name")
        for key, choice in answer_counts.choices_of(versions[pk]).items()
    ]


def _answered(condition: Condition) -> Q:
    campaign_id, _colon, key = condition["value"].partition(":")
    given = answer_counts.standing(key).filter(run__campaign=int(campaign_id))
    return Q(Exists(given.filter(voter=OuterRef("chat_id"))))


NAME = "answer"
FIELD = Field(
    _("Answer"),
    {
        "is": Operator(_("is"), _answered, "choice"),
        "is_not": Operator(_("is not"), lambda c: ~_answered(c), "choice"),
    },
    _choices,
    set_aside=held_out,
)
CAMPAIGN_OPERATORS = {
    "answered": Operator(_("gave an answer to"), _answered, "choice"),
    "not_answered": Operator(
        _("was sent, but gave no answer to"), lambda c: received(c) & ~_answered(c), "choice"
    ),
}
