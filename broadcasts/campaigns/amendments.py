"""Corrections and recalls: child runs over the people whom a run has reached."""

from collections.abc import Callable, Iterator
from functools import partial

from django.db import transaction
from django.db.models import Exists, OuterRef

from broadcasts.campaigns import amendment_checks, runs, send_checks
from broadcasts.composing import data_truncation, digests, versions
from broadcasts.composing.message import Message
from broadcasts.models import (
    Approval,
    AuditEntry,
    Campaign,
    Delivery,
    PauseReason,
    Run,
    Version,
)
from broadcasts.sending import chunks, correction_edits, lifecycle, pace, requeuing
from broadcasts.team import approvals, changes, descriptions
from broadcasts.team.actors import Actor
from subscribers import clock, selection
from subscribers.audiences import PEOPLE
from subscribers.errors import Refusal
from subscribers.models import IS_CHAT, Status, Subscriber
from subscribers.phrases import gettext as _


def correct(
    run: Run, version: Version, key: str, actor: Actor, bypass_reason: str = ""
) -> tuple[Run, bool]:
    """Give everyone the messages of `version`: by an edit, or in place of the old."""
    actor.require("broadcasts.correct_run", run.bot)
    to_approve = as_correction(run, version)

    def check() -> None:
        nonlocal to_approve
        require_right_to_correct(run, actor)
        amendment_checks.check_correction(Run.objects.get(pk=run.pk), version)
        # Chosen before the lock, because it can read the whole ledger.
        to_approve = version_to_approve(run, version)

    def create(request_hash: str) -> Run:
        parent = _lock_family(run, partial(amendment_checks.recheck_correction, version=version))
        approvals.enforce(to_approve, actor, bypass_reason)
        before = descriptions.of_version(parent.version)
        last = parent.children.filter(kind=Run.Kind.CORRECT).order_by("pk").last()
        edits = correction_edits.needed(
            Message.of(parent.version),
            Message.of(version),
            correction_edits.of(last) if last else [],
        )
        # Always a new row: its id tells deliveries that got an older text from the rest.
        parent.version = Version.objects.create(
            campaign=parent.campaign,
            message=version.message,
            audience=parent.version.audience,
            rules=parent.version.rules,
            digest="",
        )
        parent.data = data_truncation.to_fit(Message.of(version), parent.data) or None
        parent.accepted_variants = []
        parent.passed_approval = to_approve.campaign.bot.requires_approval
        parent.takes_until = None  # later direct messages are the published version again
        parent.save()
        if parent.pause_reason in (PauseReason.CONTENT, PauseReason.NO_ARTICLES):
            lifecycle.resume(parent)
        runs.store_links(parent)
        _void_requests(parent, actor, _("The run has been corrected."))
        changed = changes.between(before, descriptions.of_version(parent.version), Campaign)
        detail = changes.in_words(changed)
        return _child(parent, Run.Kind.CORRECT, key, request_hash, actor, detail, edits)

    return runs.once(key, [Run.Kind.CORRECT, run.pk, version.message], check, create)


def correct_from_draft(
    run: Run, key: str, actor: Actor, bypass_reason: str = ""
) -> tuple[Run, bool]:
    """A repeat gets its correction back, whatever has become of the draft since."""
    actor.require("broadcasts.correct_run", run.bot)
    earlier = run.children.filter(kind=Run.Kind.CORRECT)
    if not (child := earlier.filter(key=key).first()):
        try:
            # No stored request looks like this, so it refuses a key that started anything else.
            runs.find_by_key(key, [Run.Kind.CORRECT, run.pk])
            return correct(run, versions.draft(run.campaign), key, actor, bypass_reason)
        except Refusal:
            # The first call may have got through only now.
            if not (child := earlier.filter(key=key).first()):
                raise
    return child, False


def recall(run: Run, key: str, actor: Actor) -> tuple[Run, bool]:
    actor.require("broadcasts.recall_run", run.bot)

    def create(request_hash: str) -> Run:
        parent = _lock_family(run, amendment_checks.check_recall)
        if parent.state in (Run.State.SENDING, Run.State.PAUSED):
            runs.cut_short(parent)
        _void_requests(parent, actor, _("Run %d has been recalled.") % run.pk)
        return _child(parent, Run.Kind.RECALL, key, request_hash, actor)

    return runs.once(
        key, [Run.Kind.RECALL, run.pk], partial(amendment_checks.check_recall, run), create
    )


