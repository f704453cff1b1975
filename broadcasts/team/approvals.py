"""A second person's consent to one exact version of a campaign."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from broadcasts.composing import versions
from broadcasts.models import Approval, AuditEntry, Campaign, Version
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal

_State, _Action = Approval.State, AuditEntry.Action


def of(version: Version) -> QuerySet[Approval]:
    same = {"version__campaign": version.campaign, "version__digest": version.digest}
    return Approval.objects.filter(**same).order_by("-pk")


def is_missing(version: Version) -> bool:
    required = version.campaign.bot.requires_approval
    return required and not of(version).filter(state=_State.APPROVED).exists()


def enforce(version: Version, actor: Actor, bypass_reason: str = "") -> None:
    if not is_missing(version):
        return
    bot = version.campaign.bot
    if not bypass_reason.strip():
        raise Refusal(_("%s requires approval, and this message and audience have none.") % bot)
    actor.require("broadcasts.bypass_approval", bot)
    actor.audit(_Action.BYPASS, bot, version.campaign, bypass_reason)


@transaction.atomic
def request(campaign: Campaign, actor: Actor) -> Approval:
    actor.require("broadcasts.change_campaign", campaign.bot)
    Campaign.objects.select_for_update(no_key=True).get(pk=campaign.pk)
    version = versions.store(versions.draft(campaign))
    if standing := of(version).filter(state__in=(_State.WAITING, _State.APPROVED)).first():
        return standing
    void_outdated(campaign)
    actor.audit(_Action.REQUEST, campaign.bot, campaign)
    # Whoever made a key answers for it, or they could approve their own request through it.
    asker = actor.key.created_by if actor.key else actor.user
    return Approval.objects.create(version=version, requested_by=asker)


@transaction.atomic
def decide(approval: Approval, actor: Actor, approve: bool, comment: str) -> None:
    campaign = approval.version.campaign
    actor.require("broadcasts.approve_campaign", campaign.bot)
    if actor.user_id == approval.requested_by_id:
        raise Refusal(_("Someone other than the person who asked must decide."))
    if not approve and not comment.strip():
        raise Refusal(_("Say why you reject it."))
    if approval.version.digest != versions.digest_of(campaign):
        raise Refusal(_("The campaign was edited after this request, so it needs a new one."))
    state = _State.APPROVED if approve else _State.REJECTED
    waiting = Approval.objects.filter(pk=approval.pk, state=_State.WAITING)
    if not waiting.update(state=state, decided_by=actor.user, comment=comment):
        raise Refusal(_("This request is no longer waiting."))
    actor.audit(_Action.APPROVE if approve else _Action.REJECT, campaign.bot, campaign, comment)


def void_outdated(campaign: Campaign) -> None:
    """The published version keeps its approval: schedules send that, and not the draft."""
    standing = Approval.objects.filter(
        version__campaign=campaign, state__in=(_State.WAITING, _State.APPROVED)
    )
    current = [
        versions.digest_of(campaign),
        campaign.published.digest if campaign.published else "",
    ]
    standing.exclude(version__digest__in=current).update(state=_State.VOID)
