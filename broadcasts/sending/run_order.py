"""Keeps a campaign's runs in the order in which they started, for each person."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import F, OuterRef, Q, QuerySet, Subquery

from broadcasts.models import Delivery, Run
from broadcasts.sending import chat_limits, passes
from subscribers import prepared

_State = Delivery.State
# A run with nothing due in this time is not looked into, so nobody is put off for as long.
_HORIZON = timedelta(minutes=1)


def behind_until(run: Run, subscriber_ids: Collection[int], now: datetime) -> dict[int, datetime]:
    """The people to whom an earlier run must go first, each with when to look again.

    That is `now` if the earlier run can go now. One that waits for quiet hours, a local time or
    a winner has a reason and is not due, so it holds nothing up.
    """
    earlier = _earlier_runs(run.campaign_id, run.pk, now, now + _HORIZON)
    if not earlier:
        return {}
    ahead: dict[int, list[datetime]] = defaultdict(list)
    for subscriber_id, due_at in _due_in([each.pk for each in earlier], subscriber_ids, now):
        ahead[subscriber_id].append(due_at)
    until = {pk: _next_look(times, now) for pk, times in ahead.items()}
    for pk in subscriber_ids:
        if any(passes.may_yet_plan(each, pk) for each in earlier):
            until.setdefault(pk, now)
    return until


def _next_look(times_ahead: list[datetime], now: datetime) -> datetime:
    if times_ahead[0] <= now:
        return now
    wait = min(chat_limits.wait_behind(len(times_ahead)), _HORIZON / 2)
    return max(times_ahead[0], now + wait)


@prepared.select
def _earlier_runs(campaign_id: int, run_id: int, now: datetime, by: datetime) -> QuerySet[Run]:
    pending = Delivery.objects.filter(run=OuterRef("pk"), state=_State.PENDING).order_by("due_at")
    going = Run.objects.broadcasts().filter(ended_at=None, state=Run.State.SENDING)
    return (
        going.filter(campaign=campaign_id, kind=Run.Kind.SEND, pk__lt=run_id)
        .exclude(expires_at__lte=now)
        .alias(next_due=Subquery(pending.values("due_at")[:1]))
        .filter(Q(planned=False) | Q(next_due__lte=by))
        .only("planned", "plan_pass", "plan_start", "plan_cursor", "plan_end")
    )


@prepared.select
def _due_in(
    run_ids: list[int], subscriber_ids: Collection[int], now: datetime
) -> QuerySet[Delivery, tuple[int, datetime]]:
    # The sum hides the run from its indexes, or PostgreSQL might read all of a new run's rows.
    theirs = Delivery.objects.filter(subscriber__in=subscriber_ids).alias(of_run=F("run") + 0)
    due = theirs.filter(Q(reason="") | Q(due_at__lte=now), of_run__in=run_ids, state=_State.PENDING)
    return due.order_by("of_run").values_list("subscriber", "due_at")
