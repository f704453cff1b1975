"""The list of campaigns: its columns, filter and actions."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import campaign_states
from broadcasts.admin.campaign_states import Stage
from broadcasts.admin.frame import columns
from broadcasts.admin.frame.base import EditableAdmin, list_action
from broadcasts.admin.frame.forms import ANY, NameFilter
from broadcasts.admin.frame.pages import Response, actor_of
from broadcasts.campaigns import campaigns
from broadcasts.models import Campaign, Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import issues
from subscribers import clock
from subscribers.errors import Refusal


class CampaignFilter(NameFilter):
    state = forms.ChoiceField(label=_("State"), required=False, choices=[*ANY, *Stage.choices])
    archived = forms.BooleanField(label=_("Archived"), required=False)

    @property
    def chosen(self) -> dict[str, object]:
        return {name: value for name, value in super().chosen.items() if name != "state"}

    def narrow(self, rows: QuerySet[Campaign]) -> QuerySet[Campaign]:
        rows = super().narrow(rows).filter(archived=self.cleaned_data["archived"], automation=None)
        stage = self.cleaned_data["state"]
        return campaign_states.in_stage(rows, Stage(stage)) if stage else rows


class CampaignList(EditableAdmin):
    filter_form = CampaignFilter
    list_display = ["name", "state", "date", "last_result", "author", "bot"]
    list_select_related = ["bot", "created_by"]
    ordering = ["-updated_at"]
    actions = ["send_selected", "archive_selected"]
    add_label = _("Write a campaign")
    when_empty = _("A campaign is a message and whom it is for. Write your first one.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Campaign]:
        return with_dates(super().get_queryset(request))

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listed = super().get_changelist_instance(request)
        states = campaign_states.of(list(listed.result_list))
        changed = campaign_states.with_unused_changes(states)
        for campaign in listed.result_list:
            campaign.has_unused_changes = campaign.pk in changed
            campaign.standing = states[campaign.pk]
        return listed

    def get_list_display(self, request: HttpRequest) -> list[str]:
        hidden = [] if request.user.has_perm("broadcasts.view_run") else ["last_result"]
        hidden += [] if actor_of(request).bots().count() > 1 else ["bot"]
        return [column for column in self.list_display if column not in hidden]

    @admin.display(description=_("State"))
    def state(self, campaign: Any) -> str:
        badge = columns.badge(*campaign.standing.badge)
        if campaign.has_unused_changes:
            return format_html("{} {}", badge, columns.badge("warning", _("Unused changes")))
        return badge

    @admin.display(description=_("Result"))
    def last_result(self, campaign: Any) -> str | None:
        if counts := campaign.standing.direct:
            return columns.link(address(campaign, "direct"), campaign_states.sent_of(*counts))
        run = campaign.standing.last_run
        return columns.link(address(run), campaign_states.result(run)) if run else None

    @admin.display(description=_("Date"), ordering="date")
    def date(self, campaign: Any) -> Any:
        return campaign.date

    @admin.display(description=_("Author"))
    def author(self, campaign: Campaign) -> str | None:
        return campaign_states.author(campaign) or None

    @list_action(_("Send selected campaigns"), "broadcasts.send_campaign")
    def send_selected(self, request: HttpRequest, rows: QuerySet[Campaign]) -> Response:
        return redirect(address(Campaign, "send", ids=",".join(str(row.pk) for row in rows)))

    @list_action(_("Archive selected campaigns"), "broadcasts.change_campaign")
    def archive_selected(self, request: HttpRequest, rows: QuerySet[Campaign]) -> None:
        for campaign in rows:
            try:
                campaigns.set_archived(campaign, True, actor_of(request))
            except Refusal as problem:
                messages.error(request, str(problem))


def with_dates(rows: QuerySet[Campaign]) -> QuerySet[Campaign]:
    """`date` is when each will go next, or is planned to, or else when it last went."""
    coming = Schedule.objects.filter(campaign=OuterRef("pk"), next_start_at__isnull=False)
    coming = coming.exclude(needs_new_text=True)  # whose times are those of its issues
    gone = Run.objects.filter(campaign=OuterRef("pk"), parent=None)
    slot = issues.waiting(clock.now()).filter(campaign=OuterRef("pk"))
    return rows.annotate(
        date=Coalesce(
            Subquery(coming.order_by("next_start_at").values("next_start_at")[:1]),
            "planned_at",
            Subquery(slot.values("due_at")),
            Subquery(gone.order_by("-started_at").values("started_at")[:1]),
            "lost_run_at",
        )
    )
