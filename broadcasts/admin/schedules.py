from collections.abc import Iterable, Iterator
from datetime import UTC
from typing import Any, Protocol, cast

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.db.models import F, Model, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from broadcasts.admin import start_pages
from broadcasts.admin.calendar import entries, overview
from broadcasts.admin.calendar.periods import Period
from broadcasts.admin.forms.schedules import ScheduleForm
from broadcasts.admin.forms.timing import TimingForm, values_in
from broadcasts.admin.frame import additions
from broadcasts.admin.frame.base import EditableAdmin
from broadcasts.admin.frame.columns import badge
from broadcasts.admin.frame.forms import FilterForm
from broadcasts.admin.frame.pages import Response, Tool, actor_of, ids_in_query, page
from broadcasts.campaigns import send_checks
from broadcasts.composing import versions
from broadcasts.models import Campaign, Occurrence, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import beat_rows, issues, outlook, schedules, transactions
from broadcasts.scheduling.coming_times import Entry
from broadcasts.scheduling.outlook import Outlook
from broadcasts.team import approvals
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.selection import recipients

_VIEW, _CHANGE = "broadcasts.view_schedule", "broadcasts.change_schedule"
_SEND = "broadcasts.send_campaign"
_TIMES_SHOWN = 5


class ScheduleFilter(FilterForm):
    paused = forms.BooleanField(label=_("Paused"), required=False)
    searched = "campaign__name"


