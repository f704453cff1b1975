"""Puts a run's deliveries back in the queue: the first batch at once, and the rest in a task."""

from datetime import datetime

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from broadcasts.models import Delivery, Reason, Requeue, Run
from broadcasts.models.reasons import NOTHING_THERE
from broadcasts.runtime import queues
from broadcasts.sending import follow_up_repeats, lifecycle, pace, policy, senders
from subscribers import batches, clock, prepared
from subscribers.leases import Lease
from subscribers.models import Subscriber

_State = Delivery.State


def start(
    run: Run, state: Delivery.State, reason: str = "", tried_by: datetime | None = None
) -> int:
    """Returns how many it will put back. For `pending`, those are the ones told to wait."""
    wanted = {"run": run, "state": state, "reason": reason, "tried_by": tried_by}
    requeue = Requeue(**wanted)
    # Counted before locking, because a million rows take too long to count under a lock.
    total = _deliveries(requeue).count()
    with transaction.atomic():
        pace.lock(run.bot_id)
        requeue.run = lifecycle.lock(run.pk)
        if state != _State.PENDING and Requeue.objects.filter(**wanted).exists():
            return 0
        requeue.save()
        first_batch = _put_back_batch(requeue)
        transaction.on_commit(senders.wake)
        if requeue.pk is None:
            return first_batch
        queues.publish_on_commit(queues.PLAN, run_id=run.pk)
    return total


def has_failed_to_retry(run: Run, reason: str = "") -> bool:
    return _deliveries(Requeue(run=run, state=_State.FAILED, reason=reason)).exists()


def to_retry(amendment: Run) -> QuerySet[Delivery]:
    """The deliveries of a correction or recall that another try could get to their chats."""
    failed, unknown = (
        _deliveries(Requeue(run=amendment, state=state))
        for state in (_State.FAILED, _State.UNKNOWN)
    )
    return (failed | unknown).exclude(chat_id=None)


def has_work(run: Run) -> bool:
    return bool(_first_requeue(run.pk))


@prepared.select
def _first_requeue(run_id: int) -> QuerySet[Requeue, tuple[int]]:
    return Requeue.objects.filter(run=run_id).values_list("pk")[:1]


@transaction.atomic
def step(run: Run, lease: Lease[Run]) -> None:
    pace.lock(run.bot_id)
    with lease.step() as locked:
        if requeue := locked.requeues.order_by("pk").first():
            _put_back_batch(requeue)


def _put_back_batch(requeue: Requeue) -> int:
    """Deletes the request once it is done. The bot's pace and the run must be locked."""
    run, now = requeue.run, clock.now()
    rest = _deliveries(requeue).filter(pk__gt=requeue.cursor)
    ids = []
    if not lifecycle.is_withdrawn(run) and not lifecycle.is_expired(run, now):
        ids = list(rest.order_by("pk").values_list("pk", flat=True)[: batches.size()])
    if ids:
        earlier = F("earlier_reason" if requeue.state == _State.PENDING else "reason")
        Delivery.objects.filter(pk__in=ids, state=requeue.state).update(
            state=_State.PENDING,
            earlier_reason=earlier,
            reason="",
            claim=None,
            throttles=None,
            due_at=now,
        )
        Run.objects.filter(pk=run.pk).update(failure_streak=0, refused_ids=[])
        lifecycle.reopen(run)
    if len(ids) == batches.size():
        requeue.cursor = ids[-1]
        requeue.save()
    else:
        requeue.delete()
    return len(ids)


def _deliveries(requeue: Requeue) -> QuerySet[Delivery]:
    rows = requeue.run.deliveries.filter(state=requeue.state)
    if requeue.reason:
        rows = rows.filter(reason=requeue.reason)
    if requeue.run.parent_id:
        rows = rows.exclude(reason__in=NOTHING_THERE)
    if requeue.tried_by:
        rows = rows.filter(at__lte=requeue.tried_by)
    if requeue.state == _State.PENDING:
        is_waiting = ~Q(reason="") | Q(due_at__gt=clock.now())
        rows = rows.filter(is_waiting).exclude(reason=Reason.WINNER)
    elif not requeue.run.is_rolling:  # whose messages each have data that no follow-up carries
        rows = rows.exclude(follow_up_repeats.has_it_from_another(requeue.run))
    if requeue.state == _State.FAILED and (fit := policy.of(requeue.run).may_be_written_to):
        rows = rows.filter(Exists(Subscriber.objects.filter(fit, pk=OuterRef("subscriber"))))
    return rows
