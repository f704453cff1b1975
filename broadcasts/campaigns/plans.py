"""A draft's planned time. It shows on the calendar and to approvers, and sends nothing."""

from datetime import datetime

from django.db import transaction

from broadcasts.models import AuditEntry, Campaign
from broadcasts.team import approvals, descriptions
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


@transaction.atomic
def set_time(campaign: Campaign, at: datetime | None, actor: Actor) -> None:
    """None takes the planned time away."""
    actor.require("broadcasts.change_campaign", campaign.bot)
    if approvals.lock(campaign).planned_at != at:
        if at and at <= clock.now():
            raise Refusal(_("%s is in the past.") % descriptions.value(at))
        Campaign.objects.filter(pk=campaign.pk).update(planned_at=at)
        detail = _("Planned for %s") % descriptions.value(at) if at else _("No longer planned")
        actor.audit(AuditEntry.Action.SCHEDULE, campaign.bot, campaign, detail)
    campaign.planned_at = at


def fulfil(campaign: Campaign) -> None:
    """The campaign has been sent or scheduled, which takes the place of its plan."""
    Campaign.objects.filter(pk=campaign.pk, planned_at__isnull=False).update(planned_at=None)
    campaign.planned_at = None
