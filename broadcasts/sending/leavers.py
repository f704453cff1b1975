"""Unsubscribes and blocks, credited to the run whose message came just before."""

from datetime import timedelta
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
    recent = Delivery.objects.filter(
        policy.MAY_DRIVE_AWAY,
        subscriber=subscriber.pk,
        state=Delivery.State.SENT,
        at__gt=cause.at - _CREDITED_WITHIN,
    )
    if latest := recent.order_by("-at").first():
        # After the commit, because the subscriber is locked now. A sender locks the run first and
        # the subscriber later, and the two would wait for each other.
        transaction.on_commit(partial(_write_credit, latest, leaving), robust=True)


@transaction.atomic
def _write_credit(delivery: Delivery, leaving: Status) -> None:
    lifecycle.lock(delivery.run_id)
    if Delivery.objects.filter(pk=delivery.pk, followed_by="").update(followed_by=leaving):
        counter = "blocks" if leaving is Status.BLOCKED else "unsubscribes"
        Run.objects.filter(pk=delivery.run_id).update(**{counter: F(counter) + 1})
