"""Starts each occurrence once, or records why not. Beat and the sweep only prompt a look."""

from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain, islice, takewhile

from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet
from django_celery_beat.models import PeriodicTasks

from broadcasts import registry
from broadcasts.models import AuditEntry, Campaign, Feed, Heartbeat, Occurrence, Schedule
from broadcasts.runtime import logs, queues
from broadcasts.scheduling import beat_rows, due_times, earlier_runs, issues, occurrences, skips
from broadcasts.sending import audience_reads
from subscribers import clock, prepared
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_Outcome = Occurrence.Outcome
_MOST_AT_ONCE = 1000
_FIRED_BY_THE_SWEEP_ITSELF = 5
_FULL_CHECK_SECONDS = 60
_ZONES_KEPT_FOR = timedelta(minutes=5)


def lock(schedule_id: int) -> Schedule | None:
    """Locks a schedule and its campaign, so that schedules with a time in common take turns."""
    _lock_campaign_of(schedule_id)
    # Read after locking, or the joined rows could be older than the lock.
    return _with_rows(schedule_id)[0] if _locked(schedule_id) else None


def lock_or_refuse(schedule: Schedule) -> Schedule:
    if not (locked := lock(schedule.pk)):
        raise Refusal(_("The schedule has been deleted."))
    return locked


@prepared.select
def _lock_campaign_of(schedule_id: int) -> QuerySet[Campaign]:
    locking = Campaign.objects.select_for_update(no_key=True, of=["self"])
    return locking.filter(schedules=schedule_id)


@prepared.select
def _locked(schedule_id: int) -> QuerySet[Schedule]:
    return Schedule.objects.select_for_update(of=["self"]).filter(pk=schedule_id)


@prepared.select
def _with_rows(schedule_id: int) -> QuerySet[Schedule]:
    return beat_rows.with_rows(Schedule.objects.filter(pk=schedule_id))


def fire(schedule_id: int) -> None:
    seen = Schedule.objects.select_related("campaign__published").filter(pk=schedule_id).first()
    if not seen:
        return
    versions, now = due_times.versions_to_send(seen), clock.now()
    is_due = seen.next_start_at and seen.next_start_at <= now and not seen.feed_id
    with audience_reads.ahead(versions if is_due else [], versions if seen.local_time else []):
        _fire(schedule_id)


@transaction.atomic
def _fire(schedule_id: int) -> None:
    if not (schedule := lock(schedule_id)):
        return
    now = clock.now()
    if schedule.advanced_at and clock.is_ahead(schedule.advanced_at):
        _follow_clock_back(schedule, now)
    _record_paused(schedule, now)
    if _was_edited(schedule):
        _follow_edit(schedule, now)
    elif schedule.local_time:
        _follow_audience(schedule, now)
    if overdue := _overdue(schedule, now):
        *earlier, (due, start) = overdue
        _record_missed(schedule, [due for due, _start in earlier])
        if is_late(schedule, start, now) or len(overdue) == _MOST_AT_ONCE:
            _record_missed(schedule, [due])
        elif schedule.needs_new_text:
            occurrences.start_issue(schedule, due, now)
        elif schedule.feed_id:
            _ask_feed(schedule, due, now)
        else:
            occurrences.start(schedule, due, now)
        occurrences.share_with_misses(schedule, due)
        advance(schedule, after=due)


def is_late(schedule: Schedule, start: datetime, now: datetime) -> bool:
    return now - start > timedelta(minutes=schedule.lateness_minutes)


def announce_start(schedule: Schedule, is_resumed: bool = False) -> None:
    """Notifies the features before a schedule that may have been paused goes to work."""
    for listener in registry.added().schedule_starting:
        listener(schedule, is_resumed)


def stop_awaiting_feed(schedule: Schedule) -> None:
    schedule.occurrences.filter(outcome=_Outcome.READING).update(outcome=_Outcome.UNREAD)


