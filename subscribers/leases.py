"""Lets one task at a time do a piece of stored work, and another take over when it dies."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Generic, TypeVar
from uuid import uuid4

from django.db import DatabaseError, transaction
from django.db.models import F, QuerySet

from subscribers import clock
from subscribers.models import StoredWork

Work = TypeVar("Work", bound=StoredWork)

MOST_LAPSES = 3


class LeaseLost(Exception):
    pass


class Lease(Generic[Work]):
    def __init__(self, row: QuerySet[Work], seconds: float) -> None:
        self._token = uuid4()
        self._row = row
        self._mine = row.model._default_manager.filter(lease_token=self._token)
        self._term = timedelta(seconds=seconds)

    def take(self) -> bool:
        free = self._row.filter(lease_token=None)
        self._mine = self._mine.filter(pk=free.values_list("pk", flat=True).first())
        return bool(free.update(lease_token=self._token, lease_until=clock.now() + self._term))

    def renew(self) -> None:
        if not self._mine.update(lease_until=clock.now() + self._term):
            raise LeaseLost

    @contextmanager
    def step(self) -> Iterator[Work]:
        """A transaction that makes progress, with the row locked and freshly read."""
        with transaction.atomic():
            if not self._mine.update(lease_until=clock.now() + self._term, lapses=0):
                raise LeaseLost
            yield self._mine.get()

    def release(self) -> None:
        self._mine.update(lease_token=None, lease_until=None)


@contextmanager
def leased(row: QuerySet[Work], seconds: float) -> Iterator[Lease[Work] | None]:
    """Yields None if someone else has the work. After an error the lease is left to lapse."""
    lease = Lease(row, seconds)
    if not lease.take():
        yield None
        return
    with suppress(LeaseLost):
        yield lease
    with suppress(DatabaseError):
        lease.release()


def end_lapsed(work: QuerySet[Work]) -> QuerySet[Work]:
    """Free the work whose task died, and return the rows that have lapsed too often."""
    lapsed = work.filter(lease_until__lt=clock.now())
    if lapsed.exists():
        lapsed.update(lease_token=None, lease_until=None, lapses=F("lapses") + 1)
    return work.filter(lapses__gte=MOST_LAPSES)
