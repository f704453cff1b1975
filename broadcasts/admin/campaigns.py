from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import get_list_or_404, get_object_or_404, redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import (
    campaign_list,
    campaign_states,
    composer,
    issue_confirmation,
    pickers,
    post_tabs,
    previews,
    schedule_confirmation,
    start_pages,
    starting_points,
    when_section,
)
from broadcasts.admin import direct as direct_pages
from broadcasts.admin.forms.campaigns import CampaignForm, DuplicateForm
from broadcasts.admin.forms.part_rows import uploads_of
from broadcasts.admin.frame import additions, columns
from broadcasts.admin.frame.base import EditableAdmin, list_action
from broadcasts.admin.frame.pages import (
    Response,
    Tool,
    actor_of,
    allowed,
    bot_in_query,
    confirm,
    ids_in_query,
    page,
    posted,
)
from broadcasts.admin.next_steps import NextSteps, why_not_by
from broadcasts.admin.when_section import When
from broadcasts.campaigns import campaigns, defaults, direct, references, templates
from broadcasts.composing import versions
from broadcasts.models import Automation, Campaign, Run, Schedule
from broadcasts.reporting import trend
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import issues, outlook
from broadcasts.team import approvals, audience_wording
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot

_VIEW, _ADD = "broadcasts.view_campaign", "broadcasts.add_campaign"
_REPORTS = "broadcasts.view_run"
_PLAN = "broadcasts.add_schedule"
_CHANGE, _SEND = "broadcasts.change_campaign", "broadcasts.send_campaign"


@admin.register(Campaign)
class CampaignAdmin(EditableAdmin):
    form = CampaignForm
    filter_form = campaign_list.CampaignFilter
    edit_template = "campaign"
    list_display = ["name", "state", "date", "last_result", "author", "bot"]
    list_select_related = ["bot", "created_by"]
    ordering = ["-updated_at"]
    actions = ["send_selected", "archive_selected"]
    add_label = _("Write a campaign")
    when_empty = _("A campaign is a message and whom it is for. Write your first one.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Campaign]:
        return campaign_list.with_dates(super().get_queryset(request))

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
            yield Tool(_("Direct messages"), to_one, _REPORTS, campaign.service, then="direct")
        yield Tool(_("Duplicate"), address(campaign, "duplicate"), _ADD, then="duplicate")
        keep = address(campaign, "keep_template")
        yield Tool(_("Keep as a template"), keep, _ADD, then="keep_template")
        archive = address(campaign, "archive", archived=int(not campaign.archived))
        if campaign.archived:
            yield Tool(_("Take out of the archive"), archive, _CHANGE, posts=True, then="unarchive")
        elif not issue and not campaign.schedules.exclude(next_due_at=None).exists():
            yield Tool(_("Archive"), archive, _CHANGE, posts=True, then="archive")

    def context(self, request: HttpRequest, campaign: Campaign) -> dict[str, object]:
        is_own = campaign.pk and not _automation_of(campaign)
        return {
            "bot": campaign.bot,
            "offers_templates": not campaign.pk and templates.of(campaign.bot).exists(),
            "automation": _automation_of(campaign),
            "steps": NextSteps(campaign, actor_of(request)),
            "trend": trend.of(campaign) if campaign.pk else [],
            "can_add_arm": post_tabs.can_add_arm(campaign),
            "has_uploads": uploads_of(campaign.bot).exists(),
            "has_audience": not campaign.service or bool(versions.audience_of(campaign)),
            "when": When(request, campaign) if _has_time(campaign) else None,
            "rare_tools": allowed(request, additions.tools(campaign) if is_own else []),
            **additions.cards(Schedule(campaign=campaign), "schedule_fields"),
        }

    def add_for(self, request: HttpRequest, bot: Bot) -> Response:
        return self.detail(request, defaults.new_campaign(bot))

    def form_for(self, request: HttpRequest, obj: Any, **arguments: object) -> forms.BaseForm:
        part = post_tabs.shown_part(request, obj)
        form = self.form(instance=obj, actor=actor_of(request), part=part, **arguments)
        if not form.is_bound:
            starting_points.open_above_footer(form.part_forms[0]["text"], obj)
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

    def after_saving(self, request: HttpRequest, campaign: Campaign) -> str:
        if "_test" in request.POST and not composer.own_chat(request, campaign):
            return address(campaign.bot, "link_chat", campaign=campaign.pk)
        then = "send" if "_send" in request.POST else request.POST.get("_then", "")
        if then in ("use", "back") and (step := campaign.steps.filter(removed=False).first()):
            return f"{address(step.automation)}#step-{step.pk}"
        if then == "back" and (automation := _automation_of(campaign)):
            return address(automation)
        if then in ("duplicate", "keep_template", "direct", "hook"):
            return address(campaign, then)
        # What was just saved may rule a step out, and the campaign's page then says why.
        steps, when = NextSteps(campaign, actor_of(request)), When(request, campaign)
        only_saves = not then and "_test" not in request.POST
        if (then == "send" or only_saves) and (run := when.sent_meanwhile()):
            messages.warning(request, _already_sent(request, run))
            return post_tabs.follow(request, campaign, "")
        if then == "send" or (only_saves and when.schedule and when.is_changed):
            is_later = when.is_later and when.is_given
            can_schedule = when.may_schedule and bool(when.schedule or steps.can_schedule)
            if (can_schedule if is_later else steps.can_send) and not steps.problem:
                return when.confirmation()
        must_ask = only_saves and steps.is_unpublished and not _automation_of(campaign)
        if (then == "publish" or must_ask) and steps.can_publish and not steps.problem:
            return address(campaign, "publish")
        if unsaved := when.unsaved():
            messages.warning(request, _("The time that you chose is not confirmed yet."))
        return post_tabs.follow(request, campaign, then, **unsaved)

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
        direct.set_paused(campaign, ids_in_query(request, "paused") != [0], actor_of(request))
        return redirect(address(campaign, "direct"))

    @page(_SEND)
    def publish(self, request: HttpRequest, campaign: Campaign) -> Response:
        if issue := issues.waiting_as(campaign, clock.now()):
            return issue_confirmation.page(request, campaign, issue)
        version = versions.draft(campaign)
        if missing_right := why_not_by(version, actor_of(request)):
            raise Refusal(missing_right)

        def perform() -> Response:
            if request.POST.get("digest") != version.digest:
                raise Refusal(
                    _("The campaign was edited meanwhile. Read it again before you send it.")
                )
            campaigns.publish(version, actor_of(request))
            messages.success(request, _("This is what goes out from now on."))
            if (purpose := request.GET.get("for")) in ("direct", "hook"):
                return redirect(address(campaign, purpose))
            return redirect(address(_automation_of(campaign) or campaign))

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
    return not (campaign.service or campaign.archived or _automation_of(campaign))


def _automation_of(campaign: Campaign) -> Automation | None:
    """The one for which it was written, unless that has been deleted."""
    automation = campaign.automation
    return automation if automation and not automation.deleted else None
