"""Describes a run's next deliveries as a query, so that the database writes them itself."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.expressions import Combinable

from broadcasts.models import Delivery, Run
from broadcasts.models.delivery import Rank
from broadcasts.sending import arms, control_groups, correction_edits, passes, timing
from subscribers import batches, id_lists
from subscribers.models import Subscriber

# Bounds the time that one step may spend looking for the members of a sparse audience.
_IDS_PER_STEP = 100_000
_MOST_GROUPS_FIRST = 10_000
# A run's first message waits for its first step.
_FIRST_STEP = 500
_IDS_WORTH_A_STEP = 10_000


@dataclass(frozen=True)
class Chunk:
    rows: QuerySet[Subscriber] | QuerySet[Delivery]
    columns: Mapping[str, Combinable]  # of a delivery, each as an expression on those rows
    end: int  # the cursor from which the next chunk's search goes on
    is_last: bool
    next_pass: int = Rank.REST  # in which it does so


def of_audience(run: Run, now: datetime) -> list[Chunk]:
    """One step's chunks. It goes on into the next pass while it has room."""
    chunks, cursor, room = [], run.plan_cursor, batches.size()
    rank, seeks_first = Rank(min(run.plan_pass, Rank.REST)), run.plan_pass == passes.LAST_WITH_FIRST
    audience = passes.audience(run)
    if rank is Rank.GROUPS:
        run.plan_start = passes.starting_point(run, audience)
        chunks += _of_groups(run, audience, now)
        rank, cursor, room = passes.following(run, rank), 0, min(room, _FIRST_STEP)
    if rank is not Rank.REST and passes.is_far_ahead(run, rank, now):
        rank, cursor, seeks_first = Rank.REST, 0, rank is Rank.FIRST
    while True:
        stretch = passes.stretch(run, cursor)
        members = audience.filter(passes.condition(run, rank))
        zones_by_id, end = _look_ahead(run, rank, members, stretch, room)
        first = passes.first_among(run, zones_by_id) if seeks_first else set()
        columns = _columns(run, rank, set(zones_by_id.values()), now, first)
        cursor, room = cursor + end - stretch.after, room - len(zones_by_id)
        is_last = cursor >= run.plan_end and rank is Rank.REST
        if cursor >= run.plan_end and not is_last:
            rank, cursor = passes.following(run, rank), 0
        has_gone_far = end - min(zones_by_id, default=end) > _IDS_WORTH_A_STEP
        ends_step = is_last or not room or end < stretch.last or has_gone_far
        if zones_by_id or ends_step:
            rows = _rows(zones_by_id).order_by("pk")
            next_pass = passes.LAST_WITH_FIRST if seeks_first else rank
            chunks.append(Chunk(rows, columns, cursor, is_last, next_pass))
        if ends_step:
            return chunks


def _look_ahead(
    run: Run, rank: Rank, members: QuerySet[Subscriber], stretch: passes.Stretch, most: int
) -> tuple[dict[int, str], int]:
    """The zones of the next members by id, and the id up to which there are no others."""
    # Other bots' subscribers can leave wide gaps between this one's ids.
    candidates = run.bot.subscribers.filter(passes.indexed_condition(run, rank))
    following = candidates.filter(pk__gt=stretch.after, pk__lte=stretch.last).order_by("pk")
    if not (start := following.values_list("pk", flat=True).first()):
        return {}, stretch.last
    end = min(stretch.last, start + _IDS_PER_STEP)
    ahead = members.filter(pk__gte=start, pk__lte=end).order_by("pk")
    zones_by_id = dict(ahead.values_list("pk", "time_zone")[:most])
    return zones_by_id, max(zones_by_id) if len(zones_by_id) == most else end


def _of_groups(run: Run, audience: QuerySet[Subscriber], now: datetime) -> list[Chunk]:
    """Groups and channels go first, because each stands for many readers."""
    groups = audience.filter(passes.condition(run, Rank.GROUPS), pk__lte=run.plan_end)
    found = dict(groups.order_by("chat_id").values_list("pk", "time_zone")[:_MOST_GROUPS_FIRST])
    if not found:
        return []
    columns = _columns(run, Rank.GROUPS, set(found.values()), now)
    return [Chunk(_rows(found).order_by("chat_id"), columns, 0, is_last=False)]


def _rows(ids: Iterable[int]) -> QuerySet[Subscriber]:
    """By id, so that a costly audience is not searched again under the write lock."""
    return Subscriber.objects.filter(pk__in=id_lists.as_sql(ids))


def _columns(
    run: Run, rank: Rank, zones: set[str], now: datetime, first: Iterable[int] = ()
) -> dict[str, Combinable]:
    waits = _waits_by_zone(run, zones, now)
    if test := run.test:
        waits = arms.columns(run, test, waits)
    if run.holdout:
        waits = control_groups.columns(run.holdout, waits, now)
    own_rank = Case(
        When(pk__in=id_lists.as_sql(first), then=Rank.FIRST.value),
        When(passes.condition(run, Rank.ACTIVE), then=Rank.ACTIVE.value),
    )
    ranked = own_rank if rank is Rank.REST else Value(rank.value)
    return {"subscriber_id": F("pk"), "chat_id": F("chat_id"), "rank": ranked, **waits}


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
