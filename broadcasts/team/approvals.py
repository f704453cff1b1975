"""A second person's consent to one exact version of a campaign, or to one correction of a run."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from broadcasts.composing import versions
from broadcasts.composing.message import Message
from broadcasts.models import Approval, AuditEntry, Campaign, Run, Schedule, Version
from broadcasts.team import authors
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import clock, phrases, prepared
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_State, _Action = Approval.State, AuditEntry.Action
STANDING = (_State.WAITING, _State.APPROVED)
WAS_GIVEN = Q(state__in=(_State.APPROVED, _State.VOID), decided_at__isnull=False)
SWITCH_OFF = "broadcasts.switch_off_approval"


def of(version: Version) -> QuerySet[Approval]:
    same = {"version__campaign": version.campaign, "version__digest": version.digest}
    return Approval.objects.filter(**same).order_by("-pk")


def to_correct(run: Run) -> QuerySet[Approval]:
    """The requests since the run was last corrected, oldest first."""
    return run.approvals.filter(requested_at__gt=run.version.created_at).order_by("pk")


def is_missing(version: Version) -> bool:
    required = version.campaign.bot.requires_approval and not version.campaign.built_in
    return required and not of(version).filter(state=_State.APPROVED).exists()


def enforce(version: Version, actor: Actor, bypass_reason: str = "") -> None:
    if not is_missing(version):
        return
    bot = version.campaign.bot
    if not bypass_reason.strip():
        raise Refusal(_("%s requires approval, and this message and audience have none.") % bot)
    actor.require("broadcasts.bypass_approval", bot)
    _close(of(version), _State.BYPASSED, actor, bypass_reason)
    actor.audit(_Action.BYPASS, bot, version.campaign, bypass_reason)


def request(campaign: Campaign, actor: Actor) -> Approval:
    actor.require("broadcasts.change_campaign", campaign.bot)
    versions.prepare(campaign)
    with transaction.atomic():
        return request_version(versions.draft(lock(campaign)), actor)


def request_version(
    version: Version, actor: Actor, run: Run | None = None, follows_draft: bool = True
) -> Approval:
    """The campaign must be locked. With `run`, the version is a correction of that run."""
    campaign = version.campaign
    if problem := why_not_approvable(version):
        raise Refusal(problem)
    if standing := of(version).filter(state__in=STANDING).first():
        return standing
    void_outdated(campaign, actor)
    approval = Approval.objects.create(
        version=versions.store(version),
        run=run,
        follows_draft=follows_draft,
        requested_by=actor.person,
        requested_by_name=actor.full_name,
    )
    approval.writers.set(_writers(approval))
    actor.audit(_Action.REQUEST, campaign.bot, campaign, _purpose(approval))
    return approval


def _writers(approval: Approval) -> set[int]:
    found = authors.of(approval.version, only_content=bool(approval.run_id))
    if approval.run and not approval.follows_draft:
        # The page opens with the last request's words, so they may have been carried on.
        earlier = to_correct(approval.run).filter(pk__lt=approval.pk, follows_draft=False)
        found |= {request.requested_by_id for request in earlier if request.requested_by_id}
    return found | unapproved_correctors(approval.run) if approval.run else found


def unapproved_correctors(run: Run) -> set[int]:
    """The staff who may have typed words into the run that the campaign's draft never had."""
    corrections = run.children.filter(kind=Run.Kind.CORRECT, passed_approval=False)
    return set(filter(None, corrections.values_list("started_by", flat=True)))


def decide(approval: Approval, actor: Actor, approve: bool, comment: str) -> None:
    actor.require("broadcasts.approve_campaign", approval.version.campaign.bot)
    versions.prepare(approval.version.campaign)
    _decide(approval, actor, approve, comment)


@transaction.atomic
def _decide(approval: Approval, actor: Actor, approve: bool, comment: str) -> None:
    campaign = lock(approval.version.campaign)
    if problem := why_not_decide(approval, actor):
        raise Refusal(problem)
    if not approve and not comment.strip():
        raise Refusal(_("Say why you reject it."))
    if approve and (problem := why_not_approvable(approval.version)):
        raise Refusal(problem)
    if not _is_current(approval, _draft(campaign)):
        raise Refusal(_("The campaign was edited after this request, so it needs a new one."))
    state = _State.APPROVED if approve else _State.REJECTED
    if not _close(Approval.objects.filter(pk=approval.pk), state, actor, comment):
        raise Refusal(_("This request is no longer waiting."))
    if approve and approval.follows_draft:
        authors.note_approval(approval.version, only_content=bool(approval.run_id))
    detail = phrases.join("\n", filter(None, [_purpose(approval), comment]))
    actor.audit(_Action.APPROVE if approve else _Action.REJECT, campaign.bot, campaign, detail)


