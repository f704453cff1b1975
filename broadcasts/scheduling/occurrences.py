"""Gives an occurrence its run: a new one, or that of another occurrence in the same minute."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from django.db.models import Min

from broadcasts.campaigns import runs
from broadcasts.models import Campaign, Delivery, Occurrence, Run, Schedule, Version
from broadcasts.scheduling import beat_rows, coincidences, issues
from broadcasts.scheduling.coincidences import Minute, Series
from broadcasts.scheduling.rules import Rule
from broadcasts.team import approvals
from broadcasts.team.actors import SCHEDULER
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_Outcome = Occurrence.Outcome


def start(schedule: Schedule, due: datetime, now: datetime) -> None:
    def start_run(version: Version, key: str, local_time: str) -> Run:
        return runs.start_run(version, key, SCHEDULER, local_time=local_time)[0]

    occurrence = Occurrence(schedule=schedule, due_at=due)
    try:
        if not join_run(schedule, occurrence):
            start_unless_busy(schedule, occurrence, now, start_run)
    except Refusal as problem:
        occurrence.outcome, occurrence.detail = _Outcome.REFUSED, str(problem)
    occurrence.save()


def start_issue(schedule: Schedule, due: datetime, now: datetime) -> None:
    """Sends the issue that was written for the slot, and never the schedule's own campaign."""
    occurrence = Occurrence(schedule=schedule, due_at=due, outcome=_Outcome.UNWRITTEN)
    try:
        if issue := schedule.issues.filter(due_at=due).first():
            _start_issue(approvals.lock(issue.campaign), occurrence, now)
    except Refusal as problem:
        occurrence.outcome, occurrence.detail = _Outcome.REFUSED, str(problem)
    occurrence.save()


def _start_issue(campaign: Campaign, occurrence: Occurrence, now: datetime) -> None:
    schedule = occurrence.schedule
    if earlier := issues.sendings([campaign]).first():
        occurrence.run, occurrence.outcome = earlier, _Outcome.STARTED
        occurrence.detail = _("Its issue had been sent already, and did not go again.")
    elif not campaign.published:
        occurrence.detail = _("Its issue, “%s”, was still a draft.") % campaign
    elif _previous_is_sending(schedule, now):
        occurrence.outcome = _Outcome.OVERLAPPED
    else:
        wall = wall_time(occurrence.due_at, beat_rows.read(schedule)) if schedule.local_time else ""
        key = f"schedule:issue {campaign.pk}"
        occurrence.run = runs.start_run(campaign.published, key, SCHEDULER, local_time=wall)[0]
        occurrence.outcome = _Outcome.STARTED


def start_unless_busy(
    schedule: Schedule,
    occurrence: Occurrence,
    now: datetime,
    start_run: Callable[[Version, str, str], Run],
) -> None:
    """Sets its outcome and its run. `start_run` is given the version, a key and a local time."""
    series, rule, due = Series.of(schedule), beat_rows.read(schedule), occurrence.due_at
    minute = Minute.of(due, rule, schedule.local_time)
    if _previous_is_sending(schedule, now):
        occurrence.outcome = _Outcome.OVERLAPPED
        return
    series.refuse_clash([minute], series.minutes_begun(now, not schedule.local_time))
    wall = wall_time(due, rule) if schedule.local_time else ""
    occurrence.run = start_run(series.version, series.key(minute), wall)
    occurrence.outcome = _Outcome.STARTED


def join_run(schedule: Schedule, occurrence: Occurrence) -> bool:
    """Gives it the run that its minute has already, if there is one."""
    minute = Minute.of(occurrence.due_at, beat_rows.read(schedule), schedule.local_time)
    if run := Series.of(schedule).run_in(minute):
        occurrence.run, occurrence.outcome = run, _Outcome.STARTED
        occurrence.detail = coincidences.shared_in_words()
    return run is not None


def share_with_misses(schedule: Schedule, due: datetime) -> None:
    with suppress(Refusal):  # without a rule or a version, it has no run to share
        minute = Minute.of(due, beat_rows.read(schedule), schedule.local_time)
        coincidences.share_with_misses(schedule, minute)


def wall_time(due: datetime, rule: Rule) -> str:
    """What a run in local time asks each recipient's clock to show."""
    return due.astimezone(rule.zone).replace(tzinfo=None, microsecond=0).isoformat()


def blocks_from(run: Run) -> datetime | None:
    """From when a run that has not ended keeps its schedule's next one from starting."""
    waiting = run.deliveries.filter(state__in=Delivery.OPEN)
    if not run.planned or waiting.filter(reason="").exists():
        return datetime.min.replace(tzinfo=UTC)
    # A little grace, since the next day's start can coincide with a zone's turn in this one.
    first: datetime | None = waiting.aggregate(first=Min("due_at"))["first"]
    return first and first + timedelta(minutes=1)


def _previous_is_sending(schedule: Schedule, now: datetime) -> bool:
    earlier = Run.objects.filter(pk__in=schedule.occurrences.values("run"), ended_at=None)
    moments = map(blocks_from, earlier.exclude(state=Run.State.CANCELLED))
    return any(moment and moment <= now for moment in moments)
