"""What all schedules will send, and where two will share one bot's rate."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import QuerySet

from broadcasts.composing import digests
from broadcasts.composing.message import Message
from broadcasts.models import Schedule
from broadcasts.scheduling import beat_rows, firing
from broadcasts.sending import pace
from subscribers import selection
from subscribers.errors import Refusal

MOST_ENTRIES = 100
_MOST_PER_SCHEDULE = 31


@dataclass
class Entry:
    due_at: datetime
    schedule: Schedule
    recipients: int = 0
    ends_at: datetime | None = None
    overlaps: list[Schedule] = field(default_factory=list)


def upcoming(schedules: QuerySet[Schedule]) -> list[Entry]:
    soonest = beat_rows.with_rows(schedules.exclude(next_due_at=None)).order_by("next_due_at")
    streams = map(_entries, soonest.select_related("campaign__published")[:MOST_ENTRIES])
    entries = list(islice(heapq.merge(*streams, key=lambda entry: entry.due_at), MOST_ENTRIES))
    sizes: dict[str, int] = {}
    for position, entry in enumerate(entries):
        bot, version = entry.schedule.campaign.bot, entry.schedule.campaign.published
        if not version:
            continue
        if (audience := digests.digest([bot.pk, version.audience])) not in sizes:
            sizes[audience] = selection.recipients(bot.pk, version.audience).count()
        entry.recipients = sizes[audience]
        per_second = pace.recipients_per_second(bot, Message.of(version), version.rules["paid"])
        entry.ends_at = entry.due_at + timedelta(seconds=entry.recipients / per_second)
        for other in entries[:position]:
            if (
                other.schedule.campaign.bot == bot
                and other.ends_at
                and other.ends_at > entry.due_at
            ):
                other.overlaps.append(entry.schedule)
                entry.overlaps.append(other.schedule)
    return entries


def _entries(schedule: Schedule) -> Iterator[Entry]:
    assert schedule.next_due_at
    try:
        rule = beat_rows.read(schedule)
    except Refusal:
        return
    times = rule.after(schedule.next_due_at - timedelta(microseconds=1))
    for due in islice(times, min(_MOST_PER_SCHEDULE, firing.runs_left(schedule) or MOST_ENTRIES)):
        yield Entry(due, schedule)
