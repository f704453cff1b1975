"""The page on which a campaign's direct messages are published, watched and paused."""

import json
from collections.abc import Iterator

from django.conf import settings
from django.http import HttpRequest
from django.shortcuts import render
from django.utils.translation import gettext as _

from broadcasts.admin import previews
from broadcasts.admin.frame import additions
from broadcasts.admin.frame.pages import Response, Tool, actor_of, allowed, show
from broadcasts.admin.next_steps import NextSteps
from broadcasts.campaigns import direct_runs
from broadcasts.composing import data, examples
from broadcasts.composing.message import Message
from broadcasts.models import ApiKey, Campaign, Delivery
from broadcasts.monitoring import workers
from broadcasts.reporting import goals
from broadcasts.reporting.direct import Report
from broadcasts.runtime.admin_urls import address
from broadcasts.team import audience_wording
from subscribers import clock
from subscribers.errors import Refusal

_CONTROL = "broadcasts.control_run"


def concerns(campaign: Campaign) -> bool:
    """Staff of a bot that no program calls never meet direct messages."""
    if campaign.service or campaign.runs.rolling().exists():
        return True
    return ApiKey.objects.filter(bots=campaign.bot_id, revoked_at=None).exists()


def report(request: HttpRequest, campaign: Campaign) -> Response:
    found = Report(campaign)
    context = {
        "report": found,
        "campaign": campaign,
        "figures": _figures(found),
        **additions.cards(campaign, "direct_figures"),
        "goals": goals.tallies(campaign.runs.rolling(), campaign.goal_event),
        "tools": allowed(request, _tools(found)),
        "no_worker": found.open and workers.none_running(),
        "people": request.user.has_perm("broadcasts.view_delivery")
        and address(Delivery, direct=campaign.pk),
    }
    if request.headers.get("HX-Request"):
        return render(request, "telecast/parts/direct_report.html", context)
    steps = NextSteps(campaign, actor_of(request))
    if published := campaign.published:
        context |= {
            "previews": previews.of_version(published, personalised=False),
            "audience": audience_wording.brief_of(published),
            "obstacle": _obstacle(campaign),
        }
    context |= additions.cards(campaign, "direct_cards")
    version = published or steps.draft
    names = data.names(Message.of(version)) if version else []
    body = {"chat_id": 5012345671, "data": examples.filled_with("…", examples.shape_of(names))}
    context["body"] = json.dumps(
        body if names else {"chat_id": body["chat_id"]}, ensure_ascii=False
    )
    site = settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
    title = _("Sent by a program")
    return show(request, "direct", campaign, title=title, steps=steps, site=site, **context)


def _obstacle(campaign: Campaign) -> str:
    try:
        direct_runs.check(campaign, campaign.published, clock.now())
    except Refusal as problem:
        return str(problem)
    return ""


def _figures(found: Report) -> list[tuple[str, str, int]]:
    closed = [state for state in Delivery.State if state not in Delivery.OPEN]
    figures = [(state.value, str(state.label), found.counts[state]) for state in closed]
    return [*figures, ("open", _("Waiting"), found.open)]


def _tools(found: Report) -> Iterator[Tool]:
    campaign = found.campaign
    if campaign.direct_paused or found.stopped:
        resume = address(campaign, "pause_direct", paused=0)
        yield Tool(_("Resume"), resume, _CONTROL, primary=True, posts=True)
    elif campaign.published:
        yield Tool(_("Pause"), address(campaign, "pause_direct", paused=1), _CONTROL, posts=True)
