"""Finds each subscriber's deliveries in some runs, for a condition on subscribers."""

from django.db.models import F, OuterRef, QuerySet

from broadcasts.models import Delivery, Run

_MOST_LOOKED_UP = 8


def theirs(runs: QuerySet[Run]) -> QuerySet[Delivery]:
    ids = list(runs.values_list("pk", flat=True))
    own = Delivery.objects.filter(subscriber=OuterRef("pk"))
    if len(ids) <= _MOST_LOOKED_UP:
        return own.filter(run__in=ids)
    # The ledger's key jumps to the first run. The sum keeps it from looking up each of hundreds.
    between = own.filter(run__gte=min(ids), run__lte=max(ids))
    return between.alias(of_run=F("run") + 0).filter(of_run__in=ids)
