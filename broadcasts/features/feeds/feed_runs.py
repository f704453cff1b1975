"""The occurrences of schedules with a feed. Each waits here until its feed has been read."""

from contextlib import suppress
from datetime import datetime, timedelta

from django.db import transaction

from broadcasts.features.feeds import actions, feed_reader, item_batches
from broadcasts.models import Feed, Occurrence, Run, Schedule, Version
from broadcasts.runtime import queues
from broadcasts.scheduling import beat_rows, due_times, firing, occurrences
from broadcasts.sending import audience_reads
from broadcasts.team.actors import SCHEDULER
from subscribers import clock, leases
from subscribers.errors import Refusal

_Outcome = Occurrence.Outcome
_LEASE_SECONDS = 40
_AFTER_FAILURE = timedelta(minutes=5)
_MOST_WOKEN = 20


def wake_due(now: datetime) -> None:
    leases.end_lapsed(Feed.objects.filter(due_at__lte=now))
    due = feed_reader.in_use().filter(due_at__lte=now, lease_token=None).order_by("due_at")
    for feed_id in due.values_list("pk", flat=True)[:_MOST_WOKEN]:
        queues.publish(queues.READ_FEED, feed_id=feed_id)


def work_on(feed_id: int) -> None:
    due = Feed.objects.filter(pk=feed_id, due_at__lte=clock.now())
    with leases.leased(due, _LEASE_SECONDS) as lease:
        if lease and (feed := lease.held.first()):
            _read(feed, lease)


def _read(feed: Feed, lease: leases.Lease[Feed]) -> None:
    awaiting = Occurrence.objects.filter(schedule__feed=feed, outcome=_Outcome.READING)
    earlier = list(awaiting.order_by("due_at"))  # a later one needs a later reading
    feed_reader.refresh(feed)
    for occurrence in earlier:
        with suppress(item_batches.Outdated):
            _settle(occurrence)
    with lease.step() as read:
        rest = _AFTER_FAILURE if read.problem else actions.READ_EVERY
        lease.held.update(due_at=clock.now() + (timedelta() if awaiting.exists() else rest))


def _settle(occurrence: Occurrence) -> None:
    seen = beat_rows.with_rows(Schedule.objects.filter(pk=occurrence.schedule_id)).first()
    if not seen or not seen.feed:
        return
    # Before the lock, because it fills the message in many times.
    version = seen.campaign.published
    batch = item_batches.next_of(seen.feed, version) if version else None
    sent, zoned = [version] if batch else [], [version] if seen.local_time else []
    with audience_reads.ahead(sent, zoned), transaction.atomic():
        schedule = firing.lock(seen.pk)
        still_open = Occurrence.objects.filter(pk=occurrence.pk, outcome=_Outcome.READING)
        if not schedule or schedule.campaign.published != version or not still_open.exists():
            return
        try:
            if not occurrences.join_run(schedule, occurrence):
                _start(schedule, seen.feed, occurrence, batch)
        except item_batches.Outdated:
            raise
        except Refusal as problem:
            occurrence.outcome, occurrence.detail = _Outcome.REFUSED, str(problem)
        occurrence.save()
        occurrences.share_with_misses(schedule, occurrence.due_at)
        if due_times.runs_left(schedule) == 0:
            firing.advance(schedule, after=occurrence.due_at)


def _start(
    schedule: Schedule, feed: Feed, occurrence: Occurrence, batch: item_batches.Batch | None
) -> None:
    if not batch:
        occurrence.outcome = _Outcome.UNREAD if feed.problem else _Outcome.EMPTY
        occurrence.detail = feed.problem
        return

    def start_run(version: Version, key: str, local_time: str) -> Run:
        return item_batches.start(feed, batch, version, key, SCHEDULER, local_time)

    zones, now = due_times.recipients_zones(schedule), clock.now()
    start = due_times.start_of(occurrence.due_at, beat_rows.read(schedule), zones)
    if schedule.paused:
        occurrence.outcome = _Outcome.PAUSED
    elif firing.is_late(schedule, start, now):
        occurrence.outcome = _Outcome.MISSED
    else:
        occurrences.start_unless_busy(schedule, occurrence, now, start_run)
