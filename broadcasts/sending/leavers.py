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
        _credit(subscriber, "unsubscribes", cause)
    return holds


@transaction.atomic
def lose(subscriber: Subscriber, reachability: Reachability, cause: consent.Cause) -> None:
    was_active = _is_active(subscriber)
    holds = consent.set_reachability(subscriber, reachability, cause)
    if holds and was_active and reachability == Reachability.BLOCKED:
        _credit(subscriber, "blocks", cause)


def _is_active(subscriber: Subscriber) -> bool:
    return Subscriber.objects.filter(Status.ACTIVE.condition, pk=subscriber.pk).exists()


def _credit(subscriber: Subscriber, counter: str, cause: consent.Cause) -> None:
    recent = Delivery.objects.filter(
        subscriber=subscriber.pk,
        state=Delivery.State.SENT,
        at__gt=cause.at - _CREDITED_WITHIN,
        run__kind=Run.Kind.SEND,
    )
    if run_id := recent.order_by("-at").values_list("run", flat=True).first():
        Run.objects.filter(pk=run_id).update(**{counter: F(counter) + 1})
