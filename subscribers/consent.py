"""Every change of a subscriber's consent, reachability or own settings, with its history."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from subscribers import batches, clock, date_changes, extensions, tagging
from subscribers.models import Admission, ConsentEvent, Reachability, Route, Subscriber, Tag

Kind = ConsentEvent.Kind


@dataclass(frozen=True)
class Cause:
    route: Route
    at: datetime
    update_id: int | None = None
    staff_id: int | None = None
    import_id: int | None = None
    relayed_id: int | None = None
    is_one_by_one: bool = False  # each person came in a call of their own, and not in a list

    @classmethod
    def now(cls, route: Route, staff_id: int | None = None) -> "Cause":
        return cls(route, clock.now(), staff_id=staff_id)

    def precedes(self, event: ConsentEvent) -> bool:
        if self.relayed_id is not None:
            return event.outranks_relayed(self.at, self.relayed_id)
        return event.outranks(self.at, self.update_id)


@dataclass(frozen=True)
class Change:
    """What has just changed for some subscribers of one bot."""

    ids: Sequence[int]
    kind: ConsentEvent.Kind
    cause: Cause
    detail: str = ""


# Each hears of every change, inside its transaction.
listeners: set[Callable[[Change], None]] = set()


def notify_listeners(change: Change) -> None:
    if change.ids:
        extensions.load()
        for listener in listeners:
            listener(change)


@transaction.atomic(savepoint=False)
def subscribe(subscriber: Subscriber, cause: Cause) -> bool:
    if subscriber.admission:
        return False
    holds = _set(subscriber, "subscribed", True, Kind.SUBSCRIBED, cause)
    if not subscriber.joined_by:
        subscriber.joined_at, subscriber.joined_by = cause.at, cause.route
        subscriber.save(update_fields=["joined_at", "joined_by"])
    return holds


@transaction.atomic(savepoint=False)
def unsubscribe(subscriber: Subscriber, cause: Cause) -> bool:
    """Unsubscribing also withdraws a request to join."""
    holds = _set(subscriber, "subscribed", False, Kind.UNSUBSCRIBED, cause)
    waiting = Subscriber.objects.filter(pk=subscriber.pk, admission=Admission.WAITING)
    if holds and waiting.update(admission=""):
        subscriber.admission = ""
    return holds


def set_reachability(subscriber: Subscriber, reachability: Reachability, cause: Cause) -> bool:
    return _set(subscriber, "reachability", reachability, Kind(reachability.value), cause)


def choose_language(subscriber: Subscriber, language: str, cause: Cause) -> bool:
    return _set(subscriber, "language", language, Kind.LANGUAGE, cause, detail=language)


def choose_time_zone(subscriber: Subscriber, zone: str, cause: Cause) -> bool:
    with transaction.atomic(savepoint=False):
        holds = _set(subscriber, "time_zone", zone, Kind.TIME_ZONE, cause, detail=zone)
        date_changes.notify_listeners(subscriber.bot_id, [subscriber.pk])
    return holds


@transaction.atomic
def choose_topic(subscriber: Subscriber, topic: Tag, wanted: bool, cause: Cause) -> None:
    Subscriber.objects.select_for_update(no_key=True).get(pk=subscriber.pk)
    differs = subscriber.tags.filter(pk=topic.pk).exists() != wanted
    kind = Kind.TOPIC_ON if wanted else Kind.TOPIC_OFF
    if not record(subscriber, tagging.subject_of(topic.pk), kind, cause, topic.name, differs):
        return
    if wanted:
        tagging.change(add=[(subscriber.pk, topic.pk)], origin=tagging.Origin.OWN)
    else:
        tagging.change(remove=[(subscriber.pk, topic.pk)])


@transaction.atomic
def unsubscribe_many(ids: Sequence[int], cause: Cause) -> None:
    rows = Subscriber.objects.filter(pk__in=ids)
    locked = rows.order_by("pk").select_for_update(no_key=True)
    were_subscribed = dict(locked.values_list("pk", "subscribed"))
    for changed in (True, False):
        some = [pk for pk, was in were_subscribed.items() if was == changed]
        record_many(some, Kind.UNSUBSCRIBED, cause, changed)
    rows.filter(subscribed=True).update(subscribed=False)
    rows.filter(admission=Admission.WAITING).update(admission="")


def subject_of(kind: ConsentEvent.Kind) -> str:
    return "subscribed" if kind == Kind.UNSUBSCRIBED else "reachability"


def record_many(
    ids: Sequence[int],
    kind: ConsentEvent.Kind,
    cause: Cause,
    changed: bool = True,
    newcomers: Container[int] = (),
) -> None:
    """The history of an opt-out or block that the caller stores on the subscribers itself."""
    event = {
        "subject": subject_of(kind),
        "kind": kind.value,
        "detail": "",
        "route": cause.route.value,
        "staff_id": cause.staff_id,
        "at": cause.at,
        "changed": changed,
        "job_id": cause.import_id,
    }
    rows = [{"subscriber_id": pk, "on_arrival": pk in newcomers, **event} for pk in ids]
    batches.insert(ConsentEvent, rows)
    if changed:
        notify_listeners(Change(ids, kind, cause))


@transaction.atomic(savepoint=False)
def _set(
    subscriber: Subscriber,
    field: str,
    value: object,
    kind: ConsentEvent.Kind,
    cause: Cause,
    detail: str = "",
) -> bool:
    """Returns whether the value holds, which it does unless a later choice is known."""
    row = Subscriber.objects.filter(pk=subscriber.pk)
    stored = row.select_for_update(no_key=True).values_list(field, flat=True).first()
    if stored is None or not record(subscriber, field, kind, cause, detail, stored != value):
        return False
    if stored != value:
        row.update(**{field: value})
    setattr(subscriber, field, value)
    return True


def history(subscriber: Subscriber) -> QuerySet[ConsentEvent]:
    """A person's history. An import that repeats an opt-out is noted only for `import_undo`."""
    earlier = subscriber.events.filter(kind=OuterRef("kind"), pk__lt=OuterRef("pk"))
    is_repeat = Q(Exists(earlier), route=Route.IMPORT)
    return subscriber.events.filter(Q(changed=True) | (Q(subject="subscribed") & ~is_repeat))


def is_overtaken(subscriber: Subscriber, subject: str, cause: Cause) -> bool:
    """Whether a later choice is already known."""
    known = subscriber.events.filter(subject=subject).order_by("-at")[:100]
    return any(cause.precedes(event) for event in known)


def record(
    subscriber: Subscriber,
    subject: str,
    kind: ConsentEvent.Kind,
    cause: Cause,
    detail: str,
    differs: bool,
) -> bool:
    """Adds to their history, and tells the listeners. Returns whether it is their latest choice."""
    is_latest = not is_overtaken(subscriber, subject, cause)
    subscriber.events.create(
        subject=subject,
        kind=kind,
        detail=detail,
        route=cause.route,
        staff_id=cause.staff_id,
        at=cause.at,
        update_id=cause.update_id,
        relayed_id=cause.relayed_id,
        changed=is_latest and differs,
    )
    if is_latest and differs:
        notify_listeners(Change([subscriber.pk], kind, cause, detail))
    return is_latest
