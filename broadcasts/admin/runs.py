"""The list of runs, and the routes to a run's pages."""

from functools import partial

from django import forms
from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_list_or_404, redirect
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import corrections, follow_ups, run_controls, run_report, start_pages
from broadcasts.admin.frame.base import ScopedAdmin, list_action
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.forms import ANY, FilterForm
from broadcasts.admin.frame.pages import (
    Response,
    actor_of,
    ids_in_query,
    page,
)
from broadcasts.admin.run_tools import CONTROL, CORRECT, RECALL, RESEND
from broadcasts.campaigns import runs
from broadcasts.models import Delivery, Run
from broadcasts.reporting import run_status
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import progress
from broadcasts.team import run_approvals


class RunFilter(FilterForm):
    state = forms.ChoiceField(label=_("State"), required=False, choices=ANY + Run.State.choices)
    searched = "campaign__name"

    def narrow(self, rows: QuerySet[Run]) -> QuerySet[Run]:
        """Direct messages have one report on their campaign, and would flood this list."""
        return super().narrow(rows).filter(mode="")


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
            return f"{run.delivery_labels[Delivery.State.SENT]}: {intcomma(run.sent)}"
        return render_to_string("telecast/parts/sent_count.html", {"run": run})

    @admin.display(description=_("Not sent or unknown"))
    def missed(self, run: Run) -> str | None:
        if not run.ended_at:
            return None
        counts = progress.by_state(progress.totals(run))
        return intcomma(counts.total() - counts[Delivery.State.SENT])

    @list_action(_("Pause selected runs"), CONTROL)
    def pause_selected(self, request: HttpRequest, rows: QuerySet[Run]) -> None:
        run_controls.each(request, rows, runs.pause)

    @list_action(_("Resume selected runs"), CONTROL)
    def resume_selected(self, request: HttpRequest, rows: QuerySet[Run]) -> None:
        run_controls.each(request, rows, runs.resume)

    @list_action(_("Retry their failed deliveries"), CONTROL)
    def retry_selected(self, request: HttpRequest, rows: QuerySet[Run]) -> None:
        run_controls.each(request, rows, partial(run_controls.retry, request))

    @list_action(_("Cancel selected runs"), CONTROL)
    def cancel_selected(self, request: HttpRequest, rows: QuerySet[Run]) -> Response:
        return redirect(address(Run, "cancel", ids=",".join(str(run.pk) for run in rows)))

    def detail(self, request: HttpRequest, run: Run) -> Response:
        return run_report.page(request, run)

    @page(CONTROL, post_only=True)
    def pause(self, request: HttpRequest, run: Run) -> Response:
        runs.pause(run, actor_of(request))
        return redirect(address(run))

    @page(CONTROL, post_only=True)
    def resume(self, request: HttpRequest, run: Run) -> Response:
        runs.resume(run, actor_of(request), at_free_rate="free" in request.GET)
        return redirect(address(run))

    @page(CONTROL, post_only=True)
    def retry(self, request: HttpRequest, run: Run) -> Response:
        run_controls.retry(request, run, actor_of(request), request.GET.get("reason", ""))
        return redirect(address(run))

    @page(CONTROL, post_only=True)
    def request_approval(self, request: HttpRequest, run: Run) -> Response:
        approval = run_approvals.request(run, actor_of(request))
        messages.success(request, _("“%s” is waiting for approval.") % approval)
        return redirect(address(run))

    @page(CONTROL, of_object=False)
    def cancel(self, request: HttpRequest) -> Response:
        chosen = get_list_or_404(self.get_queryset(request), pk__in=ids_in_query(request, "ids"))
        return run_controls.cancel(request, chosen)

    @page(RESEND)
    def resend(self, request: HttpRequest, run: Run) -> Response:
        return run_controls.resend(request, run)

    @page(CORRECT)
    def correct(self, request: HttpRequest, run: Run) -> Response:
        return corrections.correct(request, run)

    @page(CORRECT, post_only=True, only_reads=True)
    def preview(self, request: HttpRequest, run: Run) -> Response:
        return corrections.preview(request, run)

    @page("broadcasts.add_campaign")
    def follow_up(self, request: HttpRequest, run: Run) -> Response:
        return follow_ups.page(request, run)

    @page(RECALL)
    def recall(self, request: HttpRequest, run: Run) -> Response:
        return start_pages.recall(request, run)
