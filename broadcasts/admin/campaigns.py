"""The routes under a campaign. Its list and its own page each have a module."""

from django.contrib import admin, messages
from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import get_list_or_404, get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import (
    changes_confirmation,
    composer,
    pickers,
    post_tabs,
    schedule_confirmation,
    start_pages,
    starting_points,
)
from broadcasts.admin import direct as direct_pages
from broadcasts.admin.campaign_list import CampaignList
from broadcasts.admin.campaign_page import CampaignPage
from broadcasts.admin.forms.campaigns import DuplicateForm
from broadcasts.admin.frame.pages import (
    Response,
    actor_of,
    bot_in_query,
    confirm,
    ids_in_query,
    page,
    posted,
)
from broadcasts.campaigns import campaigns, direct_runs
from broadcasts.models import Campaign
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals

_VIEW, _ADD = "broadcasts.view_campaign", "broadcasts.add_campaign"
_REPORTS = "broadcasts.view_run"
_PLAN = "broadcasts.add_schedule"
_CHANGE, _SEND = "broadcasts.change_campaign", "broadcasts.send_campaign"


@admin.register(Campaign)
class CampaignAdmin(CampaignList, CampaignPage):
    @page(_SEND, of_object=False)
    def send(self, request: HttpRequest) -> Response:
        rows = self.get_queryset(request).order_by("pk")
        return start_pages.send(request, get_list_or_404(rows, pk__in=ids_in_query(request, "ids")))

    @page(_VIEW, of_object=False, post_only=True, only_reads=True)
    def preview(self, request: HttpRequest) -> Response:
        if ids := ids_in_query(request, "campaign"):
            campaign = get_object_or_404(self.get_queryset(request), pk=ids[0])
            return composer.preview(request, campaign)
        return composer.preview(
            request, Campaign(bot=bot_in_query(request), matching_channels=False)
        )

    @page(_VIEW, of_object=False, post_only=True, only_reads=True)
    def tidy(self, request: HttpRequest) -> Response:
        return composer.tidy(request)

    @page((_PLAN, "broadcasts.change_schedule"))
    def schedule(self, request: HttpRequest, campaign: Campaign) -> Response:
        return schedule_confirmation.page(request, campaign)

    @page(_VIEW, of_object=False, only_reads=True)
    def emoji(self, request: HttpRequest) -> Response:
        return pickers.emoji_list()

    @page(_VIEW, of_object=False, only_reads=True)
    def uploads(self, request: HttpRequest) -> Response:
        return pickers.uploads(request)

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

    @page(_ADD)
    def keep_template(self, request: HttpRequest, campaign: Campaign) -> Response:
        return starting_points.keep_template(request, campaign)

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
        direct_runs.set_paused(campaign, ids_in_query(request, "paused") != [0], actor_of(request))
        return redirect(address(campaign, "direct"))

    @page(_SEND)
    def publish(self, request: HttpRequest, campaign: Campaign) -> Response:
        return changes_confirmation.page(request, campaign)
