"""Closes the pending deliveries of a run that was cancelled or has expired."""

from datetime import datetime

from django.db.models import QuerySet

from broadcasts.models import Delivery, Reason, Run
from broadcasts.sending import lifecycle
from subscribers import batches, clock
from subscribers.leases import Lease


def has_work(run: Run, now: datetime) -> bool:
    return _cut_short_by(run, now) is not None and _pending_ids(run).first() is not None


def skip_chunk(run: Run, lease: Lease[Run]) -> None:
    ids = list(_pending_ids(run)[: batches.size()])
    with lease.step():
        now = clock.now()
        if reason := _cut_short_by(run, now):
            Delivery.objects.filter(pk__in=ids, state=Delivery.State.PENDING).update(
                state=Delivery.State.SKIPPED, reason=reason, at=now
            )


def _pending_ids(run: Run) -> "QuerySet[Delivery, int]":
    pending = run.deliveries.filter(state=Delivery.State.PENDING)
    return pending.order_by("due_at").values_list("pk", flat=True)


def _cut_short_by(run: Run, now: datetime) -> Reason | None:
    if run.state == Run.State.CANCELLED:
        return Reason.CANCELLED
    return Reason.EXPIRED if lifecycle.is_expired(run, now) else None
