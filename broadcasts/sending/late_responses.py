"""A worker that was only frozen reports back after staff may have recalled or corrected its run."""

from datetime import datetime

from django.db.models import F, QuerySet, Value

from broadcasts.models import Delivery, Reason, Run
from broadcasts.sending import chunks, lifecycle, skipping
from subscribers import batches


def catch_up(run: Run, delivery_ids: list[int], now: datetime) -> None:
    """Treat these as if they had been settled in time. The bot's pace and `run` must be locked."""
    deliveries = Delivery.objects.filter(pk__in=delivery_ids)
    if lifecycle.is_withdrawn(run):
        skipping.skip(deliveries.filter(state=Delivery.State.PENDING), Reason.CANCELLED, now)
    # Only the latest child counts, since it replaces those before it.
    latest = run.children.order_by("pk").last()
    if not latest:
        return
    child = lifecycle.lock(latest.pk)
    rows, columns = chunks.to_amend(child, deliveries, now)
    has_restarted = _start_again(child, rows, now)
    added = batches.insert_from(Delivery, rows, run_id=Value(child.pk), **columns)
    if added or has_restarted:
        Run.objects.filter(pk=child.pk).update(recipients=F("recipients") + added)
        lifecycle.reopen(child)


def _start_again(child: Run, originals: QuerySet[Delivery], now: datetime) -> bool:
    """The child may have dealt with a post's earlier parts already, without knowing of this one."""
    restarted = 0
    for original in originals.filter(part__gt=0, subscriber__isnull=False):
        own = child.deliveries.filter(subscriber=original.subscriber_id, direct=original.direct_id)
        was_done = own.filter(state=Delivery.State.SENT).count()
        Run.objects.filter(pk=child.pk).update(sent=F("sent") - was_done)
        restarted += own.update(
            state=Delivery.State.PENDING,
            reason="",
            part=0,
            claim=None,
            due_at=now,
            message_ids=original.message_ids,
        )
    return restarted > 0
