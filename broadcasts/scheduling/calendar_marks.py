"""Marks the coming times of a calendar that need attention before they happen."""

from collections import defaultdict
from datetime import datetime, time, timedelta

from django.db.models import Exists, OuterRef, QuerySet

from broadcasts.composing import versions
from broadcasts.models import Campaign
from broadcasts.reporting import channels
from broadcasts.reporting.cap_forecast import CapForecast
from broadcasts.scheduling import due_times
from broadcasts.scheduling.calendar import Calendar, Item, State
from broadcasts.scheduling.coming_times import Entry
from broadcasts.scheduling.outlook import Outlook
from broadcasts.sending import timing
from subscribers import clock
from subscribers.models import IS_CHAT, Bot, Status, Subscriber

_Coming = tuple[Item, Entry, Outlook]


def lead(bots: QuerySet[Bot]) -> timedelta:
    """How long before a period its calendar must begin, since earlier runs bear on its marks."""
    windows = [window for bot in bots for _most, window in timing.caps(bot)]
    return max([due_times.WIDEST_ZONES, *windows])


def add(calendar: Calendar) -> None:
    scheduled = [item for item in calendar.items if item.state == State.SCHEDULED]
    by_bot: dict[int, list[_Coming]] = defaultdict(list)
    for item in scheduled:
        if (entry := item.entry) and not item.problem:
            found = calendar.outlooks[entry.schedule.pk]
            by_bot[entry.schedule.campaign.bot_id].append((item, entry, found))
    for coming in by_bot.values():
        _mark_overlaps(coming)
        _mark_capped(coming)
        _mark_left_out(coming)
    _mark_planned([item for item in calendar.items if item.state == State.PLANNED])


def _mark_planned(planned: list[Item]) -> None:
    missing = Subscriber.objects.filter(IS_CHAT, ~Status.ACTIVE.condition, bot=OuterRef("bot"))
    drafts = Campaign.objects.filter(Exists(missing)).in_bulk({i.campaign_id for i in planned})
    for item in planned:
        if draft := drafts.get(item.campaign_id):
            item.left_out = channels.left_out_of(
                draft.bot_id, versions.audience_of(draft), clock.now()
            )


def _mark_left_out(coming: list[_Coming]) -> None:
    _item, first, found = coming[0]
    chats = first.schedule.campaign.bot.subscribers.filter(IS_CHAT)
    if not (missing := set(chats.filter(~Status.ACTIVE.condition).values_list("pk", flat=True))):
        return
    has_losses = chats.filter(channels.lost_lately(found.now)).exists()
    warnings: dict[int, list[str]] = {}  # by version
    for item, entry, found in coming:
        version = found.version_at(entry)
        if version and (has_losses or missing.intersection(version.audience.get("chats", []))):
            if version.pk not in warnings:
                warnings[version.pk] = channels.left_out(version, found.now)
            item.left_out = warnings[version.pk]


def _mark_overlaps(coming: list[_Coming]) -> None:
    # A run takes the same course at the same time of any day, so it is played through once.
    played: dict[tuple[int, int, time], tuple[Entry, list[tuple[datetime, datetime]]]] = {}
    spans = []
    for item, entry, found in coming:
        if (key := (entry.schedule.pk, item.campaign_id, entry.due_at.time())) not in played:
            course = found.measure(entry)
            played[key] = (entry, course.busy if course else [])
        first, busy = played[key]
        item.has_nobody = first.ends_at is not None and not first.recipients
        later = entry.due_at - first.due_at
        spans += [(start + later, end + later, item, entry) for start, end in busy if end > start]
    spans.sort(key=lambda span: span[0])
    longest: tuple[datetime, Item, Entry] | None = None
    for start, end, item, entry in spans:
        if longest and start < longest[0] and longest[1] is not item:
            item.overlaps = longest[2].campaign
            longest[1].overlaps = entry.campaign
        if not longest or end > longest[0]:
            longest = (end, item, entry)


def _mark_capped(coming: list[_Coming]) -> None:
    _item, first, found = coming[0]
    if timing.caps(bot := first.schedule.campaign.bot):
        forecast = CapForecast(bot, found.now)
        for item, entry, found in coming:
            if version := found.version_at(entry):
                item.capped = forecast.send(version, entry.due_at)
