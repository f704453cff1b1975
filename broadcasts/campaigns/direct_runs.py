"""The rolling runs that take a campaign's direct messages: checking, opening and pausing them."""

from datetime import datetime

from django.db import transaction

from broadcasts.campaigns import runs, send_checks
from broadcasts.models import (
    AuditEntry,
    Campaign,
    Run,
    Step,
    Version,
)
from broadcasts.sending import lifecycle, rolling_runs, senders
from broadcasts.team import approvals, run_approvals
from broadcasts.team.actors import OPERATOR, Actor
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_Action = AuditEntry.Action


def check(campaign: Campaign, version: Version | None, now: datetime) -> Version:
    """Refuses a campaign that can send no direct message now."""
    if not version:
        raise Refusal(_("Direct messages send a campaign's published version: publish it first."))
    version.campaign = campaign
    send_checks.check_sendable(version, now)
    approvals.enforce(version, OPERATOR)  # with no reason given, it bypasses nothing
    return version


def run_for(
    version: Version, mode: Run.Mode, actor: Actor, now: datetime, step: Step | None = None
) -> Run:
    """Today's rolling run, which is opened if need be."""
    if run := rolling_runs.taking(version, mode, now, step):
        run.bot = version.campaign.bot
        return run
    with transaction.atomic():
        run, is_new = rolling_runs.open_run(version, mode, actor.route, now, step)
        if is_new:
            runs.store_links(run)
            actor.audit(_Action.SEND, run.bot, run)
    return run


@transaction.atomic
def set_paused(campaign: Campaign, paused: bool, actor: Actor) -> None:
    """A paused campaign still stores messages. Resuming also ends the sender's pauses."""
    actor.require("broadcasts.control_run", campaign.bot)
    row = Campaign.objects.filter(pk=campaign.pk)
    has_changed = row.filter(direct_paused=not paused).update(direct_paused=paused) > 0
    campaign.direct_paused = paused
    if not paused:
        run_approvals.enforce_for_waiting(campaign.runs.rolling())
        stopped = campaign.runs.rolling().filter(state=Run.State.PAUSED).order_by("pk")
        for run_id in stopped.values_list("pk", flat=True):
            if (run := lifecycle.lock(run_id)).state == Run.State.PAUSED:
                lifecycle.resume(run)
                has_changed = True
        transaction.on_commit(senders.wake)
    if has_changed:
        action = _Action.PAUSE if paused else _Action.RESUME
        actor.audit(action, campaign.bot, campaign, _("Sent by a program"))
