from typing import Any

from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from broadcasts.admin.frame import columns
from broadcasts.admin.frame.base import EditableAdmin
from broadcasts.admin.frame.forms import NameFilter
from broadcasts.admin.frame.pages import Response, actor_of, confirm, page, show, user_of
from broadcasts.bot import staff_chats
from broadcasts.features.automations import (
    actions,
    enrolment_store,
    starters,
    step_pages,
    summaries,
    timeline_page,
    trials,
)
from broadcasts.features.automations.actions import CHANGE
from broadcasts.features.automations.forms import AutomationForm, SegmentChoice
from broadcasts.models import Automation, Enrolment
from broadcasts.runtime.admin_urls import address
from subscribers import name_limits
from subscribers.errors import Refusal
from subscribers.models import Bot


@admin.register(Automation)
class AutomationAdmin(EditableAdmin):
    form = AutomationForm
    filter_form = NameFilter
    edit_template = "automations/settings"
    list_display = ["name", "state", "trigger", "inside", "bot"]
    list_select_related = ["bot", "tag", "link"]
    ordering = ["-active", "name"]
    add_label = _("New automation")
    when_empty = _(
        "An automation writes to each person at their own moment: a welcome series, "
        "an answer to a keyword, a birthday greeting."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Automation]:
        return super().get_queryset(request).filter(deleted=False)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listed = super().get_changelist_instance(request)
        counts = enrolment_store.people_inside(list(listed.result_list))
        for automation in listed.result_list:
            automation.inside = counts[automation.pk]
        return listed

    @admin.display(description=_("State"))
    def state(self, automation: Automation) -> str:
        return columns.badge(*timeline_page.badge(automation))

    @admin.display(description=_("Starts when"))
    def trigger(self, automation: Automation) -> str:
        return summaries.trigger(automation)

    @admin.display(description=_("In it now"))
    def inside(self, automation: Any) -> str:
        people = address(Enrolment, automation=automation.pk, state="inside")
        return columns.link(people, intcomma(automation.inside))

    def add_for(self, request: HttpRequest, bot: Bot) -> Response:
        automation = Automation(bot=bot)
        if starter := starters.ALL.get(request.GET.get("start", "")):
            automation = Automation(bot=bot, name=str(starter.name), **starter.settings)
        return super().detail(request, automation)

    def detail(self, request: HttpRequest, automation: Automation) -> Response:
        return timeline_page.page(request, automation)

    @page(CHANGE)
    def settings(self, request: HttpRequest, automation: Automation) -> Response:
        return super().detail(request, automation)

    def context(self, request: HttpRequest, automation: Automation) -> dict[str, object]:
        return {"bot": automation.bot, "starters": starters.ALL, "start": request.GET.get("start")}

    @transaction.atomic
    def store(self, request: HttpRequest, form: AutomationForm) -> None:
        automation, actor, is_new = form.instance, actor_of(request), not form.instance.pk
        name_limits.lock(automation.bot)
        self.require_unchanged(request, automation)
        actions.save(automation, actor)
        if is_new and (starter := starters.ALL.get(request.GET.get("start", ""))):
            starters.add_steps(automation, starter, actor)
        messages.success(request, _("Saved."))

    def effect_of_deleting(self, automation: Model) -> str:
        assert isinstance(automation, Automation)
        inside = enrolment_store.people_inside([automation])[automation.pk]
        return _("People who are in it, and will get no further step: %s.") % intcomma(inside)

    def remove(self, request: HttpRequest, automation: Automation) -> None:
        actions.delete(automation, actor_of(request))

    @page(CHANGE)
    def switch_on(self, request: HttpRequest, automation: Automation) -> Response:
        return timeline_page.switch_on(request, automation)

    @page(CHANGE, post_only=True)
    def switch_off(self, request: HttpRequest, automation: Automation) -> Response:
        actions.switch_off(automation, actor_of(request))
        return redirect(address(automation))

    @page(CHANGE, post_only=True)
    def write_step(self, request: HttpRequest, automation: Automation) -> Response:
        return step_pages.write(request, automation)

    @page(CHANGE)
    def add_step(self, request: HttpRequest, automation: Automation) -> Response:
        return step_pages.add(request, automation)

    @page(CHANGE)
    def change_wait(self, request: HttpRequest, automation: Automation) -> Response:
        return step_pages.change(request, automation)

    @page(CHANGE, post_only=True)
    def move_step(self, request: HttpRequest, automation: Automation) -> Response:
        return step_pages.move(request, automation)

    @page(CHANGE)
    def remove_step(self, request: HttpRequest, automation: Automation) -> Response:
        return step_pages.remove(request, automation)

    @page("broadcasts.change_campaign", post_only=True)
    def try_it(self, request: HttpRequest, automation: Automation) -> Response:
        if not (chat_id := staff_chats.chat_of(user_of(request), automation.bot)):
            messages.info(request, _("A test goes to your own chat with the bot: link it first."))
            return redirect(address(automation.bot, "link_chat", automation=automation.pk))
        for line in trials.run(automation, chat_id):
            messages.success(request, line)
        return redirect(address(automation))

    @page(CHANGE)
    def enrol(self, request: HttpRequest, automation: Automation) -> Response:
        if problem := actions.why_not_enrol(automation):
            raise Refusal(problem)
        choice = SegmentChoice(
            request.GET if "segment" in request.GET else None, bot=automation.bot
        )
        title = _("Enrol a segment")
        if not choice.is_valid():
            return show(request, "automations/choose_segment", automation, title=title, form=choice)
        segment = choice.cleaned_data["segment"]

        def perform() -> Response:
            actions.enrol_segment(automation, segment, actor_of(request))
            messages.success(request, _("Started. It goes on in the background."))
            return redirect(address(automation))

        def counted() -> dict[str, object]:
            count = intcomma(actions.would_enter(automation, segment).count())
            words = _("People of “%(segment)s” who will start at its first step now: %(count)s.")
            return {"text": words % {"segment": segment, "count": count}}

        warning = _("Those who are in it already, or may not go through it again, are left out.")
        words = {"title": title, "warning": warning, "button": _("Enrol them")}
        return confirm(request, automation, perform, None, "confirm", counted, **words)
