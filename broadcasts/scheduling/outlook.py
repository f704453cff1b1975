"""What a schedule will do next, for every page that says so, by the engine's own `due_times`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from broadcasts.campaigns import runs, send_checks
from broadcasts.composing import feed_data
from broadcasts.models import Campaign, Issue, Occurrence, Run, Schedule, Version
from broadcasts.reporting import simulation
from broadcasts.scheduling import beat_rows, due_times, issues, occurrences, siblings, skips
from broadcasts.scheduling.audience_zones import Audiences
from broadcasts.scheduling.coincidences import Minute
from broadcasts.scheduling.coming_times import Entry, each_run_once
from broadcasts.scheduling.rules import INSTANT, Rule
from broadcasts.sending import lifecycle
from broadcasts.team import approvals, descriptions
from subscribers import prepared
from subscribers.errors import Refusal

_Outcome = Occurrence.Outcome


@dataclass
class Outlook:
    schedule: Schedule
    now: datetime
    rule: Rule | None  # None if it cannot be read
    version: Version | None
    lacks_approval: bool = False
    recorded: dict[datetime, str] = field(default_factory=dict)  # outcomes by due time
    started: int = 0
    is_saved: bool = True
    audiences: Audiences = field(default_factory=Audiences)
    feed_address: str = ""
    moved: dict[datetime, datetime] = field(default_factory=dict)  # old times by their new ones
    paused_runs: list[Run] = field(default_factory=list)
    issues: dict[datetime, Issue] = field(default_factory=dict)  # by due time

    def entries(self, since: datetime | None = None) -> Iterator[Entry]:
        """Skipped times too. For a paused schedule, what it would do if it were resumed now.

        With `since`, those that start sooner are left out.
        """
        if not (rule := self.rule):
            return
        left = due_times.runs_left(self.schedule, self.started)
        waiting = {due for due in self.moved if due > self.now and due not in self.recorded}
        # A number of runs is counted from now, however far off `since` is.
        for due, start in self._times(rule, since if left is None else None):
            if left == 0:
                return
            if left is not None and left <= len(waiting) and due not in self.moved:
                continue
            waiting.discard(due)
            minute = Minute.of(due, rule, self.schedule.local_time)
            entry = Entry(due, self.schedule, minute, head_start=due - start)
            entry.moved_from = self.moved.get(due)
            if self.schedule.needs_new_text and (issue := self.issues.get(due)):
                entry.issue, entry.is_sent = issue, issues.sendings([issue.campaign]).exists()
            if due not in self.recorded:
                entry.obstacle = self._obstacle_to(entry)
                if left and not entry.obstacle:
                    left -= 1
            elif self.recorded[due] == _Outcome.SKIPPED:
                entry.is_skipped = True
            else:
                continue
            if not since or start >= since:
                yield entry

    def entry_at(self, due: datetime) -> Entry | None:
        """To the second, since a time loses some of its digits on the way through JSON."""
        for entry in self.entries(
            due - due_times.WIDEST_ZONES if self.schedule.local_time else due
        ):
            if entry.due_at >= due:
                return entry if entry.due_at - due < timedelta(seconds=1) else None
        return None

    @property
    def again_that_day(self) -> Entry | None:
        """The schedule's next time, if that is on a day on which it has already gone out."""
        if not (self.rule and self.first):
            return None
        zone = self.rule.zone
        gone = (due for due, outcome in self.recorded.items() if outcome == _Outcome.STARTED)
        days = {due.astimezone(zone).date() for due in gone}
        return self.first if self.first.due_at.astimezone(zone).date() in days else None

    @cached_property
    def first(self) -> Entry | None:
        """The next time that is not skipped."""
        return next((entry for entry in self.entries() if not entry.is_skipped), None)

    @property
    def state(self) -> tuple[str, str]:
        """A badge's kind and words."""
        if not self.rule:
            return "failed", _("Stopped")
        if not self.first:
            return "over", _("Ended")
        if self.schedule.paused:
            return "paused", _("Paused")
        if self.first.obstacle:
            return "failed", _("Cannot send")
        return "active", _("Active")

    @property
    def in_words(self) -> str:
        return self.rule.in_words(self.schedule.local_time) if self.rule else ""

    def obstacle(self, start: datetime) -> str:
        """Why a run could not start then, as things stand."""
        if not self.version:
            return _("No message of the campaign is in use yet.")
        expires_at = send_checks.expiry(self.version, start)
        if expires_at and self.now < expires_at <= start:
            return _("The campaign expires before that time, on %s.") % descriptions.value(
                expires_at
            )
        return self._standing_obstacle

    @cached_property
    def _standing_obstacle(self) -> str:
        assert self.version
        try:
            send_checks.check_start(
                self.version, self.now, feed_data.EXAMPLE if self.feed_address else None
            )
        except Refusal as problem:
            return str(problem)
        if self.lacks_approval:
            return _("It sends nothing until the campaign is approved and that version is in use.")
        return ""

    def version_at(self, entry: Entry) -> Version | None:
        """What goes out then."""
        if not self.schedule.needs_new_text:
            return self.version
        return entry.issue.campaign.published if entry.issue and not entry.is_sent else None

    def measure(self, entry: Entry) -> simulation.Course | None:
        version = self.version_at(entry)
        if entry.is_skipped or entry.obstacle or not (self.rule and version):
            return None
        local_time = (
            occurrences.wall_time(entry.due_at, self.rule) if self.schedule.local_time else ""
        )
        zones = self.audiences.zones(version) if local_time else None
        people = self.audiences.people(version)
        expected = simulation.of(runs.unsaved(version, entry.starts_at, local_time, zones), people)
        entry.recipients, entry.ends_at = sum(people.values()), expected.end
        return expected

    def first_to_send(self) -> Entry | None:
        """A list's entry. Only one in local time gets its end, since that reads its audience."""
        if self.schedule.paused or not self.first or self.first.obstacle:
            return None
        if self.schedule.local_time:
            self.measure(self.first)
        return self.first

    def mark_shared(self, entries: list[Entry]) -> None:
        if entries:
            since = entries[0].due_at
            others = siblings.minutes_of_others(self.schedule, self.feed_address, since, self.now)
            for entry in entries:
                entry.is_shared = entry.minute in others

    def _obstacle_to(self, entry: Entry) -> str:
        sender = self
        if self.schedule.needs_new_text:
            if not (version := self.version_at(entry)):
                return ""
            sender = replace(self, version=version, lacks_approval=approvals.is_missing(version))
        return sender.obstacle(entry.starts_at) or self._paused_run_in_the_way(entry.starts_at)

    def _paused_run_in_the_way(self, start: datetime) -> str:
        for run, since in self._blocks:
            if since and since <= start and not lifecycle.is_expired(run, start):
                words = _("Run %d is paused, and blocks this one until it is resumed or cancelled.")
                return words % run.pk
        return ""

    @cached_property
    def _blocks(self) -> list[tuple[Run, datetime | None]]:
        return [(run, occurrences.blocks_from(run)) for run in self.paused_runs]

    def _times(self, rule: Rule, since: datetime | None) -> Iterator[tuple[datetime, datetime]]:
        schedule = self.schedule
        versions = [self.version, *(issue.campaign.published for issue in self.issues.values())]
        local = filter(None, versions) if schedule.local_time else ()
        zones = [zone for version in local for zone in self.audiences.zones(version)]
        after = max(self.now, since - INSTANT) if since else self.now
        ahead = due_times.times_ahead(schedule, rule, zones, after, self.moved)
        if schedule.paused or not self.is_saved:
            yield from ahead
            return
        # The engine goes on from the time that it has stored. Before that there are only skips.
        for due, start in ahead:
            if due not in self.recorded or (schedule.next_due_at and due >= schedule.next_due_at):
                break
            yield due, start
        if schedule.next_due_at and schedule.next_start_at:
            start = schedule.next_start_at
            if zones and start > self.now:  # the engine looks at the audience again before then
                start = max(due_times.start_of(schedule.next_due_at, rule, zones), self.now)
            yield schedule.next_due_at, start
            for due, start in due_times.times_ahead(schedule, rule, zones, after, self.moved):
                if due > schedule.next_due_at:
                    yield due, start


