"""What starting a run must know of its audience, which can take long to find out.

On SQLite a transaction stops every other writer. So whoever starts a run inside one first enters
`ahead`, and the functions here then answer from what that has read.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar, cast

from django.db.models import QuerySet

from broadcasts.composing import audience_samples, digests
from broadcasts.lists import checks as list_checks
from broadcasts.models import Version
from subscribers.models import Subscriber

Found = TypeVar("Found")

_known: ContextVar[dict[str, object] | None] = ContextVar("audience_reads", default=None)


@contextmanager
def ahead(sent: Iterable[Version | None], zoned: Iterable[Version | None] = ()) -> Iterator[None]:
    """Reads the samples of versions that may be sent, and the zones of those in local time."""
    token = _known.set({})
    try:
        for version in filter(None, sent):
            if "list" not in version.audience:  # which is its own sample
                sample(version)
        for version in filter(None, zoned):
            zone_names(version)
        yield
    finally:
        _known.reset(token)


def sample(version: Version) -> list[int]:
    """The ids of its first members."""
    return _read(
        "sample",
        version,
        lambda people: list(audience_samples.sample_of(people).values_list("pk", flat=True)),
    )


def zone_names(version: Version) -> list[str]:
    return _read(
        "zones",
        version,
        lambda people: list(people.order_by().values_list("time_zone", flat=True).distinct()),
    )


def _read(name: str, version: Version, find: Callable[[QuerySet[Subscriber]], Found]) -> Found:
    bot_id, known = version.campaign.bot_id, _known.get()
    if known is None:
        known = {}
    if (key := digests.digest([name, bot_id, version.audience])) not in known:
        known[key] = find(list_checks.recipients(version))
    return cast(Found, known[key])
