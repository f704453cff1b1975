"""Compares a schedule's coming times with those of its campaign's other schedules."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile

from django.db.models import QuerySet

from broadcasts.models import Schedule
from broadcasts.scheduling import beat_rows, due_times
from broadcasts.scheduling.coincidences import Minute, Series
from broadcasts.scheduling.rules import Rule
from subscribers import prepared

_LOOKED_AHEAD = timedelta(days=370)  # so that summer time is tried as well as winter time
_MOST_COMPARED = 5000


def refuse_clash(schedule: Schedule, rule: Rule, feed_address: str, now: datetime) -> None:
    """Refuses a rule in local time that meets a fixed one for someone, and the reverse.

    People's zones can change afterwards, so `firing` asks again for each occurrence.
    """
    if schedule.needs_new_text or not (version := schedule.campaign.published):
        return
    series, other_kind = Series(version, feed_address), not schedule.local_time
    if begun := series.minutes_begun(now, other_kind):
        series.refuse_clash(_minutes(schedule, rule, now, now), begun)
    for other, its_rule in _active(schedule, feed_address, other_kind):
        since = max(next(each.after(now), now) for each in (rule, its_rule))
        series.refuse_clash(
            _minutes(schedule, rule, since, now), _minutes(other, its_rule, since, now)
        )


def minutes_of_others(
    schedule: Schedule, feed_address: str, since: datetime, now: datetime
) -> set[Minute]:
    """The minutes in which the schedule would share its run."""
    others = _active(schedule, feed_address, schedule.local_time)
    return {minute for other, rule in others for minute in _minutes(other, rule, since, now)}


def _active(
    schedule: Schedule, feed_address: str, local_time: bool
) -> Iterator[tuple[Schedule, Rule]]:
    if schedule.needs_new_text:  # it sends its issues, which no other schedule does
        return
    for other in _with_times(schedule.campaign.pk, local_time=local_time):
        if other.pk != schedule.pk and str(other.feed or "") == feed_address:
            yield other, beat_rows.read(other)


@prepared.select
def _with_times(campaign_id: int, *, local_time: bool) -> QuerySet[Schedule]:
    rows = Schedule.objects.filter(
        campaign=campaign_id, local_time=local_time, needs_new_text=False
    )
    return beat_rows.with_rows(rows.exclude(next_due_at=None).exclude(periodic_task=None))


def _minutes(schedule: Schedule, rule: Rule, since: datetime, now: datetime) -> set[Minute]:
    """The minutes from about `since` on, without those skipped or past the number of runs."""
    left = due_times.runs_left(schedule) if schedule.pk else schedule.most_runs
    # A number of runs is counted from now, however far off `since` is.
    start = now if left is not None else max(now, since - due_times.WIDEST_ZONES)
    recorded = (
        due_times.recorded_after(schedule, now - due_times.WIDEST_ZONES) if schedule.pk else ()
    )
    moved = due_times.moved_after(schedule, now - due_times.WIDEST_ZONES) if schedule.pk else ()
    times = due_times.times_ahead(
        schedule, rule, due_times.recipients_zones(schedule), start, moved
    )
    dues = takewhile(lambda due: due < since + _LOOKED_AHEAD, (due for due, _start in times))
    most = _MOST_COMPARED if left is None else min(left, _MOST_COMPARED)
    coming = islice((due for due in dues if due not in recorded), most)
    return {Minute.of(due, rule, schedule.local_time) for due in coming}
