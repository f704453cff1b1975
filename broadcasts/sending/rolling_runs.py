"""Appends direct messages to the run that takes their version's for the day."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from functools import cache, partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db import connection
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery

from broadcasts.botapi.json_types import Json
from broadcasts.models import Delivery, DirectMessage, Reason, Requeue, Run, Step, Version
from broadcasts.sending import timing
from subscribers import batches, prepared
from subscribers.recipients import Recipient

_State = Delivery.State


class Closed(Exception):
    """The run was corrected, recalled or ended meanwhile. Roll back, and find the next."""


class Entry(NamedTuple):
    key: str
    request_hash: str
    chat_id: int | None  # None for someone who was erased, or is not connected
    data: Json
    recipient: Recipient | None
    skip: Reason | None = None
    expires_at: datetime | None = None
    external_id: str | None = None


def taking(version: Version, mode: Run.Mode, now: datetime, step: Step | None) -> Run | None:
    found = _taking(
        version.campaign.bot_id, version.pk, now, mode=mode, step_id=step.pk if step else None
    )
    return found[0] if found else None


@prepared.select
def _taking(
    bot_id: int, version_id: int, now: datetime, *, mode: Run.Mode, step_id: int | None
) -> QuerySet[Run]:
    open_runs = Run.objects.filter(bot=bot_id, ended_at=None, version=version_id)
    taking = open_runs.filter(mode=mode, step=step_id, takes_until__gt=now)
    return taking.defer("timeline").order_by("pk")[:1]


def open_run(
    version: Version, mode: Run.Mode, route: str, now: datetime, step: Step | None
) -> tuple[Run, bool]:
    """Whoever opens one at the same time makes the same key, and so gets the same run."""
    zone = ZoneInfo(version.campaign.bot.time_zone)
    day = now.astimezone(zone).date()
    midnight = datetime.combine(day + timedelta(days=1), time(), zone)
    prefix = f"direct:{version.pk}:{mode}:{step.pk if step else 0}:{day}:"
    closed = version.campaign.runs.filter(key__startswith=prefix, takes_until=None).count()
    fields = {
        "bot": version.campaign.bot,
        "campaign": version.campaign,
        "version": version,
        "mode": mode,
        "step": step,
        "paid": version.rules["paid"],
        "urgent": version.rules["urgent"],
        "route": route,
        "started_at": now,
        "takes_until": midnight,
        "planned": True,
    }
    return Run.objects.get_or_create(key=f"{prefix}{closed}", defaults=fields)


def store_keys(run: Run, entries: Sequence[Entry], asked_by: str, now: datetime) -> dict[str, int]:
    """The id of each new message by its key. A key that is taken already is left out."""
    by_digest = {DirectMessage.digest_of(entry.key): entry for entry in entries}
    rows = [
        {
            "bot_id": run.bot_id,
            "run_id": run.pk,
            "key_digest": digest,
            "request_hash": entry.request_hash,
            "key": entry.key if (entry.chat_id or entry.external_id) and not run.step_id else "",
            "chat_id": entry.chat_id,
            "external_id": entry.external_id,
            "data": entry.data if entry.recipient else None,
            "asked_by": asked_by,
            "created_at": now,
            "expires_at": entry.expires_at,
        }
        for digest, entry in by_digest.items()
    ]
    stored = batches.insert(DirectMessage, rows, returning="id, key_digest")
    return {by_digest[digest].key: pk for pk, digest in stored}


def append(run: Run, entries: dict[int, Entry], now: datetime, is_awaited: bool) -> None:
    """Writes a delivery for each message id, in the transaction that stored their keys.

    With `is_awaited`, `direct_outcomes` passes on what becomes of them.
    """
    earliest_in = cache(partial(timing.earliest, run, now=now))
    rows = []
    for direct_id, entry in entries.items():
        earliest = earliest_in(entry.recipient.time_zone if entry.recipient else "")
        rows.append(
            {
                "run_id": run.pk,
                "direct_id": direct_id,
                "subscriber_id": entry.recipient.id if entry.recipient else None,
                "chat_id": entry.chat_id,
                "state": _State.SKIPPED if entry.skip else _State.PENDING,
                "reason": entry.skip or earliest.reason,
                "due_at": earliest.at,
                "at": now if entry.skip else None,
                "told": _State.PENDING if is_awaited else "",  # `reported_state`
            }
        )
    batches.insert(Delivery, rows)
    if connection.vendor == "postgresql":
        connection.check_constraints()  # now, and not while the sender waits for the run's row
    if not _grow(run.pk, len(rows)):
        raise Closed


@prepared.update
def _grow(run_id: int, by: int) -> prepared.Change:
    still_taking = Run.objects.filter(pk=run_id, takes_until__isnull=False)
    return still_taking, {"recipients": F("recipients") + by}


def close_past_days(now: datetime) -> None:
    past = Run.objects.filter(ended_at=None, takes_until__lte=now)
    # One at a time, since a sender locks several runs in its own order.
    for run_id in past.values_list("pk", flat=True):
        past.filter(pk=run_id).update(takes_until=None)


def to_tend() -> QuerySet[Run]:
    """The rolling runs that may have ended, or have work to plan. A sweep ignores the rest."""
    firsts = {}
    for state in Delivery.OPEN:
        rows = Delivery.objects.filter(run=OuterRef("pk"), state=state).order_by("due_at")
        firsts[f"first_{state}"] = Subquery(rows.values("pk")[:1])
    is_done = Q(takes_until=None, first_pending__isnull=True, first_sending__isnull=True)
    has_work = Q(state=Run.State.CANCELLED) | Q(Exists(Requeue.objects.filter(run=OuterRef("pk"))))
    return Run.objects.rolling().filter(ended_at=None).alias(**firsts).filter(is_done | has_work)
