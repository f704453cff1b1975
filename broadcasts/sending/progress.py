"""A run's totals by state and reason."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, QuerySet

from broadcasts.models import Delivery, Run
from subscribers import clock


class Total(NamedTuple):
    state: str
    reason: str
    deliveries: int


Totals = list[Total]
_State = Delivery.State
_COUNTED_FROM_ROWS = (_State.FAILED, _State.SKIPPED, _State.UNKNOWN, _State.SENDING)


def totals(run: Run) -> Totals:
    if run.ended_at:
        return [Total(*stored) for stored in run.totals]
    return _so_far(run)


def by_state(totals: Totals) -> Counter[str]:
    counts = Counter(dict.fromkeys(_State.values, 0))
    for total in totals:
        counts[total.state] += total.deliveries
    return counts


def count_ledger(run: Run) -> Totals:
    return _grouped(run.deliveries.all())


def waiting(run: Run, now: datetime) -> QuerySet[Delivery]:
    return run.deliveries.filter(state=_State.PENDING, due_at__gt=now).exclude(reason="")


def _so_far(run: Run) -> Totals:
    """Asked every second by a live report, so the two large groups come from counters."""
    counters = Run.objects.filter(pk=run.pk)
    # Deliveries change between these queries. Final states are counted first, so one that moves on
    # is missed by both counts, and shows as pending. In the other order it would count twice.
    found = [Total(_State.SENT.value, "", counters.values_list("sent", flat=True).get())]
    for state in _COUNTED_FROM_ROWS:  # one query for all would make PostgreSQL read the whole run
        found += _grouped(run.deliveries.filter(state=state))
    found += _grouped(waiting(run, clock.now()))
    recipients = counters.values_list("recipients", flat=True).get()
    found.append(Total(_State.PENDING.value, "", recipients - by_state(found).total()))
    return sorted(total for total in found if total.deliveries > 0)


def _grouped(deliveries: QuerySet[Delivery]) -> Totals:
    rows = deliveries.values_list("state", "reason").annotate(Count("pk")).order_by()
    return sorted(Total(*row) for row in rows)
