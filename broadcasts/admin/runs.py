from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import partial

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_list_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _
from django_celery_results.models import TaskResult

from broadcasts.admin import comparison, corrections, previews, start_pages
from broadcasts.admin.frame import additions
from broadcasts.admin.frame.base import ScopedAdmin, list_action
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.forms import ANY, FilterForm, Form
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    allowed,
    confirm,
    ids_in_query,
    page,
    posted,
    show,
)
from broadcasts.campaigns import amendments, runs, send_checks
from broadcasts.composing.message import Message
from broadcasts.models import Delivery, PauseReason, Reason, Run
from broadcasts.reporting import confidentiality, run_status
from broadcasts.reporting.report import Report
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import progress
from broadcasts.team import audience_wording, run_approvals
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal

_CONTROL, _RESEND = "broadcasts.control_run", "broadcasts.resend_unknown"
_CORRECT, _RECALL = "broadcasts.correct_run", "broadcasts.recall_run"
_EXPORT = "subscribers.export_subscriber"
_State = Run.State


class RunFilter(FilterForm):
    state = forms.ChoiceField(label=_("State"), required=False, choices=ANY + _State.choices)
    searched = "campaign__name"

    def narrow(self, rows: QuerySet[Run]) -> QuerySet[Run]:
        """Direct messages have one report on their campaign, and would flood this list."""
        return super().narrow(rows).filter(mode="")


class ResendForm(Form):
    seen_at = forms.FloatField(min_value=0, max_value=2**33, widget=forms.HiddenInput)


