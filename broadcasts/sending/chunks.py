"""Describes a run's next deliveries as a query, so that the database writes them itself."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Case, F, QuerySet, Value, When

from broadcasts.models import Delivery, Run
from broadcasts.sending import timing
from subscribers import batches, selection

# Bounds the time that one step may spend looking for the members of a sparse audience.
_IDS_PER_STEP = 100_000


@dataclass(frozen=True)
class Chunk:
    rows: QuerySet[Any]
    columns: dict[str, Any]  # of a delivery, each as an expression on those rows
    end: int
    is_last: bool


def of_audience(run: Run, now: datetime) -> Chunk:
    # Other bots' subscribers can leave wide gaps between this one's ids.
    following = run.bot.subscribers.filter(pk__gt=run.plan_cursor).order_by("pk")
    start = following.values_list("pk", flat=True).first() or run.plan_end
    end = min(run.plan_end, start + _IDS_PER_STEP)
    rest = selection.recipients(run.bot_id, run.version.audience).filter(pk__gt=run.plan_cursor)
    ahead = rest.filter(pk__lte=end).order_by("pk").values_list("pk", "time_zone")
    found = list(ahead[: batches.size()])
    if len(found) == batches.size():
        end = found[-1][0]
    zones_by_wait = defaultdict(list)
    for zone in {zone for _pk, zone in found}:
        zones_by_wait[timing.earliest(run, zone, now)].append(zone)
    dues, reasons = [], []
    for (due, reason), zones in zones_by_wait.items():
        dues.append(When(time_zone__in=zones, then=Value(due)))
        reasons.append(When(time_zone__in=zones, then=Value(reason)))
    columns = {
        "subscriber_id": F("pk"),
        "chat_id": F("chat_id"),
        "due_at": Case(*dues, default=Value(now)),
        "reason": Case(*reasons, default=Value("")),
    }
    rows = rest.filter(pk__lte=found[-1][0] if found else run.plan_cursor)
    return Chunk(rows.order_by("pk"), columns, end, is_last=end >= run.plan_end)


def of_parent(run: Run, now: datetime) -> Chunk:
    rest = Delivery.objects.filter(run=run.parent_id, pk__gt=run.plan_cursor).order_by("pk")
    ids = list(rest.values_list("pk", flat=True)[: batches.size()])
    end = ids[-1] if ids else run.plan_cursor
    sent = rest.filter(pk__lte=end, state=Delivery.State.SENT)
    if run.kind == Run.Kind.CORRECT:
        sent = sent.exclude(version__gte=run.version_id)
    copied = {name: F(name) for name in ("subscriber_id", "chat_id", "message_ids", "at")}
    return Chunk(sent, {**copied, "due_at": Value(now)}, end, is_last=len(ids) < batches.size())
