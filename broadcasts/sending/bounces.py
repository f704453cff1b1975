"""Marks the people whom deliveries found gone, in batches, and outside the sender's tick.

A tick stores each as a `Bounce` along with the delivery's outcome, so no crash can part the two.
"""

import time
from collections import defaultdict
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from broadcasts.models import Bounce
from broadcasts.sending import leavers
from subscribers import batches, consent, locks, prepared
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
    batches.insert(Bounce, rows)


@prepared.select
def _last_event_id() -> QuerySet[ConsentEvent, int]:
    return ConsentEvent.objects.order_by("-pk").values_list("pk", flat=True)[:1]


def settle_due(now: datetime) -> None:
    deadline = time.monotonic() + _SLICE_SECONDS
    for position, ids in enumerate(batches.of_ids(Bounce.objects.all())):
        if position:
            batches.let_others_write()
        free = Bounce.objects.filter(pk__in=ids).select_for_update(skip_locked=True).order_by("pk")
        # Apart, because one locks subscribers, and the other runs.
        _mark(free.filter(is_marked=False))
        _credit(free.filter(is_marked=True))
        # Senders keep adding a few, which can wait for the next sweep.
        if len(ids) < batches.size() or time.monotonic() > deadline:
            return


@transaction.atomic
def _mark(unmarked: QuerySet[Bounce]) -> None:
    if not (bounces := list(unmarked)):
        return
    not_erased = set(locks.lock({bounce.subscriber_id for bounce in bounces}))
    people = Subscriber.objects.filter(pk__in=not_erased)
    active = set(people.filter(Status.ACTIVE.condition).values_list("pk", flat=True))
    overtaken = _overtaken(bounces)

    together: dict[tuple[datetime, str], list[int]] = defaultdict(list)
    to_credit = []
    for bounce in bounces:
        if bounce.subscriber_id in not_erased and bounce.pk not in overtaken:
            together[bounce.at, bounce.reachability].append(bounce.subscriber_id)
            if bounce.subscriber_id in active and bounce.reachability == Reachability.BLOCKED:
                to_credit.append(bounce.pk)
            active.discard(bounce.subscriber_id)
    for (at, reachability), ids in together.items():
        _set_reachability(ids, Reachability(reachability), consent.Cause(Route.DELIVERY, at))
    Bounce.objects.filter(pk__in=to_credit).update(is_marked=True)
    Bounce.objects.filter(pk__in=[bounce.pk for bounce in bounces], is_marked=False).delete()


def _set_reachability(ids: list[int], reachability: Reachability, cause: consent.Cause) -> None:
    differing = Subscriber.objects.filter(pk__in=ids).exclude(reachability=reachability)
    changing = list(differing.values_list("pk", flat=True))
    kind = consent.Kind(reachability.value)
    consent.record_many(list(set(ids).difference(changing)), kind, cause, changed=False)
    consent.record_many(changing, kind, cause)
    if changing:
        differing.update(reachability=reachability)


def _overtaken(bounces: list[Bounce]) -> set[int]:
    """The bounces of people who have been heard of since, as when they came straight back."""
    news = ConsentEvent.objects.filter(
        subscriber__in={bounce.subscriber_id for bounce in bounces},
        subject="reachability",
        pk__gt=min(bounce.last_event_id for bounce in bounces),
    )
    by_person = defaultdict(list)
    for event in news.exclude(route=Route.DELIVERY):
        by_person[event.subscriber_id].append(event)
    return {
        bounce.pk
        for bounce in bounces
        for event in by_person[bounce.subscriber_id]
        # Telegram gives whole seconds.
        if event.pk > bounce.last_event_id and event.at >= bounce.at.replace(microsecond=0)
    }


@transaction.atomic
def _credit(marked: QuerySet[Bounce]) -> None:
    if bounces := list(marked):
        left_at = {bounce.subscriber_id: bounce.at for bounce in bounces}
        leavers.write_credits(leavers.last_deliveries(left_at), Status.BLOCKED)
        Bounce.objects.filter(pk__in=[bounce.pk for bounce in bounces]).delete()