def write_off_overdue(schedule: Schedule, now: datetime) -> None:
    """Record what is overdue as missed, where a change must not send anything by itself."""
    _record_paused(schedule, now)
    while not _was_edited(schedule) and (overdue := _overdue(schedule, now)):
        _record_missed(schedule, [due for due, _start in overdue])
        advance(schedule, after=overdue[-1][0])


def advance(schedule: Schedule, after: datetime, starting_after: datetime | None = None) -> None:
    schedule.fingerprint, schedule.problem = beat_rows.fingerprint(schedule), ""
    schedule.next_due_at = schedule.next_start_at = None
    schedule.advanced_at = max(filter(None, (schedule.advanced_at, clock.now())))
    try:
        for due, start in due_times.upcoming(schedule, after):
            if starting_after is None or start > starting_after:
                schedule.next_due_at, schedule.next_start_at = due, start
                break
    except Refusal as problem:
        schedule.problem = str(problem)
    schedule.save()


def start_afresh(schedule: Schedule, now: datetime) -> None:
    """A changed schedule goes on with the first time whose start has not passed."""
    advance(schedule, after=due_times.earliest_due(schedule, now), starting_after=now)


def carry_issues_over(schedule: Schedule, now: datetime) -> None:
    """Call it once the new rule is stored, and its skips and moves have been carried over."""
    if waiting := issues.waiting_for([schedule.pk], now):
        moved = due_times.moved_after(schedule, due_times.earliest_due(schedule, now))
        rule, zones = beat_rows.read(schedule), due_times.recipients_zones(schedule)
        dues = (due for due, _start in due_times.times_ahead(schedule, rule, zones, now, moved))
        issues.follow_rule(
            schedule,
            waiting,
            dues,
            due_times.recorded_after(schedule, now - due_times.WIDEST_ZONES),
        )


def look_at_all(now: datetime) -> None:
    last_look, last_change = Heartbeat.age("schedules"), PeriodicTasks.last_change()
    # A change may be committed a little after the time that it carries.
    is_changed = last_change and (now - last_change).total_seconds() < last_look + 5
    needs_a_look = Q(next_start_at__lte=now) | Q(advanced_at__gt=now + clock.SLACK)
    ids = list(Schedule.objects.filter(needs_a_look).values_list("pk", flat=True))
    if is_changed or last_look > _FULL_CHECK_SECONDS:
        Heartbeat.beat("schedules")
        ids += [s.pk for s in beat_rows.with_rows(Schedule.objects.all()) if _was_edited(s)]
        ids += _paused_one_offs(now).values_list("pk", flat=True)
        ids += _with_old_zones(now).values_list("pk", flat=True)
    for schedule_id in ids[_FIRED_BY_THE_SWEEP_ITSELF:][:100]:
        queues.publish(queues.FIRE, schedule_id=schedule_id)
    for schedule_id in ids[:_FIRED_BY_THE_SWEEP_ITSELF]:
        with logs.survived(f"Schedule {schedule_id}"):
            fire(schedule_id)


def _paused_one_offs(now: datetime) -> QuerySet[Schedule]:
    """The schedules whose start may have passed, and has no record yet."""
    paused = Schedule.objects.filter(paused=True).annotate(
        at=F("periodic_task__clocked__clocked_time")
    )
    record = Occurrence.objects.filter(schedule=OuterRef("pk"), due_at=OuterRef("at"))
    may_have_passed = Q(at__lte=now) | Q(local_time=True, at__lte=now + due_times.WIDEST_ZONES)
    return paused.filter(may_have_passed, ~Exists(record))


def _with_old_zones(now: datetime) -> QuerySet[Schedule]:
    """The schedules in local time that someone new in their audience could make start soon."""
    near = Schedule.objects.filter(local_time=True, next_due_at__lte=now + due_times.WIDEST_ZONES)
    return near.filter(advanced_at__lt=now - _ZONES_KEPT_FOR)