def of(schedules: Iterable[Schedule], now: datetime) -> list[Outlook]:
    """Outlooks in a few queries, however many. Read the schedules with `beat_rows.with_rows`."""
    schedules = list(schedules)
    ids = [schedule.pk for schedule in schedules]
    recorded: dict[int, dict[datetime, str]] = defaultdict(dict)
    moved: dict[int, dict[datetime, datetime]] = defaultdict(dict)
    for row in _recorded_since(ids, now - due_times.WIDEST_ZONES):
        recorded[row.schedule_id][row.due_at] = row.outcome
        if row.moved_to:
            moved[row.schedule_id][row.moved_to] = row.due_at
    started = dict(_started(ids))
    paused_runs: dict[int, list[Run]] = defaultdict(list)
    for row in _with_paused_runs(ids):
        paused_runs[row.schedule_id] += filter(None, [row.run])
    written: dict[int, dict[datetime, Issue]] = defaultdict(dict)
    for issue in issues.waiting_for([s.pk for s in schedules if s.needs_new_text], now):
        written[issue.schedule_id][issue.due_at] = issue
    guarded = [row.pk for row in schedules if row.campaign.bot.requires_approval]
    unapproved = set(_unapproved(guarded))
    audiences = Audiences()
    return [
        Outlook(
            schedule,
            now,
            _rule_of(schedule),
            _published(schedule),
            lacks_approval=schedule.pk in unapproved,
            recorded=recorded[schedule.pk],
            started=started.get(schedule.pk, 0),
            audiences=audiences,
            feed_address=str(schedule.feed or ""),
            moved=moved[schedule.pk],
            paused_runs=paused_runs[schedule.pk],
            issues=written[schedule.pk],
        )
        for schedule in schedules
    ]


