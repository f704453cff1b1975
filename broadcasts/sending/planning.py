"""Writes a run's deliveries a chunk at a time. Its task also serves `requeuing` and `skipping`."""

import time
from collections.abc import Callable
from datetime import datetime

from django.db import IntegrityError, connection, transaction
from django.db.models import F, Max, Value

from broadcasts.models import Delivery, PauseReason, Run
from broadcasts.runtime import queues
from broadcasts.sending import arms, chunks, requeuing, senders, skipping
from subscribers import batches, clock, selection
from subscribers.leases import Lease, leased
from subscribers.rows import assign

LEASE_SECONDS = 5
_SLICE_SECONDS = 1

_State = Delivery.State


def last_subscriber_id(bot_id: int) -> int:
    return selection.selected({"bot": bot_id}).aggregate(last=Max("pk"))["last"] or 0


def has_work(run: Run, now: datetime) -> bool:
    if not run.planned:
        is_crashing = run.state == Run.State.PAUSED and run.pause_reason == PauseReason.CRASHES
        return not is_crashing and not _waits_for_requests_in_flight(run)
    return requeuing.has_work(run) or skipping.has_work(run, now) or arms.has_work(run)


def work_on(run_id: int, seconds: float = _SLICE_SECONDS) -> None:
    """Do at least one step, and leave what does not fit to another task."""
    deadline = time.monotonic() + seconds
    row = Run.objects.filter(pk=run_id, ended_at=None)
    with leased(row, LEASE_SECONDS) as lease:
        if not lease:
            return
        run = Run.objects.select_related("bot", "version").get(pk=run_id)
        while has_work(run, clock.now()):
            step = _next_step(run)
            try:
                step(run, lease)
            except IntegrityError:  # one of the chunk was erased meanwhile
                step(run, lease)
            if time.monotonic() > deadline:
                break
            batches.let_others_write()
    senders.wake()
    if has_work(run, clock.now()):
        queues.publish(queues.PLAN, run_id=run_id)


def complete(run: Run) -> None:
    with leased(Run.objects.filter(pk=run.pk), LEASE_SECONDS) as lease:
        while lease and not run.planned:
            _plan_chunk(run, lease)


def _next_step(run: Run) -> Callable[[Run, Lease[Run]], None]:
    if not run.planned:
        return _plan_chunk
    if requeuing.has_work(run):
        return requeuing.step
    return skipping.skip_chunk if skipping.has_work(run, clock.now()) else arms.release_chunk


def _waits_for_requests_in_flight(run: Run) -> bool:
    """A child run must see what its parent and its siblings were sending when it started."""
    if not run.parent_id:
        return False
    family = [run.parent_id, *Run.objects.filter(parent=run.parent_id).values_list("pk", flat=True)]
    in_flight = Delivery.objects.filter(run__in=family, state=_State.SENDING)
    return in_flight.filter(at__lte=run.started_at).exists()


def _plan_chunk(run: Run, lease: Lease[Run]) -> None:
    now = clock.now()
    with lease.kept_alive():
        step = [chunks.of_parent(run, now)] if run.parent_id else chunks.of_audience(run, now)
    progress = {
        "plan_start": run.plan_start,
        "plan_pass": int(step[-1].next_pass),
        "plan_cursor": step[-1].end,
        "planned": step[-1].is_last,
    }
    with transaction.atomic():
        added = sum(
            batches.insert_from(Delivery, each.rows, run_id=Value(run.pk), **each.columns)
            for each in step
        )
        if connection.vendor == "postgresql":
            # Foreign keys are otherwise checked at the commit, which is slow. By then the step
            # below has locked the run's row, which senders need ten times a second.
            connection.check_constraints()
            with connection.cursor() as cursor:
                # No need to wait for the disk. After a crash this chunk is planned again, and
                # a claim of any of its rows makes it durable before that row is sent.
                cursor.execute("SET LOCAL synchronous_commit = off")
        with lease.step():
            Run.objects.filter(pk=run.pk).update(**progress, recipients=F("recipients") + added)
    assign(run, progress | {"recipients": run.recipients + added})
