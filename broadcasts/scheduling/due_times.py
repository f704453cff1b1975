"""When a schedule is due, and when each of its runs starts. Nothing here writes."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

from broadcasts.models import Occurrence, Schedule, Version
from broadcasts.scheduling import beat_rows, issues
from broadcasts.scheduling.rules import Rule
from broadcasts.sending import timing
from subscribers import clock

_Outcome = Occurrence.Outcome
WIDEST_ZONES = timedelta(hours=26)  # from the first zone's 09:00 to the last one's


def times_ahead(
    schedule: Schedule, rule: Rule, zones: list[ZoneInfo], now: datetime, moved: Iterable[datetime]
) -> Iterator[tuple[datetime, datetime]]:
    """The due and start times whose start has not passed, whether they are recorded or not."""
    for due, start in _times(rule, zones, earliest_due(schedule, now), moved):
        if start > now:
            yield due, start


def upcoming(schedule: Schedule, after: datetime) -> Iterator[tuple[datetime, datetime]]:
    """The due and start times that are not yet accounted for."""
    rule = beat_rows.read(schedule)
    if schedule.paused:
        return iter(())
    recorded = recorded_after(schedule, after)
    zones = recipients_zones(schedule)
    moved = moved_after(schedule, after) - recorded
    if (left := runs_left(schedule)) is not None and left <= len(moved):
        # Its last runs are kept for the times that were moved, or later ones would use them up.
        return ((due, start_of(due, rule, zones)) for due in sorted(moved)[:left])
    return ((due, start) for due, start in _times(rule, zones, after, moved) if due not in recorded)


def moved_after(schedule: Schedule, moment: datetime) -> set[datetime]:
    """The times that it has besides those of its rule, because occurrences were moved there."""
    rows = schedule.occurrences.filter(moved_to__gt=moment)
    return set(filter(None, rows.values_list("moved_to", flat=True)))


def recorded_after(schedule: Schedule, moment: datetime) -> set[datetime]:
    return set(schedule.occurrences.filter(due_at__gt=moment).values_list("due_at", flat=True))


def runs_left(schedule: Schedule, started: int | None = None) -> int | None:
    """`started` is how many runs it has started, if the caller has counted them."""
    if not (most := beat_rows.most_runs(schedule)):
        return None
    if started is None:
        started = schedule.occurrences.filter(outcome=_Outcome.STARTED).count()
    return max(0, most - started)


def recipients_zones(schedule: Schedule) -> list[ZoneInfo]:
    """In local time, those of its campaign's audience and of its issues' audiences."""
    if not schedule.local_time:
        return []
    return [zone for each in versions_to_send(schedule) for zone in timing.audience_zones(each)]


def versions_to_send(schedule: Schedule) -> list[Version]:
    waiting = issues.waiting_for([schedule.pk] if schedule.pk else [], clock.now())
    campaigns = (schedule.campaign, *(issue.campaign for issue in waiting))
    return list(filter(None, (campaign.published for campaign in campaigns)))


def start_of(due: datetime, rule: Rule, zones: list[ZoneInfo]) -> datetime:
    wall = due.astimezone(rule.zone)
    return min((wall.replace(tzinfo=zone).astimezone(UTC) for zone in zones), default=due)


def _times(
    rule: Rule, zones: list[ZoneInfo], after: datetime, moved: Iterable[datetime]
) -> Iterator[tuple[datetime, datetime]]:
    dues = heapq.merge(rule.after(after), sorted(due for due in moved if due > after))
    return ((due, start_of(due, rule, zones)) for due, _same in groupby(dues))


def earliest_due(schedule: Schedule, now: datetime) -> datetime:
    """In local time a run starts after it is due, if all its people are west of the rule's zone."""
    return now - WIDEST_ZONES if schedule.local_time else now
