"""Every change of a subscriber's consent, reachability or own settings, with its history."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction

from subscribers import batches, clock
from subscribers.models import ConsentEvent, Reachability, Route, Subscriber, Tag

Kind = ConsentEvent.Kind

# Telegram's update ids only grow, except that they restart after an idle week.
_IDS_COMPARABLE_WITHIN = timedelta(days=7)


@dataclass(frozen=True)
class Cause:
    route: Route
    at: datetime
    update_id: int | None = None
    staff_id: int | None = None

    @classmethod
    def now(cls, route: Route, staff_id: int | None = None) -> "Cause":
        return cls(route, clock.now(), staff_id=staff_id)

    def precedes(self, event: ConsentEvent) -> bool:
        both_updates = self.update_id is not None and event.update_id is not None
        if both_updates and abs(self.at - event.at) < _IDS_COMPARABLE_WITHIN:
            return (self.update_id or 0) < (event.update_id or 0)
        # Telegram gives whole seconds, and what does not come from it is never late.
        return self.update_id is not None and self.at < event.at.replace(microsecond=0)


def subscribe(subscriber: Subscriber, cause: Cause) -> bool:
    return _set(subscriber, "subscribed", True, Kind.SUBSCRIBED, cause)


def unsubscribe(subscriber: Subscriber, cause: Cause) -> bool:
    return _set(subscriber, "subscribed", False, Kind.UNSUBSCRIBED, cause)


def set_reachability(subscriber: Subscriber, reachability: Reachability, cause: Cause) -> bool:
    return _set(subscriber, "reachability", reachability, Kind(reachability.value), cause)


def choose_language(subscriber: Subscriber, language: str, cause: Cause) -> bool:
    return _set(subscriber, "language", language, Kind.LANGUAGE, cause, detail=language)


def choose_time_zone(subscriber: Subscriber, zone: str, cause: Cause) -> bool:
    return _set(subscriber, "time_zone", zone, Kind.TIME_ZONE, cause, detail=zone)


@transaction.atomic
def choose_topic(subscriber: Subscriber, topic: Tag, wanted: bool, cause: Cause) -> None:
    Subscriber.objects.select_for_update(no_key=True).get(pk=subscriber.pk)
    differs = subscriber.tags.filter(pk=topic.pk).exists() != wanted
    kind = Kind.TOPIC_ON if wanted else Kind.TOPIC_OFF
    if _record(subscriber, f"topic:{topic.pk}", kind, cause, topic.name, differs):
        (subscriber.tags.add if wanted else subscriber.tags.remove)(topic)


@transaction.atomic
def unsubscribe_many(ids: Sequence[int], cause: Cause) -> None:
    subscribed = Subscriber.objects.filter(pk__in=ids, subscribed=True)
    record_many(list(subscribed.values_list("pk", flat=True)), Kind.UNSUBSCRIBED, cause)
    subscribed.update(subscribed=False)


def record_many(ids: Sequence[int], kind: ConsentEvent.Kind, cause: Cause) -> None:
    """The history of an opt-out or block that the caller stores on the subscribers itself."""
    event = {
        "subject": "subscribed" if kind is Kind.UNSUBSCRIBED else "reachability",
        "kind": kind.value,
        "detail": "",
        "route": cause.route.value,
        "staff_id": cause.staff_id,
        "at": cause.at,
        "changed": True,
    }
    batches.insert(ConsentEvent, [{"subscriber_id": pk, **event} for pk in ids])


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
    if stored is None or not _record(subscriber, field, kind, cause, detail, stored != value):
        return False
    if stored != value:
        row.update(**{field: value})
    setattr(subscriber, field, value)
    return True


def _record(
    subscriber: Subscriber,
    subject: str,
    kind: ConsentEvent.Kind,
    cause: Cause,
    detail: str,
    differs: bool,
) -> bool:
    known = subscriber.events.filter(subject=subject).order_by("-at")[:100]
    is_latest = not any(cause.precedes(event) for event in known)
    subscriber.events.create(
        subject=subject,
        kind=kind,
        detail=detail,
        route=cause.route,
        staff_id=cause.staff_id,
        at=cause.at,
        update_id=cause.update_id,
        changed=is_latest and differs,
    )
    return is_latest
