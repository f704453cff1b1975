from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.files.storage import default_storage
from django.db.models import Max, Q, QuerySet
from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import get_list_or_404, get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import campaign_states, composer, post_tabs, previews, start_pages
from broadcasts.admin import direct as direct_pages
from broadcasts.admin.forms.campaigns import CampaignFilter, CampaignForm, DuplicateForm
from broadcasts.admin.frame import additions, columns
from broadcasts.admin.frame.base import EditableAdmin, list_action
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    bot_in_query,
    confirm,
    ids_in_query,
    page,
    posted,
)
from broadcasts.admin.next_steps import NextSteps, why_not_by
from broadcasts.campaigns import campaigns, direct, references
from broadcasts.composing import versions
from broadcasts.models import Automation, Campaign, Schedule
from broadcasts.reporting import trend
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals, audience_wording
from subscribers.errors import Refusal

_VIEW, _ADD = "broadcasts.view_campaign", "broadcasts.add_campaign"
_REPORTS = "broadcasts.view_run"
_CHANGE, _SEND = "broadcasts.change_campaign", "broadcasts.send_campaign"


@admin.register(Campaign)
class CampaignAdmin(EditableAdmin):
    form = CampaignForm
    filter_form = CampaignFilter
    edit_template = "campaign"
    list_display = ["name", "state", "last_result", "last_sent", "bot", "updated_at"]
    list_select_related = ["bot"]
    ordering = ["-updated_at"]
    actions = ["send_selected", "archive_selected"]
    add_label = _("Write a campaign")
    when_empty = _("A campaign is a message and whom it is for. Write your first one.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Campaign]:
        last_sent = Max("runs__started_at", filter=Q(runs__parent=None))
        return super().get_queryset(request).annotate(last_sent=last_sent)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listed = super().get_changelist_instance(request)
        states = campaign_states.of(list(listed.result_list))
        for campaign in listed.result_list:
            campaign.standing = states[campaign.pk]
        return listed

    def get_list_display(self, request: HttpRequest) -> list[str]:
        hidden = [] if request.user.has_perm("broadcasts.view_run") else ["last_result"]
        return [column for column in self.list_display if column not in hidden]

    @admin.display(description=_("State"))
    def state(self, campaign: Any) -> str:
        return columns.badge(*campaign.standing.badge)

    @admin.display(description=_("Last result"))
    def last_result(self, campaign: Any) -> str | None:
        if counts := campaign.standing.direct:
            return columns.link(address(campaign, "direct"), campaign_states.sent_of(*counts))
        run = campaign.standing.last_run
        return columns.link(address(run), campaign_states.result(run)) if run else None

    @admin.display(description=_("Last sent"), ordering="last_sent")
    def last_sent(self, campaign: Any) -> Any:
        return campaign.last_sent

    @list_action(_("Send selected campaigns"), _SEND)
    def send_selected(self, request: HttpRequest, rows: QuerySet[Campaign]) -> Response:
        return redirect(address(Campaign, "send", ids=",".join(str(row.pk) for row in rows)))

    @list_action(_("Archive selected campaigns"), _CHANGE)
    def archive_selected(self, request: HttpRequest, rows: QuerySet[Campaign]) -> None:
        for campaign in rows:
            try:
                campaigns.set_archived(campaign, True, actor_of(request))
            except Refusal as problem:
                messages.error(request, str(problem))

    def tools(self, request: HttpRequest, campaign: Campaign) -> Iterator[Tool]:
        if automation := _automation_of(campaign):
            yield Tool(
                _("Back to the automation"),
                address(automation),
                "broadcasts.view_automation",
                then="back",
            )
            return
        steps = NextSteps(campaign, actor_of(request))
        if steps.can_send:
            yield Tool(_("Send…"), _page_of("send", campaign), _SEND, primary=True, then="send")
        if steps.can_schedule:
            plan = _page_of("schedule", campaign)
            yield Tool(_("Schedule…"), plan, "broadcasts.add_schedule", then="schedule")
        if direct_pages.concerns(campaign):
            to_one = _page_of("direct", campaign)
            yield Tool(_("Direct messages"), to_one, _REPORTS, campaign.service, then="direct")
        yield from additions.tools(campaign)
        yield Tool(_("Duplicate"), _page_of("duplicate", campaign), _ADD, then="duplicate")
        archive = address(campaign, "archive", archived=int(not campaign.archived))
        if campaign.archived:
            yield Tool(_("Take out of the archive"), archive, _CHANGE, posts=True, then="unarchive")
        elif not campaign.schedules.exclude(next_due_at=None).exists():
            yield Tool(_("Archive"), archive, _CHANGE, posts=True, then="archive")

    def context(self, request: HttpRequest, campaign: Campaign) -> dict[str, object]:
        return {
            "bot": campaign.bot,
            "automation": _automation_of(campaign),
            "steps": NextSteps(campaign, actor_of(request)),
            "trend": trend.of(campaign) if campaign.pk else [],
            **post_tabs.context(request, campaign),
        }

    def form_for(self, request: HttpRequest, obj: Any, **arguments: object) -> forms.BaseForm:
        part = post_tabs.shown_part(request, obj)
        return super().form_for(request, obj, part=part, **arguments)

    def store(self, request: HttpRequest, form: CampaignForm) -> None:
        campaign, then = form.instance, request.POST.get("_then")
        if not (then and campaign.pk) or form.has_changed():
            super().store(request, form)
        try:
            if "_test" in request.POST:
                composer.send_test(request, campaign)
            elif then == "request_approval":
                approvals.request(campaign, actor_of(request))
            elif then == "use":
                campaigns.publish(versions.draft(campaign), actor_of(request))
            elif then in ("archive", "unarchive"):
                campaigns.set_archived(campaign, then == "archive", actor_of(request))
        except Refusal as problem:
            messages.error(request, str(problem))

    def after_saving(self, request: HttpRequest, campaign: Campaign) -> str:
        if "_test" in request.POST and not composer.own_chat(request, campaign):
            return address(campaign.bot, "link_chat", campaign=campaign.pk)
        then = "send" if "_send" in request.POST else request.POST.get("_then", "")
        if then in ("use", "back") and (step := campaign.steps.filter(removed=False).first()):
            return f"{address(step.automation)}#step-{step.pk}"
        if then == "back" and (automation := _automation_of(campaign)):
            return address(automation)
        if then in ("duplicate", "direct", "hook"):
            return _page_of(then, campaign)
        if then in ("send", "schedule", "publish"):
            # What was just saved may rule it out, and the campaign's page then says why.
            steps = NextSteps(campaign, actor_of(request))
            can = {
                "send": steps.can_send,
                "schedule": steps.can_schedule,
                "publish": steps.can_publish,
            }
            if can[then] and not steps.problem:
                return _page_of(then, campaign)
        return post_tabs.follow(request, campaign, then)

    def check_deletable(self, campaign: Campaign) -> None:
        references.require_unused_campaign(campaign)

    @page(_SEND, of_object=False)
    def send(self, request: HttpRequest) -> Response:
        rows = self.get_queryset(request).order_by("pk")
        return start_pages.send(request, get_list_or_404(rows, pk__in=ids_in_query(request, "ids")))

    @page(_VIEW, of_object=False, post_only=True, only_reads=True)
    def preview(self, request: HttpRequest) -> Response:
        if ids := ids_in_query(request, "campaign"):
            campaign = get_object_or_404(self.get_queryset(request), pk=ids[0])
            return composer.preview(request, campaign)
        return composer.preview(request, Campaign(bot=bot_in_query(request)))

    @page(_VIEW, of_object=False, post_only=True, only_reads=True)
    def tidy(self, request: HttpRequest) -> Response:
        return composer.tidy(request)

    @page(_VIEW)
    def photo(self, request: HttpRequest, campaign: Campaign) -> Response:
        if not (path := campaigns.photo_path(campaign, request.GET.get("key", ""))):
            raise Http404
        # Browsers recognise the real format, and never run anything under this type.
        return FileResponse(default_storage.open(path), content_type="image/jpeg")

    @page(_CHANGE)
    def remove_part(self, request: HttpRequest, campaign: Campaign) -> Response:
        return post_tabs.remove(request, campaign, whole_arm=False)

    @page(_CHANGE)
    def remove_arm(self, request: HttpRequest, campaign: Campaign) -> Response:
        return post_tabs.remove(request, campaign, whole_arm=True)

    @page(_ADD)
    def duplicate(self, request: HttpRequest, campaign: Campaign) -> Response:
        actor = actor_of(request)
        form = DuplicateForm(bots=actor.bots(), initial={"bot": campaign.bot}, **posted(request))

        def perform() -> Response:
            copy, missing = campaigns.duplicate(campaign, form.cleaned_data["bot"], actor)
            if missing:
                warning = _("Check the copy's audience: its bot does not have %s.")
                messages.warning(request, warning % ", ".join(missing))
            return redirect(address(copy))

        words = {"title": _("Duplicate"), "button": _("Duplicate")}
        return confirm(request, campaign, perform, form, **words)

    @page(_CHANGE, post_only=True)
    def archive(self, request: HttpRequest, campaign: Campaign) -> Response:
        # The button names the state that it wants, or a double click would undo itself.
        wanted = ids_in_query(request, "archived") or [not campaign.archived]
        campaigns.set_archived(campaign, bool(wanted[0]), actor_of(request))
        return redirect(address(campaign))

    @page(_CHANGE, post_only=True)
    def request_approval(self, request: HttpRequest, campaign: Campaign) -> Response:
        approvals.request(campaign, actor_of(request))
        return redirect(address(campaign))

    @page(_REPORTS)
    def direct(self, request: HttpRequest, campaign: Campaign) -> Response:
        return direct_pages.report(request, campaign)

    @page("broadcasts.control_run", post_only=True)
    def pause_direct(self, request: HttpRequest, campaign: Campaign) -> Response:
        direct.set_paused(campaign, ids_in_query(request, "paused") != [0], actor_of(request))
        return redirect(address(campaign, "direct"))

    @page(_SEND)
    def publish(self, request: HttpRequest, campaign: Campaign) -> Response:
        version = versions.draft(campaign)
        if missing_right := why_not_by(version, actor_of(request)):
            raise Refusal(missing_right)

        def perform() -> Response:
            if request.POST.get("digest") != version.digest:
                raise Refusal(
                    _("The campaign was edited meanwhile. Read it again before you send it.")
                )
            campaigns.publish(version, actor_of(request))
            messages.success(request, _("Published."))
            if (purpose := request.GET.get("for")) in ("direct", "hook"):
                return redirect(address(campaign, purpose))
            return redirect(address(_automation_of(campaign) or campaign))

        context = {
            "version": version,
            "previews": previews.of_version(version),
            "audience": audience_wording.brief_of(version),
            "sends_directly": direct_pages.concerns(campaign),
            "is_step": campaign.steps.filter(removed=False).exists(),
        }
        return confirm(request, campaign, perform, None, "publish", title=_("Publish"), **context)


def _page_of(step: str, campaign: Campaign) -> str:
    if step == "send":
        return address(Campaign, "send", ids=campaign.pk)
    if step == "schedule":
        return address(Schedule, "add", campaign=campaign.pk)
    return address(campaign, step)


def _automation_of(campaign: Campaign) -> Automation | None:
    """The one for which it was written, unless that has been deleted."""
    automation = campaign.automation
    return automation if automation and not automation.deleted else None
