"""A run's totals by state and reason."""

from collections import Counter
from datetime import datetime

from django.db.models import Count, QuerySet

from broadcasts.models import Delivery, Run
from subscribers import clock

Totals = list[tuple[str, str, int]]
_State = Delivery.State
_COUNTED_FROM_ROWS = (_State.FAILED, _State.SKIPPED, _State.UNKNOWN, _State.SENDING)


def totals(run: Run) -> Totals:
    return run.totals if run.ended_at else _so_far(run)


def by_state(totals: Totals) -> Counter[str]:
    counts = Counter(dict.fromkeys(_State.values, 0))
    for state, _reason, count in totals:
        counts[state] += count
    return counts


def count_ledger(run: Run) -> Totals:
    return _grouped(run.deliveries.all())


def waiting(run: Run, now: datetime) -> QuerySet[Delivery]:
    return run.deliveries.filter(state=_State.PENDING, due_at__gt=now).exclude(reason="")


def _so_far(run: Run) -> Totals:
    """Asked every second by a live report, so the two large groups come from counters."""
    counters = Run.objects.filter(pk=run.pk)
    # Later states first, so that a delivery which moves on meanwhile counts once, as pending.
    found = [(_State.SENT.value, "", counters.values_list("sent", flat=True).get())]
    for state in _COUNTED_FROM_ROWS:  # one query for all would make PostgreSQL read the whole run
        found += _grouped(run.deliveries.filter(state=state))
    found += _grouped(waiting(run, clock.now()))
    rest = counters.values_list("recipients", flat=True).get() - sum(row[2] for row in found)
    return sorted(row for row in [*found, (_State.PENDING.value, "", rest)] if row[2] > 0)


def _grouped(deliveries: QuerySet[Delivery]) -> Totals:
    return sorted(deliveries.values_list("state", "reason").annotate(Count("pk")).order_by())
