"""Closes pending deliveries unsent, such as those of a run that was cancelled or has expired."""

from datetime import datetime

from django.db.models import Case, F, Q, QuerySet, Value, When

from broadcasts.models import Delivery, Reason, Run
from broadcasts.models.reasons import UNCLEAR
from broadcasts.sending import lifecycle
from subscribers import batches, clock
from subscribers.leases import Lease

_CALLED_OFF = (Reason.CANCELLED, Reason.EXPIRED)


def skip(pending: QuerySet[Delivery], reason: Reason, now: datetime) -> None:
    """A retry that is called off has still failed, and one that may have arrived stays unknown."""
    is_unclear = Q(earlier_reason__in=UNCLEAR)
    is_as_before = ~Q(earlier_reason="") if reason in _CALLED_OFF else is_unclear
    pending.update(
        state=Case(
            When(is_unclear, then=Value(Delivery.State.UNKNOWN)),
            When(is_as_before, then=Value(Delivery.State.FAILED)),
            default=Value(Delivery.State.SKIPPED),
        ),
        reason=Case(When(is_as_before, then=F("earlier_reason")), default=Value(reason)),
        at=Case(When(is_as_before, then=F("at")), default=Value(now)),
    )


def has_work(run: Run, now: datetime) -> bool:
    return _cut_short_by(run, now) is not None and _pending_ids(run).first() is not None


def skip_chunk(run: Run, lease: Lease[Run]) -> None:
    ids = list(_pending_ids(run)[: batches.size()])
    with lease.step():
        now = clock.now()
        if reason := _cut_short_by(run, now):
            skip(Delivery.objects.filter(pk__in=ids, state=Delivery.State.PENDING), reason, now)


def _pending_ids(run: Run) -> "QuerySet[Delivery, int]":
    pending = run.deliveries.filter(state=Delivery.State.PENDING)
    return pending.order_by("due_at").values_list("pk", flat=True)


def _cut_short_by(run: Run, now: datetime) -> Reason | None:
    if run.state == Run.State.CANCELLED:
        return Reason.CANCELLED
    return Reason.EXPIRED if lifecycle.is_expired(run, now) else None
