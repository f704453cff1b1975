"""The page of a run's report."""

from django.http import HttpRequest
from django.shortcuts import render
from django_celery_results.models import TaskResult

from broadcasts.admin import previews, run_tools
from broadcasts.admin.frame import additions
from broadcasts.admin.frame.pages import Response, actor_of, allowed, show
from broadcasts.campaigns import runs
from broadcasts.models import Conversation, Delivery, Run
from broadcasts.reporting import confidentiality, large_runs, rates
from broadcasts.reporting.report import Report
from broadcasts.runtime.admin_urls import address
from broadcasts.team import audience_wording
from subscribers import clock


def page(request: HttpRequest, run: Run) -> Response:
    if run.parent_id and confidentiality.is_hidden(run, actor_of(request)):
        run.pause_detail = ""  # Telegram's refusal of a correction can quote someone's data
    report = Report(run, clock.now())
    tasks = TaskResult.objects.filter(task_id__in=run.tasks.values("task_id"))
    context = {
        "run": run,
        "report": report,
        "tools": allowed(request, run_tools.of(report, actor_of(request))),
        "why_not_again": runs.why_not_again(run),
        "people": _deliveries(request, run),
        "rates": [(rate, _people_of(request, run, rate.measure)) for rate in report.rates],
        "tasks": tasks.order_by("-pk").only("task_id", "status", "date_created")[:20],
    }
    if request.headers.get("HX-Request"):
        return render(request, "telecast/runs/live.html", context)
    context |= additions.cards(run, "run_verdicts", "run_cards")
    # A large run's page comes first without what reads all its rows, and then asks for that.
    context["is_partial"] = report.summary.total >= large_runs.LARGE
    audience = audience_wording.brief_of(run.version)
    shown = previews.of_version(run.version, personalised=False, data=run.data)
    return show(request, "run", run, previews=shown, audience=audience, **context)


def _deliveries(request: HttpRequest, run: Run, **filters: str) -> str:
    """Empty where the people cannot be listed."""
    may_list = not run.cleaned and request.user.has_perm("broadcasts.view_delivery")
    return address(Delivery, run=run.pk, **filters) if may_list else ""


def _people_of(request: HttpRequest, run: Run, measure: rates.Measure) -> str:
    if measure == "replied":
        may_read = request.user.has_perm("broadcasts.view_conversation")
        return address(Conversation, state="all", run=run.pk) if may_read else ""
    if measure in ("unsubscribed", "blocked"):
        return _deliveries(request, run, left=measure)
    return _deliveries(request, run, group=measure)
