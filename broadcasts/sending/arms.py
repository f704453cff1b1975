"""Who gets which arm of an A/B test, and how the rest wait for its winner."""

from datetime import UTC, datetime, timedelta

from django.db.models import Case, Q, QuerySet, Value, When
from django.db.models.expressions import Combinable
from django.db.models.lookups import LessThan

from broadcasts.composing.message import Message
from broadcasts.models import AbTest, Delivery, Reason, Run
from broadcasts.sending import draws
from subscribers import batches, clock
from subscribers.leases import Lease

# When those who wait for the winner are due. They sort last, so no claim ever reads them.
HELD_UNTIL = datetime(9000, 1, 1, tzinfo=UTC)
_State = Delivery.State


def columns(run: Run, test: AbTest, waits: dict[str, Combinable]) -> dict[str, Combinable]:
    """Planning's columns, as expressions on subscribers. `waits` are those without a test."""
    count, draw = len(Message.of(run.version).posts), _draw(run)
    if test["share"] == 100:
        return waits | {"arm": draw % count}
    is_tested = in_share(run, test)
    return {
        "arm": Case(When(is_tested, then=draw % count)),
        "due_at": Case(When(is_tested, then=waits["due_at"]), default=Value(HELD_UNTIL)),
        "reason": Case(When(is_tested, then=waits["reason"]), default=Value(Reason.WINNER.value)),
    }


def in_share(run: Run, test: AbTest) -> Q:
    """The subscribers who are drawn for the test, and so do not wait for its winner."""
    count = len(Message.of(run.version).posts)
    # A channel would count as one reader, however many it has.
    return Q(LessThan(_draw(run) / count % 100, test["share"]), chat_id__gt=0)


def must_wait(run: Run, arm: int | None) -> bool:
    return arm is None and run.winner is None and bool(run.test)


def start_clock_if_sent(run: Run, test: AbTest, now: datetime) -> None:
    if run.test_ends_at or not run.planned:
        return
    for state in Delivery.OPEN:
        of_test = run.deliveries.filter(state=state, due_at__lt=HELD_UNTIL)
        if of_test.order_by("due_at").values("pk").first():
            return
    ends_at = now + timedelta(hours=test["hours"])
    Run.objects.filter(pk=run.pk, test_ends_at=None).update(test_ends_at=ends_at)


def set_winner(run: Run, arm: int, won_by: Run.WonBy) -> bool:
    """Returns False if the run has a winner already, or is over."""
    undecided = Run.objects.filter(pk=run.pk, winner=None, ended_at=None)
    decided = {"winner": arm, "won_by": won_by, "test_ends_at": clock.now()}
    return bool(undecided.exclude(state=Run.State.CANCELLED).update(**decided))


def has_work(run: Run) -> bool:
    return run.winner is not None and bool(run.test) and _held_ids(run).first() is not None


def release_chunk(run: Run, lease: Lease[Run]) -> None:
    """The claim then judges quiet hours and local time, as they are by then."""
    ids = list(_held_ids(run)[: batches.size()]) if run.winner is not None else []
    with lease.step():
        held = Delivery.objects.filter(pk__in=ids, state=_State.PENDING)
        held.update(due_at=clock.now(), reason="")


def _held_ids(run: Run) -> "QuerySet[Delivery, int]":
    held = run.deliveries.filter(state=_State.PENDING, due_at=HELD_UNTIL)
    return held.order_by("due_at", "pk").values_list("pk", flat=True)


def _draw(run: Run) -> Combinable:
    return draws.number(run.pk, run.key)
