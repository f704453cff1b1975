"""The page of one coming time on the calendar, and moving it."""

from datetime import UTC, datetime, timedelta

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from broadcasts.admin import previews
from broadcasts.admin.calendar import cards
from broadcasts.admin.calendar.periods import Period
from broadcasts.admin.frame.pages import Response, actor_of, ids_in_query, show
from broadcasts.campaigns import plans, send_checks
from broadcasts.composing import versions
from broadcasts.models import Campaign, Schedule, Version
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import beat_rows, calendar, calendar_marks, moves
from broadcasts.scheduling.calendar import Item, State
from broadcasts.scheduling.outlook import Outlook
from broadcasts.team import descriptions
from subscribers.errors import Refusal
from subscribers.models import Bot

_OVERLAPS_SOUGHT = timedelta(days=1)


def page(request: HttpRequest) -> Response:
    period, actor = Period.of(request), actor_of(request)
    schedule = _schedule(request)
    campaign = schedule.campaign if schedule else _campaign(request)
    at = time_in_query(request, "due") if schedule else campaign.planned_at
    found, item = _find(request, campaign, schedule, at) if at else (None, None)
    if not (found and item):
        messages.info(request, _("That is no longer to come. It was sent, moved or taken away."))
        return redirect(period.address)
    outlook = found.outlooks[schedule.pk] if schedule else None
    if outlook and item.entry:
        outlook.measure(item.entry)
    context: dict[str, object] = {"outlook": outlook, "entry": item.entry, "period": period}
    try:
        if version := _shown_version(item, campaign, outlook):
            may_see_people = actor.may("subscribers.view_subscriber")
            context["previews"] = previews.of_version(version, personalised=may_see_people)
    except Refusal as problem:
        context["problem"] = str(problem)
    (card,) = cards.of([item], actor)
    words = {"title": card.campaign.name, "back": period.address}
    return show(request, "calendar/entry", Schedule, card=card, **words, **context)


def _shown_version(item: Item, campaign: Campaign, outlook: Outlook | None) -> Version | None:
    if not (outlook and item.entry):
        return versions.draft(campaign)
    is_draft = item.entry.issue and item.entry.is_empty
    return versions.draft(item.entry.campaign) if is_draft else outlook.version_at(item.entry)


def move(request: HttpRequest) -> Response:
    """The new time is typed, or else in the address, as when a move is undone."""
    period, actor = Period.of(request), actor_of(request)
    schedule = _schedule(request)
    campaign = schedule.campaign if schedule else _campaign(request)
    try:
        is_undoing = "to" in request.GET
        to = time_in_query(request, "to") if is_undoing else _typed_time(request, schedule)
        old = time_in_query(request, "due") if schedule else campaign.planned_at
        if not old:
            raise Refusal(_("That is no longer to come. It was sent, moved or taken away."))
        if schedule:
            moves.move(schedule, old, to, actor)
        else:
            plans.set_time(campaign, to, actor)
    except Refusal as problem:
        messages.error(request, str(problem))
        return redirect(period.address)
    key = {"schedule": str(schedule.pk)} if schedule else {"campaign": str(campaign.pk)}
    back = urlencode({**key, "due": to.isoformat(), "to": old.isoformat()})
    context = {
        "campaign": campaign,
        "time": _shown_time(schedule, to),
        "undo": "" if is_undoing else f"{address(Schedule, 'move')}?{back}&{period.query}",
    }
    messages.success(request, mark_safe(render_to_string("telecast/calendar/moved.html", context)))
    return redirect(period.address)


def report_skip(request: HttpRequest, schedule: Schedule, due: datetime) -> None:
    published = schedule.campaign.published
    may_undo = published and send_checks.may_send_such(published, actor_of(request))
    undo = f"{address(schedule, 'unskip', due=due.isoformat())}&{Period.of(request).query}"
    context = {
        "campaign": schedule.campaign,
        "time": _shown_time(schedule, due),
        "is_skipped": True,
        "undo": undo if may_undo else "",
    }
    messages.success(request, mark_safe(render_to_string("telecast/calendar/moved.html", context)))


def _shown_time(schedule: Schedule | None, at: datetime) -> str:
    if schedule and schedule.local_time:
        return beat_rows.read(schedule).show(at, local_time=True)
    return descriptions.value(at)


def time_in_query(request: HttpRequest, name: str) -> datetime:
    try:
        time = datetime.fromisoformat(request.GET.get(name, "")).astimezone(UTC)
    except (ValueError, OverflowError):
        time = None
    if not time or not 2000 <= time.year < 3000:
        raise Refusal(_("That is not one of the schedule's times."))
    return time


def _typed_time(request: HttpRequest, schedule: Schedule | None) -> datetime:
    is_local = schedule and schedule.local_time
    zone = beat_rows.read(schedule).zone if schedule and is_local else None
    try:
        with timezone.override(zone or timezone.get_current_timezone()):
            typed: datetime = forms.DateTimeField().clean(request.POST.get("to"))
    except forms.ValidationError as error:
        raise Refusal(error.messages[0]) from None
    if not 2000 <= typed.year < 3000:
        raise Refusal(_("Enter a valid date/time."))
    return typed.astimezone(UTC)


def _find(
    request: HttpRequest, campaign: Campaign, schedule: Schedule | None, at: datetime
) -> tuple[calendar.Calendar, Item | None]:
    """An item's marks come from the items around it."""
    bots = Bot.objects.filter(pk=campaign.bot_id)
    since, until = at - calendar_marks.lead(bots), at + _OVERLAPS_SOUGHT
    found = calendar.between(bots, since, until, actor_of(request))
    calendar_marks.add(found)
    if schedule:
        entry = (outlook := found.outlooks.get(schedule.pk)) and outlook.entry_at(at)
        if not entry:
            return found, None
        state = State.SKIPPED if entry.is_skipped else State.SCHEDULED
        alone = Item(entry.due_at, state, entry.campaign.pk, schedule.pk, entry=entry)
        marked = (i for i in found.items if i.entry and (i.schedule_id, i.at) == (schedule.pk, at))
        return found, next(marked, alone)
    planned = (i for i in found.items if (i.state, i.campaign_id) == (State.PLANNED, campaign.pk))
    return found, next(planned, None)


def _schedule(request: HttpRequest) -> Schedule | None:
    if not (ids := ids_in_query(request, "schedule")):
        return None
    theirs = Schedule.objects.filter(campaign__bot__in=actor_of(request).bots())
    return get_object_or_404(beat_rows.with_rows(theirs), pk=ids[0])


def _campaign(request: HttpRequest) -> Campaign:
    theirs = Campaign.objects.filter(bot__in=actor_of(request).bots())
    return get_object_or_404(theirs, pk__in=ids_in_query(request, "campaign")[:1])
