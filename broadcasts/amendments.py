"""Corrections and recalls: child runs over the people whom a run has reached."""

from functools import partial

from django.utils.translation import gettext as _

from broadcasts import runs
from broadcasts.botapi import limits
from broadcasts.composing.message import Message
from broadcasts.models import AuditEntry, Delivery, PauseReason, Run, Version
from broadcasts.sending import lifecycle, pace
from broadcasts.team import approvals
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal


def correct(
    run: Run, version: Version, key: str, actor: Actor, bypass_reason: str = ""
) -> tuple[Run, bool]:
    """Give everyone the text and buttons of `version`: by an edit, or in place of the old."""
    actor.require("broadcasts.correct_run", run.bot)

    def create(request_hash: str) -> Run:
        approvals.enforce(version, actor, bypass_reason)
        parent = _lock_family(run)
        # Always a new row: its id tells deliveries that got an older text from the rest.
        parent.version = Version.objects.create(
            campaign=parent.campaign,
            message=version.message,
            audience=parent.version.audience,
            rules=parent.version.rules,
            digest="",
        )
        parent.accepted_variants = []
        parent.save()
        if parent.pause_reason == PauseReason.CONTENT:
            lifecycle.resume(parent)
        runs.store_links(parent)
        return _child(parent, Run.Kind.CORRECT, key, request_hash, actor)

    request = [Run.Kind.CORRECT, run.pk, version.message]
    return runs.once(key, request, partial(check_correction, run, version), create)


def recall(run: Run, key: str, actor: Actor) -> tuple[Run, bool]:
    actor.require("broadcasts.recall_run", run.bot)

    def create(request_hash: str) -> Run:
        parent = _lock_family(run)
        if parent.state in (Run.State.SENDING, Run.State.PAUSED):
            runs.cut_short(parent)
        return _child(parent, Run.Kind.RECALL, key, request_hash, actor)

    return runs.once(key, [Run.Kind.RECALL, run.pk], partial(check_recall, run), create)


def check_correction(run: Run, version: Version) -> None:
    _check_parent(run)
    old, new = Message.of(run.version), Message.of(version)
    if old.copy_of:
        raise Refusal(_("A copy of a post cannot be corrected, only recalled."))
    if old == new:
        raise Refusal(_("The campaign still says what this run sent: edit it first."))
    has_reached_anyone = run.deliveries.filter(
        state__in=(Delivery.State.SENT, Delivery.State.SENDING)
    ).exists()
    if has_reached_anyone and [m["key"] for m in old.media] != [m["key"] for m in new.media]:
        raise Refusal(_("Only text and buttons can be corrected. To change files, recall it."))


def check_recall(run: Run) -> None:
    _check_parent(run)
    if run.ended_at and clock.now() - run.ended_at > limits.RECALL_WINDOW:
        raise Refusal(_("Telegram lets a bot delete its messages for only 48 hours."))


def _check_parent(run: Run) -> None:
    if run.parent_id:
        raise Refusal(_("Correct or recall the original run, not its correction or recall."))
    run.require_deliveries()
    if run.recalls().exists():
        raise Refusal(_("Run %d has been recalled.") % run.pk)


def _lock_family(run: Run) -> Run:
    """Stops claims for a moment, and ends the corrections that the new child replaces."""
    pace.lock(run.bot_id)
    parent = lifecycle.lock(run.pk)
    for older in parent.children.filter(kind=Run.Kind.CORRECT, ended_at=None):
        runs.cut_short(lifecycle.lock(older.pk))
    return parent


def _child(parent: Run, kind: Run.Kind, key: str, request_hash: str, actor: Actor) -> Run:
    child = Run.objects.create(
        key=key,
        request_hash=request_hash,
        bot=parent.bot,
        campaign=parent.campaign,
        version=parent.version,
        kind=kind,
        parent=parent,
        started_by=actor.user,
        route=actor.route,
        started_at=clock.now(),
    )
    actor.audit(AuditEntry.Action(kind.value), parent.bot, parent)
    return child
