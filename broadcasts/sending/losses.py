"""Marks the people whom deliveries found gone, in batches, and outside the sender's tick.

A tick stores each as a `Loss` along with the delivery's outcome, so no crash can part the two.
"""

import time
from collections import defaultdict
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from broadcasts.models import Loss
from broadcasts.sending import leavers
from subscribers import batches, consent, prepared
from subscribers.models import ConsentEvent, Reachability, Route, Status, Subscriber

_SLICE_SECONDS = 1


def store(gone: dict[tuple[int, int], Reachability], now: datetime) -> None:
    """`gone` is by run and subscriber."""
    if not gone:
        return
    known = {"at": now, "last_event_id": max(_last_event_id(), default=0)}
    rows = [
        {"run_id": run_id, "subscriber_id": subscriber_id, "reachability": reachability, **known}
        for (run_id, subscriber_id), reachability in gone.items()
    ]
    batches.insert(Loss, rows)


@prepared.select
def _last_event_id() -> QuerySet[ConsentEvent, int]:
    return ConsentEvent.objects.order_by("-pk").values_list("pk", flat=True)[:1]


def settle_due(now: datetime) -> None:
    deadline = time.monotonic() + _SLICE_SECONDS
    for position, ids in enumerate(batches.of_ids(Loss.objects.all())):
        if position:
            batches.let_others_write()
        free = Loss.objects.filter(pk__in=ids).select_for_update(skip_locked=True).order_by("pk")
        # Apart, because one locks subscribers, and the other runs.
        _mark(free.filter(is_marked=False))
        _credit(free.filter(is_marked=True))
        # Senders keep adding a few, which can wait for the next sweep.
        if len(ids) < batches.size() or time.monotonic() > deadline:
            return


@transaction.atomic
def _mark(unmarked: QuerySet[Loss]) -> None:
    if not (losses := list(unmarked)):
        return
    people = Subscriber.objects.filter(pk__in={loss.subscriber_id for loss in losses})
    locked = people.select_for_update(no_key=True).order_by("pk")
    not_erased = set(locked.values_list("pk", flat=True))
    active = set(people.filter(Status.ACTIVE.condition).values_list("pk", flat=True))
    overtaken = _overtaken(losses)

    together: dict[tuple[datetime, str], list[int]] = defaultdict(list)
    to_credit = []
    for loss in losses:
        if loss.subscriber_id in not_erased and loss.pk not in overtaken:
            together[loss.at, loss.reachability].append(loss.subscriber_id)
            if loss.subscriber_id in active and loss.reachability == Reachability.BLOCKED:
                to_credit.append(loss.pk)
            active.discard(loss.subscriber_id)
    for (at, reachability), ids in together.items():
        _set_reachability(ids, Reachability(reachability), consent.Cause(Route.DELIVERY, at))
    Loss.objects.filter(pk__in=to_credit).update(is_marked=True)
    Loss.objects.filter(pk__in=[loss.pk for loss in losses], is_marked=False).delete()


def _set_reachability(ids: list[int], reachability: Reachability, cause: consent.Cause) -> None:
    differing = Subscriber.objects.filter(pk__in=ids).exclude(reachability=reachability)
    changing = list(differing.values_list("pk", flat=True))
    kind = consent.Kind(reachability.value)
    consent.record_many(list(set(ids).difference(changing)), kind, cause, changed=False)
    consent.record_many(changing, kind, cause)
    if changing:
        differing.update(reachability=reachability)


def _overtaken(losses: list[Loss]) -> set[int]:
    """The losses of people who have been heard of since, as when they came straight back."""
    news = ConsentEvent.objects.filter(
        subscriber__in={loss.subscriber_id for loss in losses},
        subject="reachability",
        pk__gt=min(loss.last_event_id for loss in losses),
    )
    by_person = defaultdict(list)
    for event in news.exclude(route=Route.DELIVERY):
        by_person[event.subscriber_id].append(event)
    return {
        loss.pk
        for loss in losses
        for event in by_person[loss.subscriber_id]
        # Telegram gives whole seconds.
        if event.pk > loss.last_event_id and event.at >= loss.at.replace(microsecond=0)
    }


@transaction.atomic
def _credit(marked: QuerySet[Loss]) -> None:
    if losses := list(marked):
        left_at = {loss.subscriber_id: loss.at for loss in losses}
        leavers.write_credits(leavers.last_deliveries(left_at), Status.BLOCKED)
        Loss.objects.filter(pk__in=[loss.pk for loss in losses]).delete()
