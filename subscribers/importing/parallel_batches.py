"""Stores two batches at a time where that is safe, so that Python and PostgreSQL both keep busy."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from django.db import connection

from subscribers.importing.batch import Batch

_AT_ONCE = 2


def apply(
    take: Callable[[Batch], Counter[str]], batches: Iterable[Batch]
) -> Iterator[tuple[Batch, Counter[str]]]:
    """Yields each batch with what `take` made of it, in the file's order."""
    running: deque[tuple[Batch, Future[Counter[str]]]] = deque()
    known_tags: set[str] = set()
    known_attributes: set[str] = set()

    def finish(leaving: int) -> Iterator[tuple[Batch, Counter[str]]]:
        while len(running) > leaving:
            batch, future = running.popleft()
            yield batch, future.result()

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for position, batch in enumerate(batches):
            tags = {name for record in batch.records.values() for name in record.tags}
            attributes = {name for record in batch.records.values() for name in record.attributes}
            # New names keep the file's order.
            is_apart = tags <= known_tags and attributes <= known_attributes
            if position and is_apart and connection.vendor != "sqlite":
                yield from finish(leaving=_AT_ONCE - 1)
                running.append((batch, pool.submit(take, batch)))
                continue
            yield from finish(leaving=0)
            yield batch, take(batch)
            known_tags |= tags
            known_attributes |= attributes
        yield from finish(leaving=0)
