"""Takes back the opt-outs and blocks that one import made, unless something else backs them."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from subscribers import batches, clock, consent
from subscribers.models import ConsentEvent, Import, Job, Reachability, Subscriber

# A later import that repeats such an opt-out leaves an event, so that undoing the first spares
# it. Without an end, a list that is imported every night would pile those up for ever.
POSSIBLE_FOR = timedelta(days=90)

_RESTORED = {"subscribed": True, "reachability": Reachability.REACHABLE}


def is_possible(job: Import) -> bool:
    is_recent = clock.now() - job.created_at < POSSIBLE_FOR
    return is_recent and job.state not in Job.BUSY and job.events.exists()


def named_by(import_id: int) -> Q:
    """The people whom the import gave as opted out or blocked, in a way that can be undone."""
    return Q(Exists(ConsentEvent.objects.filter(subscriber=OuterRef("pk"), job=import_id)))


def restorable(import_id: int) -> QuerySet[ConsentEvent]:
    """The import's events that changed someone, and are still the last word on them."""
    return ConsentEvent.objects.filter(~Exists(_later()), job=import_id, changed=True)


def undo(
    import_id: int, ids: Collection[int], counted: Collection[int], cause: consent.Cause
) -> int:
    """Undoes a batch of subscribers, in a transaction. Returns how many of them it changed.

    It restores only the `counted`. Whoever has become restorable since is left for another time.
    """
    list(
        Subscriber.objects.filter(pk__in=ids)
        .order_by("pk")
        .select_for_update(no_key=True)
        .values("pk")
    )
    uncounted = restorable(import_id).filter(subscriber__in=set(ids).difference(counted))
    ids = set(ids).difference(uncounted.values_list("subscriber", flat=True))
    own = ConsentEvent.objects.filter(job=import_id, subscriber__in=ids)
    undone = list(
        restorable(import_id).filter(subscriber__in=ids).values("subscriber_id", "subject")
    )
    _hand_on(own)
    own.filter(changed=False).delete()
    own.update(job=None)

    for subject, value in _RESTORED.items():
        restored = [event["subscriber_id"] for event in undone if event["subject"] == subject]
        Subscriber.objects.filter(pk__in=restored).update(**{subject: value})
        kind = consent.Kind.SUBSCRIBED if subject == "subscribed" else consent.Kind.REACHABLE
        consent.notify_listeners(consent.Change(restored, kind, cause))
    common = {
        "kind": consent.Kind.UNDONE.value,
        "detail": "",
        "route": cause.route.value,
        "staff_id": cause.staff_id,
        "at": cause.at,
        "changed": True,
    }
    batches.insert(ConsentEvent, [{**event, **common} for event in undone])
    return len({event["subscriber_id"] for event in undone})


def _hand_on(own: QuerySet[ConsentEvent]) -> None:
    """Where another import has repeated the opt-out, it is now that import's to undo."""
    following = _later().order_by("pk").values("pk")[:1]
    next_ids = own.filter(changed=True).values_list(Subquery(following), flat=True)
    ConsentEvent.objects.filter(pk__in=list(next_ids), job__isnull=False).update(changed=True)


def _later() -> QuerySet[ConsentEvent]:
    return ConsentEvent.objects.filter(
        subscriber=OuterRef("subscriber"), subject=OuterRef("subject"), pk__gt=OuterRef("pk")
    )
