"""Lets one task at a time do a piece of stored work, and another take over when it dies."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import Event, Thread
from typing import Generic, TypeVar
from uuid import uuid4

from django.db import DatabaseError, connection, transaction
from django.db.models import F, QuerySet

from subscribers import clock
from subscribers.models import StoredWork

Work = TypeVar("Work", bound=StoredWork)

MOST_LAPSES = 3


class LeaseLost(Exception):
    pass


class Lease(Generic[Work]):
    """`held` finds the rows that it has taken, for as long as they are its own."""

    def __init__(self, rows: QuerySet[Work], seconds: float) -> None:
        self._token = uuid4()
        self._free = rows.filter(lease_token=None)
        self._term = timedelta(seconds=seconds)
        self.held = rows.none()

    def take(self) -> bool:
        return self._hold(list(self._free.values_list("pk", flat=True)[:1]))

    @transaction.atomic
    def take_batch(self, most: int) -> list[Work]:
        batch = list(self._free.select_for_update(skip_locked=True).order_by("pk")[:most])
        self._hold([row.pk for row in batch])
        return batch

    def renew(self) -> None:
        if not self.held.update(lease_until=clock.now() + self._term):
            raise LeaseLost

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        """For a query that may outlast the term, and must not be taken for the task's death."""
        is_over = Event()

        def keep_renewing() -> None:
            with suppress(LeaseLost, DatabaseError):
                while not is_over.wait(self._term.total_seconds() / 4):
                    self.renew()
            connection.close()

        Thread(target=keep_renewing, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()

    @contextmanager
    def step(self) -> Iterator[Work]:
        """A transaction that makes progress, with the row locked and freshly read."""
        with transaction.atomic():
            if not self.held.update(lease_until=clock.now() + self._term, lapses=0):
                raise LeaseLost
            yield self.held.get()

    def release(self) -> None:
        self.held.update(lease_token=None, lease_until=None)

    def _hold(self, ids: list[object]) -> bool:
        self.held = self._free.model._default_manager.filter(pk__in=ids, lease_token=self._token)
        taken = self._free.filter(pk__in=ids)
        return bool(taken.update(lease_token=self._token, lease_until=clock.now() + self._term))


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
