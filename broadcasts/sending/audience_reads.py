"""What starting or scheduling a run must know of its audience, which can take long to find out.

On SQLite a transaction stops every other writer. So whoever does either inside one first enters
`ahead`, within which the functions here read each thing only once.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar, cast

from broadcasts.composing import audience_samples, digests
from broadcasts.lists import checks as list_checks
from broadcasts.lists.accounting import Account
from broadcasts.models import Version
from subscribers import selection

Found = TypeVar("Found")

_known: ContextVar[dict[str, object] | None] = ContextVar("audience_reads", default=None)


@contextmanager
def ahead(sent: Iterable[Version | None], zoned: Iterable[Version | None] = ()) -> Iterator[None]:
    """Reads the samples of versions that may be sent, and the zones of those in local time."""
    token = _known.set(dict(_known.get() or {}))
    try:
        for version in filter(None, sent):
            sample(version)
        for version in filter(None, zoned):
            zone_names(version)
            people_by_zone(version)
        yield
    finally:
        _known.reset(token)


def account(version: Version) -> Account | None:
    """Of its list. The version keeps it in place of any older one."""
    if "list" not in version.audience:
        return None
    version.list_account = found = _read(
        ["account", version.message], version, lambda: list_checks.account_of(version, afresh=True)
    )
    return found


def sample(version: Version) -> list[int]:
    """The ids of its first members."""
    if listed := account(version):
        return listed.sample
    people = selection.recipients(version.campaign.bot_id, version.audience)
    ids = audience_samples.sample_of(people).values_list("pk", flat=True)
    return _read("sample", version, lambda: list(ids))


def people_by_zone(version: Version) -> dict[str, int]:
    """A list's rows count as they were matched at the upload, which is quick to find."""
    people = selection.recipients(version.campaign.bot_id, version.audience)
    return _read("zones", version, lambda: selection.people_by_zone(people))


def zone_names(version: Version) -> list[str]:
    if "list" not in version.audience:
        return list(people_by_zone(version))

    def find() -> list[str]:
        return list(selection.people_by_zone(list_checks.recipients(version)))

    return _read(["zones", version.message], version, find)


def _read(name: object, version: Version, find: Callable[[], Found]) -> Found:
    if (known := _known.get()) is None:
        return find()
    if (key := digests.digest([name, version.campaign.bot_id, version.audience])) not in known:
        known[key] = find()
    return cast(Found, known[key])
