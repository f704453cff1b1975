"""A campaign's own page: its buttons, what saving does, and where that leads."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import (
    composer,
    post_tabs,
    starting_points,
    when_section,
)
from broadcasts.admin import direct as direct_pages
from broadcasts.admin.forms.campaigns import CampaignForm
from broadcasts.admin.forms.part_rows import uploads_of
from broadcasts.admin.frame import additions
from broadcasts.admin.frame.base import EditableAdmin
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    allowed,
    ids_in_query,
    user_of,
)
from broadcasts.admin.next_steps import NextSteps
from broadcasts.admin.when_section import When
from broadcasts.campaigns import campaigns, defaults, references, templates
from broadcasts.composing import versions
from broadcasts.models import Automation, Campaign, Run, Schedule
from broadcasts.reporting import trend
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import issues
from broadcasts.team import approvals
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot

_ADD, _CHANGE = "broadcasts.add_campaign", "broadcasts.change_campaign"
_SEND, _PLAN = "broadcasts.send_campaign", "broadcasts.add_schedule"
_REPORTS = "broadcasts.view_run"
_OF_LISTS = ("upload_list", "list_rows", "remove_list")


class CampaignPage(EditableAdmin):
    form = CampaignForm
    edit_template = "campaign"

    def tools(self, request: HttpRequest, campaign: Campaign) -> Iterator[Tool]:
        if automation := automation_of(campaign):
            yield Tool(
                _("Back to the automation"),
                address(automation),
                "broadcasts.view_automation",
                then="back",
            )
            return
        if not request.user.has_perm(_CHANGE):  # an editor has these in the form
            steps = NextSteps(campaign, actor_of(request))
            if steps.can_send:
                yield Tool(_("Send…"), address(Campaign, "send", ids=campaign.pk), _SEND, True)
            if steps.can_schedule and not when_section.schedules_of(campaign):
                yield Tool(_("Schedule…"), address(Schedule, "add", campaign=campaign.pk), _PLAN)
        if issue := issues.waiting_as(campaign, clock.now()):
            right = "broadcasts.change_schedule" if issue.is_ready else _CHANGE
            yield Tool(_("Take out of its slot"), address(campaign, "take_out"), right, posts=True)
        if direct_pages.concerns(campaign):
            to_one = address(campaign, "direct")
            is_used = campaign.runs.rolling().exists()
            label = _("Sent by a program") if is_used else _("Let a program send it…")
            yield Tool(label, to_one, _REPORTS, campaign.service, then="direct")
        yield Tool(_("Duplicate"), address(campaign, "duplicate"), _ADD, then="duplicate")
        keep = address(campaign, "keep_template")
        yield Tool(_("Keep as a template"), keep, _ADD, then="keep_template")
        archive = address(campaign, "archive", archived=int(not campaign.archived))
        if campaign.archived:
            yield Tool(_("Take out of the archive"), archive, _CHANGE, posts=True, then="unarchive")
        elif not issue and not campaign.schedules.exclude(next_due_at=None).exists():
            yield Tool(_("Archive"), archive, _CHANGE, posts=True, then="archive")

    def context(self, request: HttpRequest, campaign: Campaign) -> dict[str, object]:
        is_own = campaign.pk and not automation_of(campaign)
        latest_runs = trend.of(campaign) if campaign.pk else []
        return {
            "bot": campaign.bot,
            "offers_bots": not campaign.pk and actor_of(request).bots().count() > 1,
            "offers_templates": not campaign.pk and templates.of(campaign.bot).exists(),
            "automation": automation_of(campaign),
            "steps": NextSteps(campaign, actor_of(request)),
            "trend": latest_runs,
            "trend_chart": trend.chart(latest_runs),
            "can_add_arm": post_tabs.can_add_arm(campaign),
            "has_uploads": uploads_of(campaign.bot).exists(),
            "has_audience": not campaign.service or bool(versions.audience_of(campaign)),
            "when": When(request, campaign) if _has_time(campaign) else None,
            "rare_tools": allowed(request, additions.tools(campaign) if is_own else []),
            **additions.cards(Schedule(campaign=campaign), "schedule_fields"),
        }

    def add(self, request: HttpRequest) -> Response:
        """Of several bots, the one that this person last wrote for is chosen at first."""
        bots = actor_of(request).bots()
        if request.method == "GET" and "bot" not in request.GET and bots.count() > 1:
            own = Campaign.objects.filter(bot__in=bots, created_by=user_of(request), built_in=False)
            if last := own.order_by("pk").last():
                return redirect(address(Campaign, "add", **request.GET.dict(), bot=last.bot_id))
        return super().add(request)

    def add_for(self, request: HttpRequest, bot: Bot) -> Response:
        return self.detail(request, defaults.new_campaign(bot))

    def form_for(self, request: HttpRequest, obj: Any, **arguments: object) -> forms.BaseForm:
        part = post_tabs.shown_part(request, obj)
        if not obj.pk and (chats := ids_in_query(request, "channel")):
            arguments["initial"] = {"channels": chats, "only_channels": True}
        form = self.form(instance=obj, actor=actor_of(request), part=part, **arguments)
        starting_points.offer_footer(form.part_forms[0]["text"], obj)
        return form

    def store(self, request: HttpRequest, form: CampaignForm) -> None:
        campaign, then = form.instance, request.POST.get("_then")
        if not campaign.pk:
            with transaction.atomic():
                super().store(request, form)
                defaults.credit_writers(campaign)
        elif not then or form.has_changed():
            super().store(request, form)
        try:
            When(request, campaign).store_plan()
        except Refusal as problem:
            if "_send" not in request.POST:  # whose confirmation says the same
                messages.error(request, str(problem))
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

    def report_saving(self, request: HttpRequest, campaign: Campaign) -> None:
        if not _sent_meanwhile(request, When(request, campaign)):  # which has its own words
            super().report_saving(request, campaign)

    def after_saving(self, request: HttpRequest, campaign: Campaign) -> str:
        if "_test" in request.POST and not composer.own_chat(request, campaign):
            return address(campaign.bot, "link_chat", campaign=campaign.pk)
        then = "send" if "_send" in request.POST else request.POST.get("_then", "")
        if then in ("use", "back") and (step := campaign.steps.filter(removed=False).first()):
            return f"{address(step.automation)}#step-{step.pk}"
        if then == "back" and (automation := automation_of(campaign)):
            return address(automation)
        if then in ("duplicate", "keep_template", "direct", "hook", *_OF_LISTS):
            return address(campaign, then)
        # What was just saved may rule a step out, and the campaign's page then says why.
        steps, when = NextSteps(campaign, actor_of(request)), When(request, campaign)
        only_saves = not then and "_test" not in request.POST
        if run := _sent_meanwhile(request, when):
            messages.warning(request, _already_sent(request, run))
            return post_tabs.follow(request, campaign, "")
        if then == "send" or (only_saves and when.schedule and when.is_changed):
            is_later = when.is_later and when.is_given
            can_schedule = when.may_schedule and bool(when.schedule or steps.can_schedule)
            if (can_schedule if is_later else steps.can_send) and not steps.problem:
                return when.confirmation()
        must_ask = only_saves and steps.is_unpublished and not automation_of(campaign)
        if (then == "publish" or must_ask) and steps.can_publish and not steps.problem:
            return address(campaign, "publish")
        if unsaved := when.unsaved():
            messages.warning(request, _("The time that you chose is not confirmed yet."))
        return post_tabs.follow(request, campaign, then, **unsaved)

    def check_deletable(self, campaign: Campaign) -> None:
        references.require_unused_campaign(campaign)


def _sent_meanwhile(request: HttpRequest, when: When) -> Run | None:
    has_other_aim = request.POST.get("_then") or "_test" in request.POST
    return None if has_other_aim else when.sent_meanwhile()


def _already_sent(request: HttpRequest, run: Run) -> str:
    words = _(
        "This post has already been sent, so your edits are only in the draft. "
        "To change what people got, press “Correct…” on its report."
    )
    if not request.user.has_perm(_REPORTS):
        return str(words)
    link = '{} <a class="tc-link" href="{}">{}</a>'
    return format_html(link, words, address(run), _("Open the report"))


def _has_time(campaign: Campaign) -> bool:
    return not (campaign.service or campaign.archived or automation_of(campaign))


def automation_of(campaign: Campaign) -> Automation | None:
    """The one for which it was written, unless that has been deleted."""
    automation = campaign.automation
    return automation if automation and not automation.deleted else None
