from collections.abc import Iterator
from datetime import UTC, datetime

from django import forms
from django.contrib import admin, messages
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import starting
from broadcasts.admin.base import EditableAdmin
from broadcasts.admin.columns import badge
from broadcasts.admin.forms.base import FilterForm
from broadcasts.admin.forms.schedules import ScheduleForm
from broadcasts.admin.pages import Response, Tool, actor_of, ids_in_query, page, show
from broadcasts.composing import versions
from broadcasts.models import Campaign, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import agenda, beat_rows, schedules
from broadcasts.team import approvals
from subscribers import clock
from subscribers.errors import Refusal

_VIEW, _CHANGE = "broadcasts.view_schedule", "broadcasts.change_schedule"
_SEND = "broadcasts.send_campaign"


class ScheduleFilter(FilterForm):
    paused = forms.BooleanField(label=_("Paused"), required=False)
    searched = "campaign__name"


@admin.register(Schedule)
class ScheduleAdmin(EditableAdmin):
    bot_path = "campaign__bot"
    form = ScheduleForm
    filter_form = ScheduleFilter
    edit_template = "schedule"
    list_display = ["name", "rule", "state", "next_due_at", "bot"]
    ordering = [F("next_due_at").asc(nulls_last=True)]
    when_empty = _("A schedule sends a campaign later, once or again and again.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Schedule]:
        return beat_rows.with_rows(super().get_queryset(request))

    @admin.display(description=_("Campaign"))
    def name(self, schedule: Schedule) -> str:
        return str(schedule)

    @admin.display(description=_("Bot"))
    def bot(self, schedule: Schedule) -> str:
        return str(schedule.campaign.bot)

    @admin.display(description=_("When"))
    def rule(self, schedule: Schedule) -> str:
        try:
            return beat_rows.read(schedule).in_words()
        except Refusal as problem:
            return str(problem)

    @admin.display(description=_("State"))
    def state(self, schedule: Schedule) -> str:
        if schedule.problem:
            return badge("failed", _("Stopped"))
        if schedule.paused:
            return badge("paused", _("Paused"))
        return badge("active", _("Active")) if schedule.next_due_at else badge("over", _("Ended"))

    def add(self, request: HttpRequest) -> Response:
        theirs = Campaign.objects.filter(bot__in=actor_of(request).bots())
        campaign = theirs.filter(pk__in=ids_in_query(request, "campaign")).first()
        return self.detail(request, Schedule(campaign=campaign) if campaign else Schedule())

    def list_tools(self, request: HttpRequest) -> Iterator[Tool]:
        yield Tool(_("Agenda"), address(Schedule, "agenda"), _VIEW)

    def tools(self, request: HttpRequest, schedule: Schedule) -> Iterator[Tool]:
        if schedule.paused:
            yield Tool(_("Resume"), address(schedule, "resume"), _CHANGE, primary=True, posts=True)
        elif due := schedule.next_due_at:
            yield Tool(_("Pause"), address(schedule, "pause"), _CHANGE, posts=True)
            skip = address(schedule, "skip", due=due.astimezone(UTC).isoformat())
            yield Tool(_("Skip the next one"), skip, _CHANGE, posts=True)
        yield Tool(_("Send now…"), address(schedule, "send"), _SEND)
        yield Tool(_("Open the campaign"), address(schedule.campaign), "broadcasts.view_campaign")

    def context(self, request: HttpRequest, schedule: Schedule) -> dict[str, object]:
        if not schedule.pk:
            return {}
        guarded = Schedule.objects.filter(pk=schedule.pk, campaign__bot__requires_approval=True)
        return {
            "state": self.state(schedule),
            "occurrences": schedule.occurrences.order_by("-due_at")[:50],
            "lacks_approval": approvals.unapproved(guarded).exists(),
            "unpublished": _has_draft(schedule.campaign),
        }

    def store(self, request: HttpRequest, form: ScheduleForm) -> None:
        versions.prepare(form.instance.campaign)
        schedule, actor = form.instance, actor_of(request)
        if schedule.pk:
            schedules.save(schedule, form.rule, actor)
        elif (twin := schedules.add_unless_present(schedule, form.rule, actor)) is not schedule:
            words = _("The campaign already has this schedule for those times, so none was added.")
            messages.warning(request, words)
            schedule.pk = twin.pk  # so that the page that follows is that schedule's
            return
        messages.success(request, _("Saved."))

    def remove(self, request: HttpRequest, schedule: Schedule) -> None:
        schedules.delete(schedule, actor_of(request))

    @page(_VIEW, of_object=False, post_only=True, only_reads=True)
    def preview(self, request: HttpRequest) -> Response:
        ids = ids_in_query(request, "schedule")
        schedule = get_object_or_404(self.get_queryset(request), pk=ids[0]) if ids else Schedule()
        form = ScheduleForm(request.POST, instance=schedule, actor=actor_of(request))
        context: dict[str, object] = {"form": form}
        if form.is_valid():
            times = form.rule.next_times(clock.now(), min(5, schedule.most_runs or 5))
            context |= {"rule": form.rule, "times": times}
        return render(request, "telecast/parts/schedule_preview.html", context)

    @page(_VIEW, of_object=False)
    def agenda(self, request: HttpRequest) -> Response:
        entries = agenda.upcoming(self.get_queryset(request))
        return show(request, "agenda", Schedule, title=_("Agenda"), entries=entries)

    @page(_CHANGE, post_only=True)
    def pause(self, request: HttpRequest, schedule: Schedule) -> Response:
        schedules.set_paused(schedule, True, actor_of(request))
        return redirect(address(schedule))

    @page(_CHANGE, post_only=True)
    def resume(self, request: HttpRequest, schedule: Schedule) -> Response:
        schedules.set_paused(schedule, False, actor_of(request))
        return redirect(address(schedule))

    @page(_CHANGE, post_only=True)
    def skip(self, request: HttpRequest, schedule: Schedule) -> Response:
        try:
            due = datetime.fromisoformat(request.GET.get("due", ""))
        except ValueError:
            raise Refusal(_("That occurrence is no longer the next one.")) from None
        schedules.skip(schedule, due, actor_of(request))
        return redirect(address(schedule))

    @page(_SEND)
    def send(self, request: HttpRequest, schedule: Schedule) -> Response:
        return starting.send(request, [schedule.campaign], published=True)


def _has_draft(campaign: Campaign) -> bool:
    return not campaign.published or campaign.published.digest != versions.digest_of(campaign)
