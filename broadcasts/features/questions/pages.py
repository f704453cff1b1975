"""A run's answers: the live chart, the people behind each bar, and their export."""

import re
from collections.abc import Iterator
from functools import partial

from django.http import HttpRequest
from django.shortcuts import render
from django.utils import timezone

from broadcasts.admin.frame.forms import ExportForm
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    allowed,
    confirm,
    download,
    ids_in_query,
    page,
    posted,
    show,
)
from broadcasts.features.questions import answer_counts
from broadcasts.models import AuditEntry, Campaign, Run
from broadcasts.runtime.admin_urls import address
from subscribers.phrases import gettext as _

_PER_PAGE = 100
_EXPORT = "subscribers.export_subscriber"


def chart(run: Run, all_days: bool = False) -> dict[str, object]:
    """What questions/chart.html needs."""
    return {
        "tallies": [] if run.parent_id else answer_counts.tallies(_run_ids(run, all_days)),
        "answers_address": address(run, "answers", all=int(all_days)),
    }


def direct_chart(campaign: Campaign) -> dict[str, object]:
    latest = campaign.runs.rolling().order_by("pk").last()
    return chart(latest, all_days=True) if latest else {}


def run_tools(run: Run) -> Iterator[Tool]:
    if run.answers.exists():
        yield Tool(_("Export the answers"), address(run, "export_answers"), _EXPORT)


@page("broadcasts.view_run")
def answers(request: HttpRequest, run: Run) -> Response:
    all_days, key = _asked(request)
    if request.headers.get("HX-Request"):
        return render(request, "telecast/questions/chart.html", chart(run, all_days))
    run_ids, link = _run_ids(run, all_days), partial(address, run, all=int(all_days), choice=key)
    rows = []
    if request.user.has_perm("broadcasts.view_delivery"):
        rest = answer_counts.given(run_ids, key).filter(
            pk__gt=max([0, *ids_in_query(request, "after")])
        )
        rows = list(rest.order_by("pk")[: _PER_PAGE + 1])
    report = address(run.campaign, "direct") if all_days else address(run)
    tools = [
        Tool(_("Back to the report"), report, "broadcasts.view_run"),
        Tool(_("Export these"), link("export_answers"), _EXPORT),
    ]
    bars = (bar for tally in answer_counts.tallies(run_ids) for bar in tally.bars)
    return show(
        request,
        "questions/answers",
        run,
        title=_("Answers"),
        tools=allowed(request, tools),
        chosen=next((bar.choice for bar in bars if bar.choice.key == key), None),
        people=answer_counts.with_people(run.bot_id, rows[:_PER_PAGE]),
        more=rows[_PER_PAGE:] and link("answers", after=rows[_PER_PAGE - 1].pk),
        **chart(run, all_days),
    )


@page(_EXPORT)
def export_answers(request: HttpRequest, run: Run) -> Response:
    form, (all_days, key) = ExportForm(**posted(request)), _asked(request)

    def perform() -> Response:
        actor_of(request).audit(AuditEntry.Action.EXPORT, run.bot, run, _("Answers"))
        chosen = answer_counts.given(_run_ids(run, all_days), key)
        rows = answer_counts.exported(run.bot_id, chosen, timezone.get_current_timezone())
        return download(rows, f"answers-{run.pk}", form.cleaned_data["file_format"])

    return confirm(request, run, perform, form, title=_("Export"), button=_("Download"))


def _asked(request: HttpRequest) -> tuple[bool, str]:
    key = request.GET.get("choice", "")
    return request.GET.get("all") == "1", key if re.fullmatch("[0-9a-f]{12}", key) else ""


def _run_ids(run: Run, all_days: bool) -> list[int]:
    return list(run.campaign.runs.rolling().values_list("pk", flat=True)) if all_days else [run.pk]
