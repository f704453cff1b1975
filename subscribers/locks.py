"""Locks subscribers until the end of the transaction, in the order that avoids deadlocks."""

from collections.abc import Collection

from django.db.models import QuerySet

from subscribers import prepared
from subscribers.models import Subscriber


@prepared.select
def lock(ids: Collection[int], *, skip_locked: bool = False) -> QuerySet[Subscriber, int]:
    """The ids of those who still exist."""
    people = Subscriber.objects.filter(pk__in=ids).order_by("pk").values_list("pk", flat=True)
    return people.select_for_update(no_key=True, skip_locked=skip_locked)
