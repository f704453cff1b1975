"""The buttons on a run's report. Each is offered only where it can work."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from broadcasts.admin.frame import additions
from broadcasts.admin.frame.pages import Tool
from broadcasts.campaigns import amendment_checks, runs, send_checks
from broadcasts.composing.message import Message
from broadcasts.models import Delivery, PauseReason, Run
from broadcasts.reporting import retries
from broadcasts.reporting.report import Report
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal

CONTROL, RESEND = "broadcasts.control_run", "broadcasts.resend_unknown"
CORRECT, RECALL = "broadcasts.correct_run", "broadcasts.recall_run"
_EXPORT = "subscribers.export_subscriber"
_State = Run.State


def of(report: Report, actor: Actor) -> Iterator[Tool]:
    run, counts = report.run, report.summary.counts
    if report.clearance and report.clearance.can_request:
        request = address(run, "request_approval")
        yield Tool(_("Request approval"), request, CONTROL, run.state == _State.PAUSED, posts=True)
    if run.is_rolling and not run.campaign.built_in:
        yield Tool(_("All days"), address(run.campaign, "direct"), "broadcasts.view_run")
    elif run.state == _State.SENDING and not run.campaign.built_in:
        yield Tool(_("Pause"), address(run, "pause"), CONTROL, primary=True, posts=True)
    if run.state == _State.PAUSED and not report.lacks_approval:
        yield from _ways_to_resume(report)
    has_rest = report.summary.open > 0 or not run.is_rolling
    if has_rest and run.state in (_State.SENDING, _State.PAUSED):
        yield Tool(_("Cancel…"), address(Run, "cancel", ids=run.pk), CONTROL)
    can_retry = retries.could_help(run, report.summary) and not runs.why_not_again(run)
    can_resend = counts[Delivery.State.UNKNOWN] > 0 and not runs.why_not_again(run)
    if run.parent_id:  # whose retry also takes the unknown ones
        can_retry, can_resend = can_retry or can_resend, False
    if can_retry:
        yield Tool(_("Retry failed"), address(run, "retry"), CONTROL, posts=True)
    if can_resend:
        yield Tool(_("Resend unknown…"), address(run, "resend"), RESEND)
    if not run.cleaned and report.summary.total:
        yield Tool(_("Export"), address(Delivery, "export", run=run.pk), _EXPORT)
    yield from additions.tools(run)
    if run.parent_id or run.cleaned or report.recall:
        return
    is_out = bool(run.sent) or not run.ended_at
    is_out = is_out or (run.has_parts and amendment_checks.has_reached_anyone(run))
    # A correction also decides what a retry or a resend will say.
    has_readers = is_out or can_retry or can_resend
    message = Message.of(run.version)
    if (
        has_readers
        and send_checks.may_send_such(run, actor)
        and amendment_checks.editable_places(message)
    ):
        yield Tool(_("Correct…"), address(run, "correct"), CORRECT)
    if is_out and _can_recall(run):
        yield Tool(_("Recall…"), address(run, "recall"), RECALL)


def _can_recall(run: Run) -> bool:
    try:
        amendment_checks.check_recall(run)
    except Refusal:
        return False
    return True


def _ways_to_resume(report: Report) -> Iterator[Tool]:
    run = report.run
    if report.only_finishes:
        yield Tool(_("Finish"), address(run, "resume"), CONTROL, posts=True)
        return
    if run.pause_reason == PauseReason.NOT_ELIGIBLE:
        free = address(run, "resume", free=1)
        yield Tool(_("Go on at the free rate"), free, CONTROL, primary=True, posts=True)
    yield Tool(_("Resume"), address(run, "resume"), CONTROL, primary=True, posts=True)
