"""Tries a correction or a recall again where it failed. Unlike a message, that does no harm."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F

from broadcasts.models import Delivery, Reason, Run
from broadcasts.sending import lifecycle, pace

_WAITS = (timedelta(seconds=5), timedelta(seconds=30), timedelta(minutes=5))
# Not what was open in a restored backup, which a later correction may have replaced.
_MAY_PASS = (Reason.NO_RESPONSE, Reason.WORKER_LOST, Reason.THROTTLED, Reason.REFUSED)


def keeps_open(run: Run, now: datetime) -> bool:
    """Once every chat has had its turn, those that are worth it are given another."""
    if not run.parent_id or run.repeats >= len(_WAITS) or lifecycle.is_withdrawn(run):
        return False
    if lifecycle.has_open_deliveries(run):
        return True
    failed = run.deliveries.filter(
        state__in=(Delivery.State.FAILED, Delivery.State.UNKNOWN), reason__in=_MAY_PASS
    )
    with transaction.atomic():
        pace.lock(run.bot_id)
        if lifecycle.lock(run.pk).repeats != run.repeats:
            return True  # another sweep has just done it
        put_back = failed.update(
            state=Delivery.State.PENDING,
            earlier_reason=F("reason"),
            reason=Reason.REPEAT,
            claim=None,
            throttles=None,
            due_at=now + _WAITS[run.repeats],
        )
        if put_back:
            Run.objects.filter(pk=run.pk).update(
                repeats=run.repeats + 1, failure_streak=0, refused_ids=[]
            )
    return put_back > 0
