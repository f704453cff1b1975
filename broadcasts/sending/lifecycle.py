"""The changes of a run's state that the engine makes by itself."""

import logging
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from broadcasts import registry
from broadcasts.models import Bounce, Delivery, PauseReason, Run
from broadcasts.runtime import logs
from broadcasts.sending import feed_items, progress
from subscribers import clock, prepared

logger = logging.getLogger(__name__)


def lock(run_id: int) -> Run:
    if not (found := _locked(run_id)):
        raise Run.DoesNotExist
    return found[0]


@prepared.select
def _locked(run_id: int) -> QuerySet[Run]:
    return Run.objects.select_for_update(no_key=True).defer("timeline").filter(pk=run_id)


def pause(run: Run, reason: PauseReason, detail: str = "") -> None:
    """`run` must be locked."""
    if run.state == Run.State.SENDING:
        run.state, run.pause_reason, run.pause_detail = Run.State.PAUSED, reason, detail
        run.notice_due = reason != PauseReason.STAFF and run.started_by_id is not None
        run.save(update_fields=["state", "pause_reason", "pause_detail", "notice_due"])
        _announce(run, f"{reason} {detail}")


def resume(run: Run) -> None:
    """`run` must be locked and paused."""
    run.state, run.pause_reason, run.pause_detail = Run.State.SENDING, "", ""
    # Whatever was counted towards a pause starts again.
    run.failure_streak = run.unknown_probes = run.send_lapses = run.reuploads = run.lapses = 0
    run.refused_ids = []
    run.save()


def reopen(run: Run) -> None:
    """Call this, with `run` locked, whenever a closed delivery changes."""
    if run.state == Run.State.FINISHED:
        run.state = Run.State.SENDING
        feed_items.take_again(run)
    run.ended_at = None
    run.reopenings += 1  # tells `end_if_done` that a count which it began earlier is stale
    run.save(update_fields=["state", "ended_at", "reopenings"])


def is_expired(run: Run, now: datetime) -> bool:
    return run.expires_at is not None and run.expires_at <= now


def is_withdrawn(run: Run) -> bool:
    """Whether what the run has left to send is no longer wanted."""
    if run.state == Run.State.CANCELLED:
        return True
    if run.kind == Run.Kind.SEND:
        return run.children.filter(kind=Run.Kind.RECALL).exists()
    if run.kind == Run.Kind.CORRECT:
        return Run.objects.filter(parent=run.parent_id, pk__gt=run.pk).exists()
    return False


def has_open_deliveries(run: Run) -> bool:
    # One state at a time, so that each is a single index probe whatever the statistics say.
    return any(_first_in_state(run.pk, state=state) for state in Delivery.OPEN)


@prepared.select
def _first_in_state(run_id: int, *, state: str) -> QuerySet[Delivery, tuple[int]]:
    return Delivery.objects.filter(run=run_id, state=state).order_by("due_at").values_list("pk")[:1]


def end_if_done(run: Run) -> None:
    if not run.planned or run.takes_until or has_open_deliveries(run):
        return
    if run.state == Run.State.PAUSED and not run.is_rolling:
        return
    if Bounce.objects.filter(run_id=run.pk).exists():  # so that whoever hears of the end sees them
        return
    # Counted before locking, because a million rows take too long to count under a lock.
    totals = progress.count_ledger(run)
    with transaction.atomic():
        current = lock(run.pk)
        unchanged = (current.reopenings, current.state) == (run.reopenings, run.state)
        is_open = any(total.state in Delivery.OPEN for total in totals)
        if current.ended_at or is_open or not unchanged:
            return
        if current.state != Run.State.CANCELLED:
            current.state, current.pause_reason = Run.State.FINISHED, ""
        current.totals, current.ended_at = totals, clock.now()
        current.notice_due = current.started_by_id is not None
        current.save(update_fields=["state", "pause_reason", "totals", "ended_at", "notice_due"])
        if not current.is_rolling:
            feed_items.settle(current, totals)
            _announce(current, [tuple(total) for total in totals])


def _announce(run: Run, detail: object) -> None:
    logger.info("The run is %s: %s", run.state, detail, extra=logs.about(run))
    for listener in registry.added().run_listeners:
        listener(run)
