"""The confirmation that puts a draft's changes to use."""

from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from broadcasts.admin import direct as direct_pages
from broadcasts.admin import (
    issue_confirmation,
    previews,
)
from broadcasts.admin.campaign_page import automation_of
from broadcasts.admin.frame.pages import (
    Response,
    actor_of,
    confirm,
)
from broadcasts.admin.next_steps import why_not_by
from broadcasts.campaigns import campaigns
from broadcasts.composing import versions
from broadcasts.models import Campaign
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import issues, outlook
from broadcasts.team import audience_wording
from subscribers import clock
from subscribers.errors import Refusal


def page(request: HttpRequest, campaign: Campaign) -> Response:
    if issue := issues.waiting_as(campaign, clock.now()):
        return issue_confirmation.page(request, campaign, issue)
    version = versions.draft(campaign)
    if missing_right := why_not_by(version, actor_of(request)):
        raise Refusal(missing_right)

    def perform() -> Response:
        if request.POST.get("digest") != version.digest:
            raise Refusal(_("The campaign was edited meanwhile. Read it again before you send it."))
        campaigns.publish(version, actor_of(request))
        messages.success(request, _("This is what goes out from now on."))
        if (purpose := request.GET.get("for")) in ("direct", "hook"):
            return redirect(address(campaign, purpose))
        return redirect(address(automation_of(campaign) or campaign))

    context = {
        "version": version,
        "previews": previews.of_version(version),
        "audience": audience_wording.brief_of(version),
        "sends_directly": direct_pages.concerns(campaign),
        "next_sending": next(iter(outlook.next_sendings(campaign, clock.now())), None),
        "is_step": campaign.steps.filter(removed=False).exists(),
    }
    title = _("Use these changes?") if campaign.published else _("Use this message?")
    return confirm(request, campaign, perform, None, "publish", title=title, **context)