@admin.register(Schedule)
class ScheduleAdmin(EditableAdmin):
    bot_path = "campaign__bot"
    form = TimingForm
    filter_form = ScheduleFilter
    edit_template = "schedule"
    list_display = ["name", "rule", "state", "next_time", "bot"]
    ordering = [F("next_start_at").asc(nulls_last=True)]
    when_empty = _("A schedule sends a campaign later, once or again and again.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Schedule]:
        return beat_rows.with_rows(super().get_queryset(request))

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        rows = super().get_changelist_instance(request)
        _read_outlooks(rows.result_list)
        return rows

    @admin.display(description=_("Campaign"))
    def name(self, schedule: Schedule) -> str:
        return str(schedule)

    @admin.display(description=_("Bot"))
    def bot(self, schedule: Schedule) -> str:
        return str(schedule.campaign.bot)

    @admin.display(description=_("When"))
    def rule(self, schedule: Schedule) -> str:
        try:
            return beat_rows.read(schedule).in_words(schedule.local_time)
        except Refusal as problem:
            return str(problem)

    @admin.display(description=_("State"))
    def state(self, schedule: Schedule) -> str:
        return badge(*_outlook_of(schedule).state)

    @admin.display(description=_("Next"), ordering="next_start_at")
    def next_time(self, schedule: Schedule) -> str | None:
        entry = _outlook_of(schedule).first_to_send()
        return render_to_string("telecast/parts/when.html", {"entry": entry}) if entry else None

    def add(self, request: HttpRequest) -> Response:
        theirs = Campaign.objects.filter(bot__in=actor_of(request).bots())
        if not theirs.filter(archived=False).exists():
            messages.info(request, _("Write a campaign first."))
            return redirect(address(Campaign))
        campaign = theirs.filter(pk__in=ids_in_query(request, "campaign")).first()
        return self.detail(request, Schedule(campaign=campaign) if campaign else Schedule())

    def list_tools(self, request: HttpRequest) -> Iterator[Tool]:
        yield Tool(_("Calendar"), address(Schedule, "calendar"), _VIEW)

    def tools(self, request: HttpRequest, schedule: Schedule) -> Iterator[Tool]:
        found = _outlook_of(schedule)
        may_send = send_checks.may_send_such(found.version or schedule.campaign, actor_of(request))
        if schedule.paused and found.first and may_send:
            yield Tool(_("Resume"), address(schedule, "resume"), _CHANGE, primary=True, posts=True)
        if due := schedule.next_due_at:
            yield Tool(_("Pause"), address(schedule, "pause"), _CHANGE, posts=True)
            skip = address(schedule, "skip", due=due.astimezone(UTC).isoformat())
            yield Tool(_("Skip the next one"), skip, _CHANGE, posts=True)
        yield from additions.tools(schedule)
        has_own_text = not (schedule.feed_id or schedule.needs_new_text)
        if has_own_text and may_send and not found.obstacle(found.now):
            yield Tool(_("Send now…"), address(schedule, "send"), _SEND)
        yield Tool(_("Open the campaign"), address(schedule.campaign), "broadcasts.view_campaign")

    def context(self, request: HttpRequest, schedule: Schedule) -> dict[str, object]:
        cards = additions.cards(schedule, "schedule_notes", "schedule_fields")
        if not schedule.pk:
            return cards
        found = _outlook_of(schedule)
        # Skips that are still to come are among the next times, where they can be undone.
        past = schedule.occurrences.exclude(outcome__in=Occurrence.BY_STAFF, due_at__gt=found.now)
        # Of the many times at which a feed had nothing, the last says that it is being read.
        quiet = past.filter(outcome=Occurrence.Outcome.EMPTY).order_by("-due_at")
        past = past.exclude(pk__in=quiet.values("pk")[1:])
        past = past.select_related("run").prefetch_related("run__children")
        return next_times(found) | {
            "state": self.state(schedule),
            **cards,
            "occurrences": past.order_by("-due_at")[:50],
            "unpublished": found.first
            and not schedule.needs_new_text
            and _has_draft(schedule.campaign),
        }

    def form_for(self, request: HttpRequest, obj: Any, **arguments: object) -> TimingForm:
        form = TimingForm(instance=obj, actor=actor_of(request), **arguments)
        if not obj.pk and "kind" in request.GET:  # on the way back from the confirmation
            form.start_from(values_in(request))
        return form

    def store(self, request: HttpRequest, form: TimingForm) -> str | None:
        """A time is set only by the confirmation, which shows what will go out."""
        schedule = form.instance
        if not schedule.pk or form.changes_times():
            which = {"schedule": schedule.pk} if schedule.pk else {"also": 1}
            return address(schedule.campaign, "schedule", **which, **form.query())
        versions.prepare(schedule.campaign)
        with transactions.changing(schedule):
            approvals.lock(schedule.campaign)
            self.require_unchanged(request, schedule)
            schedules.save(schedule, form.rule, actor_of(request))
        messages.success(request, _("Saved."))
        return None

    def effect_of_deleting(self, schedule: Model) -> str:
        if issues.waiting(clock.now()).filter(schedule=schedule.pk).exists():
            return str(_("The issues that wait for its slots become ordinary drafts."))
        return ""

    def remove(self, request: HttpRequest, schedule: Schedule) -> None:
        schedules.delete(schedule, actor_of(request))

    @page(_VIEW, of_object=False, post_only=True, only_reads=True)
    def preview(self, request: HttpRequest) -> Response:
        ids = ids_in_query(request, "schedule")
        schedule = get_object_or_404(self.get_queryset(request), pk=ids[0]) if ids else Schedule()
        form = ScheduleForm(request.POST, instance=schedule, actor=actor_of(request))
        context: dict[str, object] = {"form": form}
        if schedule.pk and not form.changes_times():
            context |= next_times(_outlook_of(self.get_queryset(request).get(pk=schedule.pk)))
        elif form.is_valid():
            feed_address = form.cleaned_data["feed_address"]
            edited = outlook.of_edit(schedule, form.rule, form.version, clock.now(), feed_address)
            context |= next_times(edited)
        return render(request, "telecast/parts/schedule_preview.html", context)

    @page(_VIEW, of_object=False)
    def calendar(self, request: HttpRequest) -> Response:
        return overview.page(request)

    @page(_VIEW, of_object=False)
    def agenda(self, request: HttpRequest) -> Response:
        """An address that staff may have bookmarked."""
        return redirect(address(Schedule, "calendar", view="list"))

    @page(_VIEW, of_object=False)
    def entry(self, request: HttpRequest) -> Response:
        return entries.page(request)

    @page((_CHANGE, "broadcasts.change_campaign"), of_object=False, post_only=True)
    def move(self, request: HttpRequest) -> Response:
        return entries.move(request)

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
        due = entries.time_in_query(request, "due")
        schedules.skip(schedule, due, actor_of(request))
        if "view" in request.GET:
            entries.report_skip(request, schedule, due)
        return _after_skipping(request, schedule)

    @page(_CHANGE, post_only=True)
    def unskip(self, request: HttpRequest, schedule: Schedule) -> Response:
        schedules.unskip(schedule, entries.time_in_query(request, "due"), actor_of(request))
        return _after_skipping(request, schedule)

    @page(_SEND)
    def send(self, request: HttpRequest, schedule: Schedule) -> Response:
        return start_pages.send(request, [schedule.campaign], published=True)


class _WithOutlook(Protocol):
    outlook: Outlook


def _outlook_of(schedule: Schedule) -> Outlook:
    if not hasattr(schedule, "outlook"):
        _read_outlooks([schedule])
    return cast(_WithOutlook, schedule).outlook


def _read_outlooks(rows: Iterable[Schedule]) -> None:
    """Kept on the rows, because a list's columns are given nothing else."""
    for found in outlook.of(rows, clock.now()):
        cast(_WithOutlook, found.schedule).outlook = found


def next_times(found: Outlook) -> dict[str, object]:
    times: list[Entry] = []
    coming = found.entries()
    for entry in coming:
        # Measuring reads the whole audience, so it is done only where people may have to wait.
        if entry.schedule.local_time or entry.schedule.campaign.bot.quiet_from is not None:
            found.measure(entry)
        times.append(entry)
        if sum(not shown.is_skipped for shown in times) == _TIMES_SHOWN:
            break
    found.mark_shared(times)
    version = found.version
    is_empty = version and not recipients(version.campaign.bot_id, version.audience).exists()
    is_last = next(coming, None) is None
    return {"outlook": found, "times": times, "is_last": is_last, "is_empty": is_empty}


def _after_skipping(request: HttpRequest, schedule: Schedule) -> Response:
    return redirect(Period.of(request).address if "view" in request.GET else address(schedule))


def _has_draft(campaign: Campaign) -> bool:
    return not campaign.published or campaign.published.digest != versions.digest_of(campaign)