def _follow_audience(schedule: Schedule, now: datetime) -> None:
    """An audience's zones change with its tags, its people and the version that is published."""
    if schedule.next_due_at and schedule.next_start_at and schedule.next_start_at > now:
        start = due_times.start_of(
            schedule.next_due_at, beat_rows.read(schedule), due_times.recipients_zones(schedule)
        )
        schedule.next_start_at, schedule.advanced_at = max(start, now), now
        schedule.save(update_fields=["next_start_at", "advanced_at"])


def _record_paused(schedule: Schedule, now: datetime) -> None:
    """A repeating schedule goes on after a pause, but a one-off would end without a trace."""
    if not (schedule.paused and schedule.periodic_task and schedule.periodic_task.clocked):
        return
    rule = beat_rows.read(schedule)
    if rule.at and due_times.start_of(rule.at, rule, due_times.recipients_zones(schedule)) <= now:
        schedule.occurrences.get_or_create(due_at=rule.at, defaults={"outcome": _Outcome.PAUSED})
        occurrences.share_with_misses(schedule, rule.at)
        schedule.advanced_at = now
        schedule.save(update_fields=["advanced_at"])


def _follow_clock_back(schedule: Schedule, now: datetime) -> None:
    """Times that passed by a clock that was ahead are still to come, unless they were sent."""
    # What was due before a restore may have been sent, although its record says otherwise.
    restores = AuditEntry.objects.filter(action=AuditEntry.Action.RESTORE)
    since = max(now, restores.aggregate(last=Max("at"))["last"] or now)
    kept = (_Outcome.STARTED, *Occurrence.BY_STAFF)
    schedule.occurrences.filter(due_at__gt=since, run=None).exclude(outcome__in=kept).delete()
    schedule.advanced_at = now
    start_afresh(schedule, now)


def _was_edited(schedule: Schedule) -> bool:
    stored = (schedule.fingerprint, schedule.paused)
    return stored != (beat_rows.fingerprint(schedule), beat_rows.is_paused(schedule))


def _follow_edit(schedule: Schedule, now: datetime) -> None:
    if schedule.next_due_at and schedule.next_start_at and schedule.next_start_at <= now:
        _record_missed(schedule, [schedule.next_due_at])
    announce_start(schedule)
    if schedule.fingerprint != beat_rows.fingerprint(schedule):
        schedule.timed_at = now
    elif schedule.paused and (task := schedule.periodic_task) and earlier_runs.why_off(schedule):
        task.enabled = False
        task.save()
    schedule.paused = beat_rows.is_paused(schedule)
    with suppress(Refusal):  # a rule that cannot be read becomes the schedule's problem below
        rule = beat_rows.read(schedule)
        skips.carry_over(schedule, rule, now)
        schedule.zone = rule.zone.key
        carry_issues_over(schedule, now)
    start_afresh(schedule, now)


def _overdue(schedule: Schedule, now: datetime) -> list[tuple[datetime, datetime]]:
    if not schedule.next_due_at or not schedule.next_start_at or schedule.next_start_at > now:
        return []
    later = takewhile(
        lambda times: times[1] <= now, due_times.upcoming(schedule, schedule.next_due_at)
    )
    return list(
        islice(chain([(schedule.next_due_at, schedule.next_start_at)], later), _MOST_AT_ONCE)
    )


def _record_missed(schedule: Schedule, dues: list[datetime]) -> None:
    missed = [Occurrence(schedule=schedule, due_at=due, outcome=_Outcome.MISSED) for due in dues]
    Occurrence.objects.bulk_create(missed, ignore_conflicts=True)


def _ask_feed(schedule: Schedule, due: datetime, now: datetime) -> None:
    """Nothing here may wait for the network, so `feed_runs` takes the occurrence from here."""
    stop_awaiting_feed(schedule)
    schedule.occurrences.create(due_at=due, outcome=_Outcome.READING)
    Feed.objects.filter(schedules=schedule).update(due_at=now)
    queues.publish_on_commit(queues.READ_FEED, feed_id=schedule.feed_id)
