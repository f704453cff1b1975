"""Describes a run's next deliveries as a query, so that the database writes them itself."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.expressions import Combinable

from broadcasts.models import Delivery, Run
from broadcasts.sending import arms, control_groups, correction_edits, timing
from subscribers import batches, selection
from subscribers.models import Subscriber

# Bounds the time that one step may spend looking for the members of a sparse audience.
_IDS_PER_STEP = 100_000
_MOST_GROUPS_FIRST = 10_000


@dataclass(frozen=True)
class Chunk:
    rows: QuerySet[Subscriber] | QuerySet[Delivery]
    columns: Mapping[str, Combinable]  # of a delivery, each as an expression on those rows
    end: int  # the id at which the next chunk's search goes on
    is_last: bool


def of_audience(run: Run, now: datetime) -> Chunk:
    # Other bots' subscribers can leave wide gaps between this one's ids.
    following = run.bot.subscribers.filter(pk__gt=run.plan_cursor).order_by("pk")
    start = following.values_list("pk", flat=True).first() or run.plan_end
    end = min(run.plan_end, start + _IDS_PER_STEP)
    rest = selection.recipients(run.bot_id, run.version.audience).filter(pk__gt=run.plan_cursor)
    ahead = rest.filter(pk__lte=end).order_by("pk").values_list("pk", "time_zone")
    zones_by_id = dict(ahead[: batches.size()])
    last_found = max(zones_by_id, default=run.plan_cursor)
    if len(zones_by_id) == batches.size():
        end = last_found
    rows = rest.filter(pk__lte=last_found).order_by("pk")
    columns = _columns(run, set(zones_by_id.values()), now)
    return Chunk(rows, columns, end, is_last=end >= run.plan_end)


def of_groups(run: Run, now: datetime) -> list[Chunk]:
    """Groups and channels are planned first, and so sent first: each stands for many readers.

    The chunk that would have had one then leaves it out, by the ledger's key.
    """
    audience = selection.recipients(run.bot_id, run.version.audience)
    groups = audience.filter(chat_id__lt=0, pk__lte=run.plan_end).order_by("chat_id")
    found = dict(groups.values_list("chat_id", "time_zone")[:_MOST_GROUPS_FIRST])
    if not found:
        return []
    rows = groups.filter(chat_id__lte=max(found))
    return [Chunk(rows, _columns(run, set(found.values()), now), run.plan_cursor, is_last=False)]


def _columns(run: Run, zones: set[str], now: datetime) -> dict[str, Combinable]:
    waits = _waits_by_zone(run, zones, now)
    if test := run.test:
        waits = arms.columns(run, test, waits)
    if run.holdout:
        waits = control_groups.columns(run.holdout, waits, now)
    return {"subscriber_id": F("pk"), "chat_id": F("chat_id"), **waits}


def _waits_by_zone(run: Run, zones: set[str], now: datetime) -> dict[str, Combinable]:
    """The columns that say when a delivery is due, and why not at once."""
    zones_by_wait = defaultdict(list)
    for zone in zones:
        zones_by_wait[timing.earliest(run, zone, now)].append(zone)
    dues, reasons = [], []
    for wait, names in zones_by_wait.items():
        dues.append(When(time_zone__in=names, then=Value(wait.at)))
        reasons.append(When(time_zone__in=names, then=Value(wait.reason)))
    return {"due_at": Case(*dues, default=Value(now)), "reason": Case(*reasons, default=Value(""))}


def of_parent(run: Run, now: datetime) -> Chunk:
    rest = Delivery.objects.filter(run=run.parent_id, pk__gt=run.plan_cursor).order_by("pk")
    ids = list(rest.values_list("pk", flat=True)[: batches.size()])
    end = ids[-1] if ids else run.plan_cursor
    rows, columns = to_amend(run, rest.filter(pk__lte=end), now)
    return Chunk(rows, columns, end, is_last=len(ids) < batches.size())


def to_amend(
    run: Run, originals: QuerySet[Delivery], now: datetime
) -> tuple[QuerySet[Delivery], Mapping[str, Combinable]]:
    """Which of its parent's deliveries a correction or recall must reach, and their columns."""
    sent = originals.filter(Delivery.HAS_ARRIVED)
    if run.kind == Run.Kind.CORRECT:
        # The parent goes on with the corrected text, and those who got that need no edit.
        sent = sent.exclude(version__gte=run.version_id)
        changed = {edit.arm for edit in correction_edits.of(run)}
        is_changed = Q(arm__in=changed)
        sent = sent.filter(is_changed | Q(arm=None) if run.arm_for(None) in changed else is_changed)
    names = ("subscriber_id", "chat_id", "message_ids", "at", "direct_id", "arm")
    copied = {name: F(name) for name in names}
    return sent, {**copied, "due_at": Value(now)}