def request_approval(run: Run, actor: Actor, version: Version | None = None) -> Approval:
    """Asks to give this run's people the message of `version`, or else the campaign's draft."""
    actor.require("broadcasts.correct_run", run.bot)
    versions.prepare(run.campaign)
    seen = Run.objects.get(pk=run.pk)
    amendment_checks.check_correction(seen, version or versions.draft(seen.campaign))
    with transaction.atomic():
        campaign = approvals.lock(run.campaign)
        wanted = version or versions.draft(campaign)
        run = lifecycle.lock(run.pk)
        amendment_checks.recheck_correction(run, wanted)
        approval = approvals.request_version(as_correction(run, wanted), actor, run, not version)
        earlier = run.approvals.filter(state=Approval.State.WAITING, follows_draft=False)
        for replaced in earlier.exclude(pk=approval.pk):
            approvals.void(replaced, actor, _("A later request has replaced it."))
        return approval


def require_right_to_correct(run: Run, actor: Actor) -> None:
    """The new words go out under the run's rules, whatever the campaign's are now."""
    actor.require("broadcasts.correct_run", run.bot)
    for right in send_checks.further_rights(run):
        actor.require(right, run.bot)


def as_correction(run: Run, version: Version) -> Version:
    """The new message with the run's audience and rules. Its digest fits no other sending."""
    return Version(
        campaign=version.campaign,
        message=version.message,
        audience=run.version.audience,
        rules=run.version.rules,
        digest=digests.digest([Run.Kind.CORRECT, run.pk, version.message]),
    )


def version_to_approve(run: Run, version: Version) -> Version:
    """An approval to send `version` also serves if it is for everyone whom the run reaches."""
    is_approved = run.bot.requires_approval and not approvals.is_missing(version)
    return version if is_approved and _covers(version, run) else as_correction(run, version)


def _covers(version: Version, run: Run) -> bool:
    if not set(send_checks.further_rights(run)) <= set(send_checks.further_rights(version)):
        return False
    if not version.audience:
        return True
    if version.audience == PEOPLE:
        return not run.bot.subscribers.filter(IS_CHAT, deliveries__run=run).exists()
    if version.audience != run.version.audience:
        return False
    # The same tag or segment can hold other people by now.
    members = selection.recipients(run.bot_id, version.audience)
    active = run.deliveries.filter(subscriber__in=selection.selected({"status": Status.ACTIVE}))
    return not active.filter(~Exists(members.filter(pk=OuterRef("subscriber")))).exists()


def can_be_mended(amendment: Run) -> bool:
    return not runs.why_not_again(amendment) and requeuing.to_retry(amendment).exists()


def pending_for(subscriber: Subscriber) -> Iterator[Run]:
    """The corrections and recalls that have yet to reach their chat, by themselves or a retry."""
    theirs = Delivery.objects.filter(subscriber=subscriber)
    children = Run.objects.filter(parent__in=theirs.values("run"))
    for child in children.exclude(state=Run.State.CANCELLED).order_by("pk"):
        originals = theirs.filter(run=child.parent_id, pk__gt=child.plan_cursor)
        is_coming = theirs.filter(run=child, state__in=Delivery.OPEN).exists() or (
            not child.planned and chunks.to_amend(child, originals, clock.now())[0].exists()
        )
        to_retry = requeuing.to_retry(child).filter(subscriber=subscriber)
        if is_coming or (to_retry.exists() and not runs.why_not_again(child)):
            yield child


def _lock_family(run: Run, check: Callable[[Run], None]) -> Run:
    """Stops claims for a moment, and ends the corrections that the new child replaces.

    It checks again, because another amendment may have had the lock since the first check.
    """
    pace.lock(run.bot_id)
    parent = lifecycle.lock(run.pk)
    check(parent)
    for older in parent.children.filter(kind=Run.Kind.CORRECT, ended_at=None).order_by("pk"):
        if not (locked := lifecycle.lock(older.pk)).ended_at:
            runs.cut_short(locked)
    return parent


def _void_requests(run: Run, actor: Actor, reason: str) -> None:
    for approval in run.approvals.filter(state=Approval.State.WAITING):
        approvals.void(approval, actor, reason)


def _child(
    parent: Run,
    kind: Run.Kind,
    key: str,
    request_hash: str,
    actor: Actor,
    detail: str = "",
    edits: list[correction_edits.Edit] | None = None,
) -> Run:
    child = Run.objects.create(
        key=key,
        request_hash=request_hash,
        bot=parent.bot,
        campaign=parent.campaign,
        version=parent.version,
        kind=kind,
        parent=parent,
        winner=parent.winner,
        passed_approval=parent.passed_approval,
        edits=edits or None,
        data=parent.data if kind == Run.Kind.CORRECT else None,
        started_by=actor.user,
        route=actor.route,
        started_at=clock.now(),
    )
    actor.audit(AuditEntry.Action(kind.value), parent.bot, parent, detail)
    return child
