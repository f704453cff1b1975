"""The occurrences of schedules with a feed. Each waits here until its feed has been read."""

from contextlib import suppress
from datetime import datetime, timedelta

from django.db import transaction
from django.utils.translation import gettext as _

from broadcasts.feeds import batches, managing, reading
from broadcasts.models import Feed, Occurrence, Schedule
from broadcasts.runtime import queues
from broadcasts.scheduling import beat_rows, firing
from broadcasts.team.actors import SCHEDULER
from subscribers import clock
from subscribers.errors import Refusal

_Outcome = Occurrence.Outcome
_LONGEST_READING = timedelta(seconds=40)
_AFTER_FAILURE = timedelta(minutes=5)
_MOST_WOKEN = 20


def wake_due(now: datetime) -> None:
    due = managing.in_use().filter(due_at__lte=now).order_by("due_at")
    for feed_id in due.values_list("pk", flat=True)[:_MOST_WOKEN]:
        queues.publish(queues.READ_FEED, feed_id=feed_id)


def work_on(feed_id: int) -> None:
    row, now = Feed.objects.filter(pk=feed_id), clock.now()
    is_mine = row.filter(due_at__lte=now).update(due_at=now + _LONGEST_READING)
    if not (is_mine and (feed := row.first())):
        return
    awaiting = Occurrence.objects.filter(schedule__feed=feed, outcome=_Outcome.READING)
    earlier = list(awaiting.order_by("due_at"))  # a later one needs a later reading
    reading.refresh(feed)
    for occurrence in earlier:
        with suppress(batches.Outdated):
            _settle(occurrence)
    with transaction.atomic():
        if feed := reading.lock(feed_id):
            rest = _AFTER_FAILURE if feed.problem else managing.READ_EVERY
            row.update(due_at=clock.now() + (timedelta() if awaiting.exists() else rest))


def _settle(occurrence: Occurrence) -> None:
    seen = beat_rows.with_rows(Schedule.objects.filter(pk=occurrence.schedule_id)).first()
    if not seen or not seen.feed:
        return
    # Before the lock, because it fills the message in many times.
    version = seen.campaign.published
    batch = batches.next_of(seen.feed, version) if version else None
    with transaction.atomic():
        schedule = firing.lock(seen.pk)
        still_open = Occurrence.objects.filter(pk=occurrence.pk, outcome=_Outcome.READING)
        if not schedule or schedule.campaign.published != version or not still_open.exists():
            return
        try:
            occurrence.outcome = _start(schedule, seen.feed, occurrence, batch)
        except batches.Outdated:
            raise
        except Refusal as problem:
            occurrence.outcome, occurrence.detail = _Outcome.REFUSED, str(problem)
        occurrence.save()
        if firing.runs_left(schedule) == 0:
            firing.advance(schedule, after=occurrence.due_at)


def _start(
    schedule: Schedule, feed: Feed, occurrence: Occurrence, batch: batches.Batch | None
) -> Occurrence.Outcome:
    if not (version := schedule.campaign.published):
        raise Refusal(_("The campaign has no published version."))
    if not batch:
        occurrence.detail = feed.problem
        return _Outcome.UNREAD if feed.problem else _Outcome.EMPTY
    if schedule.paused:
        return _Outcome.PAUSED
    due, rule, now = occurrence.due_at, beat_rows.read(schedule), clock.now()
    if firing.is_late(schedule, firing.start_of(due, rule, firing.recipients_zones(schedule)), now):
        return _Outcome.MISSED
    if firing.previous_is_sending(schedule, now):
        return _Outcome.OVERLAPPED
    wall = firing.wall_time(due, rule) if schedule.local_time else ""
    key = firing.key_of(schedule, due)
    occurrence.run = batches.start(feed, batch, version, key, SCHEDULER, wall)
    return _Outcome.STARTED
