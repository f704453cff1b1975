"""What went out in a period, what will, and what is planned. Coming times are `outlook`'s."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import islice, takewhile

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from broadcasts.models import Campaign, Occurrence, Run, Schedule
from broadcasts.scheduling import beat_rows, due_times, issues, outlook
from broadcasts.scheduling.coming_times import Entry, each_run_once
from broadcasts.scheduling.outlook import Outlook
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.models import Bot

_Outcome = Occurrence.Outcome
_MOST_PER_SCHEDULE = 1300  # an hourly one fits the six weeks of a month's page
_MOST_STORED = 10_000


class State(StrEnum):
    PLANNED = "planned"
    SCHEDULED = "scheduled"
    SKIPPED = "skipped"
    MISSED = "missed"
    SENDING = "sending"
    SENT = "sent"


@dataclass(slots=True)
class Item:
    """One sending. `calendar_marks` fills in the last four."""

    at: datetime  # of a schedule, when it is due
    state: State
    campaign_id: int
    schedule_id: int | None = None
    run_id: int | None = None
    entry: Entry | None = None  # if it is one of a schedule's coming times
    outcome: str = ""  # of an occurrence without a run
    overlaps: Campaign | None = None
    capped: int = 0
    has_nobody: bool = False
    left_out: Sequence[str] = ()  # warnings about groups and channels

    @property
    def problem(self) -> str:
        """Why a coming time will not send, as things stand."""
        if self.entry and self.entry.is_empty:
            return _("It is skipped unless an issue is ready by then.")
        return self.entry.obstacle if self.entry else ""

    def warning(self, now: datetime) -> str:
        """Its problem, unless that is only an issue which nobody need have written yet."""
        is_early = self.entry and self.entry.is_empty and self.entry.starts_at > now + issues.NOTICE
        return "" if is_early else self.problem

    def needs_attention(self, now: datetime) -> bool:
        marks = (self.overlaps, self.capped, self.has_nobody, self.left_out)
        return bool(self.warning(now) or any(marks))


@dataclass
class Calendar:
    items: list[Item] = field(default_factory=list)
    outlooks: dict[int, Outlook] = field(default_factory=dict)  # by their schedules' ids
    cut_at: datetime | None = None  # from when on there is too much, so that some is left out

    def add(self, items: Iterable[Item], most: int = _MOST_STORED) -> None:
        """`items` are in order."""
        taken = list(islice(items, most + 1))
        if len(taken) > most:
            first_left_out = taken.pop().at
            self.cut_at = min(first_left_out, self.cut_at or first_left_out)
        self.items += taken


def between(bots: QuerySet[Bot], since: datetime, until: datetime, actor: Actor) -> Calendar:
    """From `since` to just before `until`, as far as the actor may see it."""
    found, now = Calendar(), clock.now()
    schedules = Schedule.objects.filter(campaign__bot__in=bots)
    if until > now - due_times.WIDEST_ZONES:
        for each in outlook.of(beat_rows.with_rows(_with_times(schedules, now)), now):
            found.outlooks[each.schedule.pk] = each
            found.add(_coming(each, since, until), _MOST_PER_SCHEDULE)
    kept = {id(e) for e in each_run_once(i.entry for i in found.items if i.entry)}
    found.items = [item for item in found.items if id(item.entry) in kept]
    found.add(_recorded(schedules, since, until, now, actor.may("broadcasts.view_run")))
    if actor.may("broadcasts.view_run"):
        found.add(_unscheduled_runs(bots, since, until))
    if actor.may("broadcasts.view_campaign"):
        found.add(_planned(bots, since, until))
    found.items.sort(key=lambda item: (item.at, item.campaign_id))
    return found


def _with_times(schedules: QuerySet[Schedule], now: datetime) -> QuerySet[Schedule]:
    skipped = Occurrence.objects.filter(
        outcome=_Outcome.SKIPPED, due_at__gt=now - due_times.WIDEST_ZONES
    )
    # A schedule whose last time is skipped has no next one.
    has_times = Q(next_due_at__isnull=False) | Q(pk__in=skipped.values("schedule"))
    return schedules.filter(has_times, paused=False).order_by("pk")


def _coming(found: Outlook, since: datetime, until: datetime) -> Iterator[Item]:
    schedule = found.schedule
    entries = found.entries(
        since - (due_times.WIDEST_ZONES if schedule.local_time else timedelta())
    )
    for entry in takewhile(lambda entry: entry.due_at < until, entries):
        # A skip whose due time has passed is among the records, as is an issue sent by hand.
        is_recorded = entry.is_sent or (entry.is_skipped and entry.due_at <= found.now)
        if entry.due_at >= since and not is_recorded:
            state = State.SKIPPED if entry.is_skipped else State.SCHEDULED
            yield Item(entry.due_at, state, entry.campaign.pk, schedule.pk, entry=entry)


def _recorded(
    schedules: QuerySet[Schedule], since: datetime, until: datetime, now: datetime, with_runs: bool
) -> Iterator[Item]:
    rows = (
        Occurrence.objects.filter(schedule__in=schedules, due_at__gte=since, due_at__lt=until)
        .exclude(outcome__in=(_Outcome.MOVED, _Outcome.EMPTY))
        .exclude(outcome=_Outcome.SKIPPED, due_at__gt=now)
        .filter(Q() if with_runs else Q(run=None))
        .order_by("due_at", "pk")
    )
    whose = Coalesce("run__campaign", "schedule__campaign")
    read = rows.values_list(
        "due_at", whose, "schedule", "outcome", "run", "run__state", "run__sent"
    )
    states: dict[str, State] = {_Outcome.SKIPPED: State.SKIPPED, _Outcome.READING: State.SENDING}
    seen: set[int] = set()  # schedules can share a run
    for at, campaign, schedule, outcome, run, state, sent in read.iterator():
        if not run:
            yield Item(at, states.get(outcome, State.MISSED), campaign, schedule, outcome=outcome)
        elif run not in seen:
            seen.add(run)
            yield Item(at, _state_of_run(state, sent), campaign, schedule, run)


def _unscheduled_runs(bots: QuerySet[Bot], since: datetime, until: datetime) -> Iterator[Item]:
    runs = Run.objects.broadcasts().filter(
        ~Exists(Occurrence.objects.filter(run=OuterRef("pk"))),
        bot__in=bots,
        parent=None,
        campaign__built_in=False,
        started_at__gte=since,
        started_at__lt=until,
    )
    rows = runs.order_by("started_at").values_list("started_at", "campaign", "pk", "state", "sent")
    for at, campaign, run, state, sent in rows[: _MOST_STORED + 1]:
        yield Item(at, _state_of_run(state, sent), campaign, run_id=run)


def _state_of_run(state: str, sent: int) -> State:
    if state == Run.State.CANCELLED:
        return State.SENT if sent else State.SKIPPED
    return State.SENT if state == Run.State.FINISHED else State.SENDING


def _planned(bots: QuerySet[Bot], since: datetime, until: datetime) -> Iterator[Item]:
    drafts = Campaign.objects.filter(
        bot__in=bots, archived=False, planned_at__gte=since, planned_at__lt=until
    )
    for at, campaign in drafts.order_by("planned_at").values_list("planned_at", "pk"):
        if at:
            yield Item(at, State.PLANNED, campaign)