@admin.register(Run)
class RunAdmin(ScopedAdmin):
    filter_form = RunFilter
    list_display = ["name", "badge", "sent_count", "missed", "bot", "started_at", "started_by"]
    list_select_related = ["bot", "campaign", "started_by"]
    ordering = ["-pk"]
    actions = ["pause_selected", "resume_selected", "cancel_selected", "retry_selected"]
    when_empty = _("Each sending of a campaign gets a report here. Send a campaign first.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return run_status.for_list(super().get_queryset(request))

    @admin.display(description=_("Campaign"))
    def name(self, run: Run) -> str:
        return str(run)

    @admin.display(description=_("State"))
    def badge(self, run: Run) -> str:
        found = run_status.of(run)
        return badge(found.value, found.label)

    @admin.display(description=_("Sent"))
    def sent_count(self, run: Run) -> str:
        if run.parent_id:
            return f"{run.delivery_labels[Delivery.State.SENT]}: {run.sent:,}"
        return render_to_string("telecast/parts/sent_count.html", {"run": run})

    @admin.display(description=_("Not sent or unknown"))
    def missed(self, run: Run) -> str | None:
        if not run.ended_at:
            return None
        counts = progress.by_state(progress.totals(run))
        return f"{counts.total() - counts[Delivery.State.SENT]:,}"

    @list_action(_("Pause selected runs"), _CONTROL)
    def pause_selected(self, request: HttpRequest, rows: QuerySet[Run]) -> None:
        _each(request, rows, runs.pause)

    @list_action(_("Resume selected runs"), _CONTROL)
    def resume_selected(self, request: HttpRequest, rows: QuerySet[Run]) -> None:
        _each(request, rows, runs.resume)

    @list_action(_("Retry their failed deliveries"), _CONTROL)
    def retry_selected(self, request: HttpRequest, rows: QuerySet[Run]) -> None:
        _each(request, rows, partial(_retry, request))

    @list_action(_("Cancel selected runs"), _CONTROL)
    def cancel_selected(self, request: HttpRequest, rows: QuerySet[Run]) -> Response:
        return redirect(address(Run, "cancel", ids=",".join(str(run.pk) for run in rows)))

    def list_tools(self, request: HttpRequest) -> Iterator[Tool]:
        yield Tool(_("Compare campaigns"), address(Run, "compare"), "broadcasts.view_run")

    def detail(self, request: HttpRequest, run: Run) -> Response:
        if run.parent_id and confidentiality.is_hidden(run, actor_of(request)):
            run.pause_detail = ""  # Telegram's refusal of a correction can quote someone's data
        report = Report(run, clock.now())
        tasks = TaskResult.objects.filter(task_id__in=run.tasks.values("task_id"))
        context = {
            "run": run,
            "report": report,
            "tools": allowed(request, _tools(report, actor_of(request))),
            "why_not_again": runs.why_not_again(run),
            "lists_people": not run.cleaned and request.user.has_perm("broadcasts.view_delivery"),
            "goal_people": not run.cleaned
            and request.user.has_perm("broadcasts.view_delivery")
            and address(Delivery, run=run.pk),
            "tasks": tasks.order_by("-pk").only("task_id", "status", "date_created")[:20],
        }
        if request.headers.get("HX-Request"):
            return render(request, "telecast/parts/report.html", context)
        context |= additions.cards(run, "run_verdicts", "run_cards")
        audience = audience_wording.brief_of(run.version)
        shown = previews.of_version(run.version, personalised=False, data=run.data)
        return show(request, "run", run, previews=shown, audience=audience, **context)

    @page(_CONTROL, post_only=True)
    def pause(self, request: HttpRequest, run: Run) -> Response:
        runs.pause(run, actor_of(request))
        return redirect(address(run))

    @page(_CONTROL, post_only=True)
    def resume(self, request: HttpRequest, run: Run) -> Response:
        runs.resume(run, actor_of(request), at_free_rate="free" in request.GET)
        return redirect(address(run))

    @page(_CONTROL, post_only=True)
    def retry(self, request: HttpRequest, run: Run) -> Response:
        _retry(request, run, actor_of(request), request.GET.get("reason", ""))
        return redirect(address(run))

    @page(_CONTROL, post_only=True)
    def request_approval(self, request: HttpRequest, run: Run) -> Response:
        approval = run_approvals.request(run, actor_of(request))
        messages.success(request, _("“%s” is waiting for approval.") % approval)
        return redirect(address(run))

    @page(_CONTROL, of_object=False)
    def cancel(self, request: HttpRequest) -> Response:
        chosen = get_list_or_404(self.get_queryset(request), pk__in=ids_in_query(request, "ids"))
        subject = chosen[0] if len(chosen) == 1 else Run

        def perform() -> Response:
            _each(request, chosen, runs.cancel)
            return redirect(address(subject))

        return confirm(
            request,
            subject,
            perform,
            title=_("Cancel “%s”?") % "”, “".join(map(str, chosen)),
            warning=_("Whoever has not been sent it yet is skipped. This cannot be undone."),
            button=_("Cancel the rest"),
        )

    @page(_RESEND)
    def resend(self, request: HttpRequest, run: Run) -> Response:
        if problem := runs.why_not_again(run):
            raise Refusal(problem)
        form = ResendForm(initial={"seen_at": clock.now().timestamp()}, **posted(request))

        def perform() -> Response:
            seen_at = datetime.fromtimestamp(form.cleaned_data["seen_at"], UTC)
            count = runs.resend_unknown(run, actor_of(request), seen_at)
            messages.success(request, _("Deliveries to be tried again: %d") % count)
            return redirect(address(run))

        return confirm(
            request,
            run,
            perform,
            form,
            title=_("Resend unknown deliveries?"),
            text=" ".join(_about_resending(run)),
            warning=_("Each of them is sent the message again. Whoever has it gets it twice."),
            button=_("Resend, even if some get it twice"),
        )

    @page(_CORRECT)
    def correct(self, request: HttpRequest, run: Run) -> Response:
        return corrections.correct(request, run)

    @page(_CORRECT, post_only=True, only_reads=True)
    def preview(self, request: HttpRequest, run: Run) -> Response:
        return corrections.preview(request, run)

    @page("broadcasts.view_run", of_object=False)
    def compare(self, request: HttpRequest) -> Response:
        return comparison.page(request)

    @page(_RECALL)
    def recall(self, request: HttpRequest, run: Run) -> Response:
        return start_pages.recall(request, run)


def _each(
    request: HttpRequest, chosen: Iterable[Run], verb: Callable[[Run, Actor], object]
) -> None:
    for run in chosen:
        try:
            verb(run, actor_of(request))
        except Refusal as problem:
            messages.error(request, str(problem))


def _retry(request: HttpRequest, run: Run, actor: Actor, reason: str = "") -> None:
    if count := runs.retry(run, actor, reason):
        messages.success(request, _("Deliveries to be tried again: %d") % count)
    else:
        messages.info(request, _("Run %d has no failed delivery that a retry can help.") % run.pk)


def _about_resending(run: Run) -> Iterator[str]:
    unknown = run.deliveries.filter(state=Delivery.State.UNKNOWN)
    restored = unknown.filter(reason=Reason.RESTORED).count()
    if unanswered := unknown.count() - restored:
        words = _("Deliveries with no answer from Telegram: %s. Many have probably arrived.")
        yield words % f"{unanswered:,}"
    if restored:
        words = _(
            "Deliveries that were still open when the backup was made: %s. If the sending went on "
            "after that, some or all have arrived. If it did not, these people have not had it."
        )
        yield words % f"{restored:,}"
    if run.state == _State.PAUSED:
        yield str(_("The run is paused, so nothing is sent until you resume it."))


def _ways_to_resume(report: Report) -> Iterator[Tool]:
    run = report.run
    if report.only_finishes:
        yield Tool(_("Finish"), address(run, "resume"), _CONTROL, posts=True)
        return
    if run.pause_reason == PauseReason.NOT_ELIGIBLE:
        free = address(run, "resume", free=1)
        yield Tool(_("Go on at the free rate"), free, _CONTROL, primary=True, posts=True)
    yield Tool(_("Resume"), address(run, "resume"), _CONTROL, primary=True, posts=True)


def _tools(report: Report, actor: Actor) -> Iterator[Tool]:
    run, counts = report.run, report.summary.counts
    if report.clearance and report.clearance.can_request:
        request = address(run, "request_approval")
        yield Tool(_("Request approval"), request, _CONTROL, run.state == _State.PAUSED, posts=True)
    if run.is_rolling and not run.campaign.built_in:
        yield Tool(_("All days"), address(run.campaign, "direct"), "broadcasts.view_run")
    elif run.state == _State.SENDING and not run.campaign.built_in:
        yield Tool(_("Pause"), address(run, "pause"), _CONTROL, primary=True, posts=True)
    if run.state == _State.PAUSED and not report.lacks_approval:
        yield from _ways_to_resume(report)
    has_rest = report.summary.open > 0 or not run.is_rolling
    if has_rest and run.state in (_State.SENDING, _State.PAUSED):
        yield Tool(_("Cancel…"), address(Run, "cancel", ids=run.pk), _CONTROL)
    # A live report is asked for every second, and this check can read every failed row.
    can_retry = runs.can_retry(run) if run.ended_at else not runs.why_not_again(run)
    can_retry = can_retry and counts[Delivery.State.FAILED] > 0
    can_resend = counts[Delivery.State.UNKNOWN] > 0 and not runs.why_not_again(run)
    if run.parent_id:  # whose retry also takes the unknown ones
        can_retry, can_resend = can_retry or can_resend, False
    if can_retry:
        yield Tool(_("Retry failed"), address(run, "retry"), _CONTROL, posts=True)
    if can_resend:
        yield Tool(_("Resend unknown…"), address(run, "resend"), _RESEND)
    if not run.cleaned and report.summary.total:
        yield Tool(_("Export"), address(Delivery, "export", run=run.pk), _EXPORT)
    if run.parent_id or run.cleaned or report.recall:
        return
    is_out = bool(run.sent) or not run.ended_at
    is_out = is_out or (run.has_parts and amendments.has_reached_anyone(run))
    # A correction also decides what a retry or a resend will say.
    has_readers = is_out or can_retry or can_resend
    message = Message.of(run.version)
    if (
        has_readers
        and send_checks.may_send_such(run, actor)
        and amendments.editable_places(message)
    ):
        yield Tool(_("Correct…"), address(run, "correct"), _CORRECT)
    if is_out and _can_recall(run):
        yield Tool(_("Recall…"), address(run, "recall"), _RECALL)


def _can_recall(run: Run) -> bool:
    try:
        amendments.check_recall(run)
    except Refusal:
        return False
    return True
