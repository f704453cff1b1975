"""The page of a campaign's hook: its address, its last body and its runs."""

import json
from collections.abc import Collection, Iterator
from datetime import datetime

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from broadcasts.admin import previews, stopped_programs
from broadcasts.admin.frame import stale
from broadcasts.admin.frame.forms import EditForm
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    allowed,
    confirm,
    page,
    posted,
    show,
)
from broadcasts.admin.home import MISSES_SHOWN_FOR
from broadcasts.admin.next_steps import NextSteps
from broadcasts.composing import examples
from broadcasts.composing.message import Message
from broadcasts.features.hooks import approval, hooks
from broadcasts.models import Campaign, Hook
from broadcasts.runtime.admin_urls import address
from broadcasts.team import audience_wording
from subscribers import clock, phrases
from subscribers.errors import Refusal
from subscribers.models import Bot

_LATEST = 10


class HookForm(EditForm):
    class Meta:
        model = Hook
        fields = ["runs_per_day"]


def campaign_tools(campaign: Campaign) -> Iterator[Tool]:
    if _hook_of(campaign):
        yield Tool(_("Incoming webhook"), address(campaign, "hook"), hooks.VIEW, then="hook")
    elif not campaign.service and not campaign.archived:
        yield Tool(
            _("Add an incoming webhook…"), address(campaign, "hook"), hooks.CHANGE, then="hook"
        )


@page(hooks.VIEW)
def hook(request: HttpRequest, campaign: Campaign) -> Response:
    actor = actor_of(request)
    if not (hook := _hook_of(campaign)):
        voids = campaign.bot.requires_approval and approval.voided_by_hook(campaign)
        return show(
            request, "hooks/offer", campaign, title=_("Incoming webhook"), voids_approval=voids
        )
    may_edit = actor.may(hooks.CHANGE)
    if request.method == "POST" and not may_edit:
        raise PermissionDenied
    context = _describe(request, hook) | {"may_edit": may_edit, "title": _("Incoming webhook")}
    if may_edit:
        stale.compare(request, HookForm(instance=hook, actor=actor))
    form = HookForm(instance=hook, actor=actor, **posted(request))

    def perform() -> Response:
        hooks.set_limit(hook, form.cleaned_data["runs_per_day"], actor)
        messages.success(request, _("Saved."))
        return redirect(address(campaign, "hook"))

    return confirm(request, campaign, perform, form, "hooks/hook", **context)


@page(hooks.CHANGE, post_only=True)
def add_hook(request: HttpRequest, campaign: Campaign) -> Response:
    if _hook_of(campaign):  # from a second tab, which must not end the first one's address
        messages.info(request, _("The campaign has an incoming webhook already."))
        return redirect(address(campaign, "hook"))
    return _show_new_address(request, campaign)


@page(hooks.CHANGE)
def replace_hook(request: HttpRequest, campaign: Campaign) -> Response:
    _require_hook(campaign)
    return confirm(
        request,
        campaign,
        lambda: _show_new_address(request, campaign),
        title=_("Replace the incoming webhook's address"),
        warning=_("The old address stops working at once. The new one has your rights."),
        button=_("Replace"),
        back=address(campaign, "hook"),
    )


@page(hooks.CHANGE)
def delete_hook(request: HttpRequest, campaign: Campaign) -> Response:
    hook = _require_hook(campaign)

    def perform() -> Response:
        hooks.delete(hook, actor_of(request))
        messages.success(request, _("Deleted."))
        return redirect(address(campaign))

    return confirm(
        request,
        campaign,
        perform,
        title=_("Delete the incoming webhook?"),
        warning=_("Its address stops working at once. Its runs and their reports stay."),
        button=_("Delete"),
        back=address(campaign, "hook"),
    )


def stopped(bots: Collection[Bot]) -> Iterator[Tool]:
    hooked = Campaign.objects.filter(pk__in=Hook.objects.values("campaign"))
    for campaign, problem in stopped_programs.among(hooked, bots):
        names = {"name": campaign, "problem": problem}
        words = _("The incoming webhook of “%(name)s” refuses every call. %(problem)s") % names
        yield Tool(words, address(campaign, "hook"), hooks.VIEW)


def notices(bots: QuerySet[Bot], now: datetime) -> Iterator[Tool]:
    since = now - MISSES_SHOWN_FOR
    called = Hook.objects.filter(campaign__bot__in=bots, called_at__gt=since).defer("last_body")
    for hook in called.exclude(problem="").select_related("campaign"):
        names = {"name": hook, "problem": phrases.worded(hook.problem)}
        words = _("The incoming webhook of “%(name)s” refused its last call. %(problem)s") % names
        yield Tool(words, address(hook.campaign, "hook"), hooks.VIEW)


def _describe(request: HttpRequest, hook: Hook) -> dict[str, object]:
    campaign = hook.campaign
    steps = NextSteps(campaign, actor_of(request))
    tools = [
        Tool(_("Open the campaign"), address(campaign), "broadcasts.view_campaign"),
        Tool(_("Replace the address…"), address(campaign, "replace_hook"), hooks.CHANGE),
        Tool(_("Delete"), address(campaign, "delete_hook"), hooks.CHANGE),
    ]
    latest = hooks.runs_of(hook).prefetch_related("children").order_by("-pk")
    context = {
        "hook": hook,
        "steps": steps,
        "obstacle": hooks.obstacle(hook),
        "runs_today": hooks.runs_today(hook, clock.now()),
        "latest": latest.defer("data", "timeline")[:_LATEST],
        "tools": allowed(request, tools),
    }
    if hook.last_body is not None:
        context["body"] = json.dumps(hook.last_body, ensure_ascii=False, indent=2)
        context["fields"] = examples.as_fields(hook.last_body)
    if version := campaign.published or steps.draft:
        shown_with = examples.of(Message.of(version), campaign) if hook.last_body else None
        context["previews"] = previews.of_version(version, data=shown_with)
        context["audience"] = audience_wording.brief_of(version)
    return context


def _show_new_address(request: HttpRequest, campaign: Campaign) -> Response:
    secret = hooks.new_secret(campaign, actor_of(request))
    response = show(request, "hooks/address", campaign, url=hooks.address(secret, request))
    response["Content-Location"] = address(campaign, "hook")  # where a reload leads
    return response


def _hook_of(campaign: Campaign) -> Hook | None:
    return Hook.objects.filter(campaign=campaign).first()


def _require_hook(campaign: Campaign) -> Hook:
    if not (hook := _hook_of(campaign)):
        raise Refusal(_("It has been deleted."))
    return hook
