from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import previews
from broadcasts.admin.base import ScopedAdmin
from broadcasts.admin.columns import badge
from broadcasts.admin.forms.base import ANY, FilterForm, Form
from broadcasts.admin.pages import Response, actor_of, confirm, posted
from broadcasts.composing import links
from broadcasts.composing.message import Message
from broadcasts.models import Approval
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals
from subscribers import selection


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
    list_display = ["name", "badge", "requested_by", "requested_at", "decided_by"]
    list_select_related = ["version__campaign", "requested_by", "decided_by"]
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

        is_own = approval.requested_by_id == actor.user_id
        is_open = approval.state == Approval.State.WAITING and not is_own
        context = {
            "version": version,
            "previews": previews.of_version(version),
            "audience": previews.audience_in_words(version.audience),
            "recipients": selection.recipients(version.campaign.bot_id, version.audience).count(),
            "addresses": links.trackable(Message.of(version)),
            "is_own": is_own,
            "may_decide": is_open and actor.may("broadcasts.approve_campaign"),
        }
        return confirm(request, approval, perform, form, "approval", **context)
