"""Unsubscribes and blocks, credited to the run whose message came just before."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F

from broadcasts.models import Delivery, Run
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
        subscriber=subscriber.pk,
        state=Delivery.State.SENT,
        at__gt=cause.at - _CREDITED_WITHIN,
        run__kind=Run.Kind.SEND,
    )
    latest = recent.order_by("-at").first()
    if latest and recent.filter(pk=latest.pk, followed_by="").update(followed_by=leaving):
        counter = "blocks" if leaving is Status.BLOCKED else "unsubscribes"
        Run.objects.filter(pk=latest.run_id).update(**{counter: F(counter) + 1})
