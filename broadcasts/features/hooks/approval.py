"""A hook writes part of a message, so an approval that never knew of it is void."""

from django.db.models import QuerySet

from broadcasts.campaigns import send_checks
from broadcasts.composing import data
from broadcasts.composing.message import Message
from broadcasts.models import Approval, Campaign, Hook, Version
from broadcasts.team import approvals, authors
from broadcasts.team.actors import Actor
from broadcasts.team.changes import Change
from subscribers import prepared
from subscribers.phrases import gettext as _


def has_hook(campaign: Campaign) -> bool:
    return bool(_hook_ids(campaign.pk))


@prepared.select
def _hook_ids(campaign_id: int) -> QuerySet[Hook, int]:
    return Hook.objects.filter(campaign=campaign_id).values_list("pk", flat=True)


def note_hook(campaign: Campaign, actor: Actor) -> None:
    """`campaign` must be locked."""
    authors.note(campaign, [Change("", "", "hook", "hook")], actor)
    for approval in voided_by_hook(campaign):
        approvals.void(approval, actor, _("It has a new incoming webhook."))


def voided_by_hook(campaign: Campaign) -> list[Approval]:
    return [
        each for each in approvals.standing_of(campaign) if data.names(Message.of(each.version))
    ]


def notes(campaign: Campaign) -> list[str]:
    note = _(
        "It has an incoming webhook: whoever knows that address can send it, with their own data."
    )
    return [note] if has_hook(campaign) else []


def check_publishable(version: Version) -> None:
    if has_hook(version.campaign):
        send_checks.check_not_service(version.rules.get("service", False))