def why_not_decide(approval: Approval, actor: Actor) -> str:
    person_id = actor.person.pk if actor.person else None
    if person_id == approval.requested_by_id or (actor.key and not person_id):
        return _("Someone other than the person who asked must decide.")
    writers = set(approval.writers.values_list("pk", flat=True))
    if approval.follows_draft:  # adding a hook makes a writer, and may leave the request standing
        writers |= _writers(approval)
    if person_id in writers:
        return _("You wrote or changed a part of this, so someone else must decide.")
    return ""


def why_not_approvable(version: Version) -> str:
    if Message.of(version).copy_of:
        return _(
            "A copy of a Telegram post cannot be approved, because the post can be edited "
            "afterwards. Write it as a new campaign."
        )
    return ""


def previous(approval: Approval) -> Approval | None:
    """The campaign's last approval before this one, even if an edit has voided it since."""
    same = Approval.objects.filter(version__campaign=approval.version.campaign, run=None)
    return same.filter(WAS_GIVEN, pk__lt=approval.pk).order_by("pk").last()


def unapproved(schedules: QuerySet[Schedule]) -> QuerySet[Schedule]:
    """The schedules, active or paused, that send nothing while their bot requires approval."""
    given = Approval.objects.filter(
        state=_State.APPROVED,
        version__campaign=OuterRef("campaign"),
        version__digest=OuterRef("campaign__published__digest"),
    )
    return schedules.exclude(next_due_at=None, paused=False).filter(~Exists(given))


def void_outdated(campaign: Campaign, actor: Actor = OPERATOR) -> None:
    """The published version keeps its approval: schedules send that, and not the draft."""
    rows = Approval.objects.filter(version__campaign=campaign, state__in=STANDING)
    if not (standing := list(rows.select_related("version"))):
        return
    draft = _draft(campaign)
    published = campaign.published.digest if campaign.published else None
    for approval in standing:
        is_scheduled = approval.state == _State.APPROVED and approval.version.digest == published
        if not is_scheduled and not _is_current(approval, draft):
            void(approval, actor, _("Its message or audience was edited."))


def void(approval: Approval, actor: Actor, reason: str) -> None:
    if Approval.objects.filter(pk=approval.pk, state__in=STANDING).update(state=_State.VOID):
        campaign = approval.version.campaign
        detail = phrases.join("\n", [_purpose(approval), reason])
        actor.audit(_Action.VOID, campaign.bot, campaign, detail)


def lock(campaign: Campaign) -> Campaign:
    """Locks and rereads a campaign. Edits, requests and decisions take turns on this lock."""
    if not (stored := _locked(campaign.pk)):
        raise Refusal(_("It has been deleted."))
    return stored[0]


@prepared.select
def _locked(campaign_id: int) -> QuerySet[Campaign]:
    return Campaign.objects.select_for_update(no_key=True).filter(pk=campaign_id)


def _close(rows: QuerySet[Approval], state: Approval.State, actor: Actor, comment: str) -> int:
    # The state is tested on the row itself, so that PostgreSQL tests it again after a wait.
    waiting = Approval.objects.filter(pk__in=rows.values("pk"), state=_State.WAITING)
    return waiting.update(
        state=state,
        decided_by=actor.person,
        decided_by_name=actor.full_name,
        decided_at=clock.now(),
        comment=comment,
    )


def _draft(campaign: Campaign) -> Version | None:
    try:
        return versions.draft(campaign)
    except Refusal:
        return None


def _is_current(approval: Approval, draft: Version | None) -> bool:
    if not approval.follows_draft:
        return True
    if not draft:
        return False
    if approval.run_id:  # a correction takes nothing but the message from the draft
        return approval.version.message == draft.message
    return approval.version.digest == draft.digest


def _purpose(approval: Approval) -> str:
    numbers = {"id": approval.pk, "run": approval.run_id}
    if approval.run_id:
        return _("Request %(id)d, to correct run %(run)d") % numbers
    return _("Request %(id)d") % numbers


def standing_of(campaign: Campaign) -> list[Approval]:
    """The standing approvals, but for those of corrections, whose data is already known."""
    rows = Approval.objects.filter(version__campaign=campaign, state__in=STANDING)
    return list(rows.filter(run=None).select_related("version"))
