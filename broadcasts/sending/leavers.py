"""Unsubscribes and blocks, credited to the run whose message came just before."""

from collections import defaultdict
from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.db.models import F

from broadcasts.models import Delivery, Run
from broadcasts.sending import lifecycle, policy
from subscribers import consent
from subscribers.models import Reachability, Status, Subscriber

_CREDITED_WITHIN = timedelta(days=1)


@transaction.atomic
def unsubscribe(subscriber: Subscriber, cause: consent.Cause) -> bool:
    was_active = _is_active(subscriber)
    holds = consent.unsubscribe(subscriber, cause)
    if holds and was_active:
        _credit(subscriber, Status.UNSUBSCRIBED, cause)
    return holds


@transaction.atomic
def lose(subscriber: Subscriber, reachability: Reachability, cause: consent.Cause) -> None:
    was_active = _is_active(subscriber)
    holds = consent.set_reachability(subscriber, reachability, cause)
    if holds and was_active and reachability == Reachability.BLOCKED:
        _credit(subscriber, Status.BLOCKED, cause)


def _is_active(subscriber: Subscriber) -> bool:
    return Subscriber.objects.filter(Status.ACTIVE.condition, pk=subscriber.pk).exists()


def _credit(subscriber: Subscriber, leaving: Status, cause: consent.Cause) -> None:
    if last := last_deliveries({subscriber.pk: cause.at}):
        # After the commit, because the subscriber is locked now. A sender locks the run first and
        # the subscriber later, and the two would wait for each other.
        transaction.on_commit(partial(write_credits, last, leaving), robust=True)


def last_deliveries(left_at: dict[int, datetime]) -> dict[int, list[int]]:
    """By run, the deliveries after which these subscribers left."""
    recent = Delivery.objects.filter(
        policy.MAY_DRIVE_AWAY,
        subscriber__in=left_at,
        state=Delivery.State.SENT,
        at__gt=min(left_at.values()) - _CREDITED_WITHIN,
    )
    rows = recent.order_by("at").values_list("subscriber", "at", "run", "pk")
    last = {
        person: (run_id, pk)
        for person, at, run_id, pk in rows
        if at and at > left_at[person] - _CREDITED_WITHIN
    }
    by_run = defaultdict(list)
    for run_id, pk in last.values():
        by_run[run_id].append(pk)
    return by_run


@transaction.atomic
def write_credits(by_run: dict[int, list[int]], leaving: Status) -> None:
    counter = "blocks" if leaving is Status.BLOCKED else "unsubscribes"
    for run_id in sorted(by_run):
        lifecycle.lock(run_id)
    for run_id, ids in by_run.items():
        if count := Delivery.objects.filter(pk__in=ids, followed_by="").update(followed_by=leaving):
            Run.objects.filter(pk=run_id).update(**{counter: F(counter) + count})
