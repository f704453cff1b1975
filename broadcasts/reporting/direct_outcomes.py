"""Passes on how direct messages ended, to the features that wait for them.

Many steps can close a delivery. None of them has to say so: an index holds each row whose state
differs from the one that was last reported.
"""

import time
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import F

from broadcasts import registry
from broadcasts.models import Bounce, Delivery
from broadcasts.models.delivery import IS_UNREPORTED
from subscribers import batches
from subscribers.models import Subscriber

_SLICE_SECONDS = 1


class Outcome(NamedTuple):
    """A direct message's delivery. Its subscriber is locked while listeners hear of it."""

    pk: int
    run_id: int
    direct_id: int
    subscriber_id: int | None
    state: str


def report_due(now: datetime) -> None:
    deadline = time.monotonic() + _SLICE_SECONDS
    unreported = Delivery.objects.filter(IS_UNREPORTED).exclude(state=Delivery.State.SENDING)
    # Whoever was found gone is marked first, or their automation would take its next step.
    unreported = unreported.exclude(subscriber__in=Bounce.objects.values("subscriber_id"))
    for ids in batches.of_ids(unreported):
        with transaction.atomic():
            locked = unreported.filter(pk__in=ids).select_for_update(skip_locked=True)
            _report([Outcome(*row) for row in locked.order_by("pk").values_list(*Outcome._fields)])
        if time.monotonic() > deadline:
            return
        batches.let_others_write()


def _report(rows: list[Outcome]) -> None:
    # Someone who is being erased is locked, and waiting for them could deadlock. They come later.
    people = Subscriber.objects.filter(pk__in={row.subscriber_id for row in rows}).order_by("pk")
    free = set(people.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True))
    rows = [row for row in rows if not row.subscriber_id or row.subscriber_id in free]
    Delivery.objects.filter(pk__in=[row.pk for row in rows]).update(reported_state=F("state"))

    closed = [row for row in rows if row.state not in Delivery.OPEN]
    for listener in registry.added().outcome_listeners:
        listener(closed)
