import re

from django import forms
from django.contrib import admin
from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import campaign_states, corrections, previews
from broadcasts.admin.frame.base import ScopedAdmin
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.forms import ANY, FilterForm, Form
from broadcasts.admin.frame.pages import Response, actor_of, confirm, page, posted
from broadcasts.composing import data_truncation
from broadcasts.composing.message import Message
from broadcasts.models import Approval
from broadcasts.reporting import forecast, held_runs
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals, descriptions, review
from subscribers import clock

_CONDITION = re.compile(r"(\{%[^{}]*%\})")


class ApprovalFilter(FilterForm):
    state = forms.ChoiceField(
        label=_("State"), required=False, choices=ANY + Approval.State.choices
    )


class DecisionForm(Form):
    comment = forms.CharField(
        label=_("Comment"), required=False, max_length=2000, widget=forms.Textarea({"rows": 3})
    )


@admin.register(Approval)
class ApprovalAdmin(ScopedAdmin):
    bot_path = "version__campaign__bot"
    filter_form = ApprovalFilter
    list_display = ["name", "badge", "requested_by_name", "requested_at", "decided_by_name"]
    list_select_related = ["version__campaign"]
    ordering = ["-pk"]
    when_empty = _("When a bot requires approval, editors' requests wait here.")

    @admin.display(description=_("Campaign"))
    def name(self, approval: Approval) -> str:
        return str(approval)

    @admin.display(description=_("State"))
    def badge(self, approval: Approval) -> str:
        return badge(approval.state, approval.get_state_display())

    def detail(self, request: HttpRequest, approval: Approval) -> Response:
        actor, version = actor_of(request), approval.version
        form = DecisionForm(**posted(request))

        def perform() -> Response:
            approve = "_approve" in request.POST
            approvals.decide(approval, actor, approve, form.cleaned_data["comment"])
            return redirect(address(approval))

        def context() -> dict[str, object]:
            is_waiting = approval.state == Approval.State.WAITING
            may_decide = is_waiting and actor.may("broadcasts.approve_campaign")
            obstacle = approvals.why_not_decide(approval, actor) if may_decide else ""
            found = review.of(approval)
            data = data_truncation.to_fit(
                Message.of(version), approval.run.data if approval.run else None
            )
            continued = held_runs.continued_by(approval)
            # Words that the draft does not have can only go on, and cannot be sent anew.
            can_start = not approval.run and (approval.follows_draft or not continued)
            planned = version.campaign.planned_at
            later = planned if planned and planned > clock.now() else None
            return {
                "continued": continued,
                "version": version,
                "previews": previews.of_version(version, data=data),
                "review": found,
                **_sections(found.parts),
                "files": Message.of(version).files,
                **(corrections.reach(approval.run) if approval.run else {}),
                "forecast": forecast.of(version, later) if can_start else None,
                "is_untimed": not later,
                "is_unsent": campaign_states.approved_in_vain(
                    Approval.objects.filter(pk=approval.pk)
                ),
                "obstacle": obstacle,
                "not_approvable": approvals.why_not_approvable(version),
                "may_decide": may_decide and not obstacle,
            }

        return confirm(request, approval, perform, form, "approval", context)

    @page("broadcasts.view_approval")
    def file(self, request: HttpRequest, approval: Approval) -> Response:
        """A preview shows only the names of videos and documents."""
        for item in Message.of(approval.version).files:
            if item["key"] == request.GET.get("key"):
                return FileResponse(
                    default_storage.open(item["path"]),
                    as_attachment=True,
                    filename=item["name"],
                    content_type="application/octet-stream",
                )
        raise Http404


def _sections(parts: descriptions.Parts) -> dict[str, object]:
    content, settings = [], []
    for name, text in parts.items():
        if not descriptions.is_content(name):
            settings.append((descriptions.label(name), text))
        elif not name.startswith("files"):
            # Every second piece is a condition, which the page marks.
            content.append((descriptions.label(name), _CONDITION.split(text)))
    return {"content": content, "settings": settings}