@prepared.select
def _recorded_since(ids: list[int], since: datetime) -> QuerySet[Occurrence]:
    return Occurrence.objects.filter(Q(due_at__gt=since) | Q(moved_to__gt=since), schedule__in=ids)


@prepared.select
def _started(ids: list[int]) -> QuerySet[Occurrence, tuple[int, int]]:
    started = Occurrence.objects.filter(schedule__in=ids, outcome=_Outcome.STARTED)
    return started.values_list("schedule").annotate(Count("pk")).order_by()


@prepared.select
def _with_paused_runs(ids: list[int]) -> QuerySet[Occurrence]:
    paused = Run.objects.filter(state=Run.State.PAUSED, ended_at=None)
    return Occurrence.objects.filter(schedule__in=ids, run__in=paused).select_related("run")


@prepared.select
def _unapproved(ids: list[int]) -> QuerySet[Schedule, int]:
    return approvals.unapproved(Schedule.objects.filter(pk__in=ids)).values_list("pk", flat=True)


def of_issue(issue: Issue, now: datetime) -> tuple[Outlook, Entry | None]:
    """The outlook of the issue's schedule, and its slot, unless the schedule ends before that."""
    (found,) = of([issue.schedule], now)
    return found, found.entry_at(issue.due_at)


def in_use(campaign: Campaign, now: datetime) -> list[Outlook]:
    """The campaign's schedules, active or paused, that have not ended."""
    return [found for found in of(_active_or_paused(campaign.pk), now) if found.first]


@prepared.select
def _active_or_paused(campaign_id: int) -> QuerySet[Schedule]:
    rows = Schedule.objects.filter(campaign=campaign_id).exclude(next_due_at=None, paused=False)
    return beat_rows.with_rows(rows).order_by("next_start_at")


def next_sendings(campaign: Campaign, now: datetime) -> list[Entry]:
    """When each of its schedules will send it next."""
    senders = (found for found in in_use(campaign, now) if not found.schedule.needs_new_text)
    firsts = map(Outlook.first_to_send, senders)
    return list(each_run_once(filter(None, firsts)))


def of_edit(
    schedule: Schedule, rule: Rule, version: Version | None, now: datetime, feed_address: str = ""
) -> Outlook:
    """What it would do if it were saved with this rule, to send this version."""
    lacks_approval = version is not None and approvals.is_missing(version)
    outlook = Outlook(
        schedule, now, rule, version, lacks_approval, is_saved=False, feed_address=feed_address
    )
    if schedule.pk:
        (stored,) = of([schedule], now)
        outlook.recorded, outlook.started = stored.recorded, stored.started
        outlook.paused_runs = stored.paused_runs
        carried = skips.moves(schedule, rule, now)
        outlook.recorded |= {due: skip.outcome for skip, due in carried.items()}
        void = skips.void_moves(schedule, rule, carried, now)
        for row in void:
            del outlook.recorded[carried.get(row, row.due_at)]
        dropped = {row.moved_to for row in void}
        outlook.moved = {to: due for to, due in stored.moved.items() if to not in dropped}
        with_skips = {skip.due_at: due for skip, due in carried.items()}
        written = {with_skips.get(due, due): issue for due, issue in stored.issues.items()}
        dues = (due for due, _start in outlook._times(rule, None))
        outlook.issues = issues.placed(written, dues, outlook.recorded)
    return outlook


def _rule_of(schedule: Schedule) -> Rule | None:
    try:
        return beat_rows.read(schedule)
    except Refusal:
        return None


def _published(schedule: Schedule) -> Version | None:
    if version := schedule.campaign.published:
        version.campaign = schedule.campaign  # or it is read again for each
    return version
