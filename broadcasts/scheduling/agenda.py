"""What all schedules will send, and where two will share one bot's rate."""

import heapq
from collections.abc import Iterator
from itertools import islice

from django.db.models import F, Q, QuerySet

from broadcasts.models import Occurrence, Schedule
from broadcasts.reporting.simulation import Course
from broadcasts.scheduling import beat_rows, firing, outlook
from broadcasts.scheduling.outlook import Entry, Outlook
from subscribers import clock

MOST_ENTRIES = 100
_MOST_PER_SCHEDULE = 31


def upcoming(schedules: QuerySet[Schedule], with_skipped: bool = False) -> list[Entry]:
    outlooks = {found.schedule: found for found in _soonest(schedules)}
    streams = (_entries(found, with_skipped) for found in outlooks.values())
    in_order = heapq.merge(*streams, key=lambda entry: entry.starts_at)
    entries = list(islice(outlook.each_run_once(in_order), MOST_ENTRIES))
    going: list[tuple[Entry, Course]] = []
    for entry in entries:
        if not (course := outlooks[entry.schedule].measure(entry)):
            continue
        going = [(other, theirs) for other, theirs in going if theirs.end > entry.starts_at]
        for other, theirs in going:
            is_same_bot = other.schedule.campaign.bot == entry.schedule.campaign.bot
            if is_same_bot and course.overlaps(theirs):
                other.overlaps.append(entry.schedule)
                entry.overlaps.append(other.schedule)
        going.append((entry, course))
    return entries


def _soonest(schedules: QuerySet[Schedule]) -> list[Outlook]:
    now = clock.now()
    skipped = Occurrence.objects.filter(
        outcome=Occurrence.Outcome.SKIPPED, due_at__gt=now - firing.WIDEST_ZONES
    )
    # A schedule whose last time is skipped has no next one.
    has_times = Q(next_due_at__isnull=False) | Q(pk__in=skipped.values("schedule"))
    rows = beat_rows.with_rows(schedules.filter(has_times, paused=False))
    return outlook.of(rows.order_by(F("next_start_at").asc(nulls_first=True))[:MOST_ENTRIES], now)


def _entries(found: Outlook, with_skipped: bool) -> Iterator[Entry]:
    for entry in islice(found.entries(), _MOST_PER_SCHEDULE):
        if with_skipped or not entry.is_skipped:
            yield entry
        if entry.obstacle:  # it stands in the way of the later ones too
            return
