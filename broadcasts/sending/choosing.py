"""Picks a run's next deliveries, and skips or puts off those that must not go now."""

from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache, partial
from typing import NamedTuple

from broadcasts.botapi import limits
from broadcasts.models import Delivery, Pace, Reason, Run
from broadcasts.sending import chat_limits, timing
from subscribers import recipients, selection
from subscribers.models import Reachability
from subscribers.recipients import Recipient

_State = Delivery.State
# So that one tick stays short, however many in a row have unsubscribed or are asleep.
_MOST_PASSED_OVER = 400
_WAIT_FOR_ANSWER = timedelta(seconds=1)


class Due(NamedTuple):
    """The columns of a pending delivery that a claim needs."""

    pk: int
    subscriber_id: int | None
    chat_id: int | None
    message_ids: list[int] | None
    at: datetime | None  # in a correction or a recall, when the original was sent
    throttles: int | None


class Chosen(NamedTuple):
    delivery: Due
    recipient: Recipient | None


def next_deliveries(
    run: Run, pace: Pace, wanted: int, first_due: datetime, now: datetime
) -> list[Chosen]:
    """Locks them. `first_due` is when the run's earliest pending delivery is due."""
    # PostgreSQL keeps the index entries of sent rows until a vacuum, and they sort first. The
    # lower bound lets the search jump over them.
    pending = run.deliveries.filter(state=_State.PENDING, due_at__range=(first_due, now))
    rows = pending.select_for_update(skip_locked=True).order_by("due_at", "pk")
    passed_over = 0
    while True:
        # Each round looks further, since many of the last were passed over.
        due = [Due(*row) for row in rows.values_list(*Due._fields)[: wanted + passed_over]]
        chosen = _pass_over_unfit(run, pace, due, now)
        passed_over += len(due) - len(chosen)
        if len(chosen) >= min(wanted, len(due)) or passed_over > _MOST_PASSED_OVER:
            return chosen[:wanted]


def _pass_over_unfit(run: Run, pace: Pace, due: list[Due], now: datetime) -> list[Chosen]:
    """Returns the rest. Those that are passed over take none of the bot's rate."""
    subscriber_ids = [delivery.subscriber_id for delivery in due if delivery.subscriber_id]
    by_id = recipients.by_id(subscriber_ids)
    capped, cap_undecided = timing.at_cap(run, subscriber_ids, now)
    left_topic: set[int] = set()
    if run.kind == Run.Kind.SEND:
        left_topic = selection.left_by_choice(run.bot_id, run.version.audience, subscriber_ids)
    earliest_in = cache(partial(timing.earliest, run, now=now))

    chosen: list[Chosen] = []
    skips: dict[Reason, list[int]] = defaultdict(list)
    waits: dict[timing.Earliest, list[int]] = defaultdict(list)
    for delivery in due:
        recipient = by_id.get(delivery.subscriber_id or 0)
        if reason := _reason_to_skip(run, delivery, recipient, now):
            skips[reason].append(delivery.pk)
        elif delivery.subscriber_id in left_topic:
            skips[Reason.LEFT_TOPIC].append(delivery.pk)
        elif recipient and earliest_in(recipient.time_zone).reason:
            waits[earliest_in(recipient.time_zone)].append(delivery.pk)
        elif delivery.subscriber_id in capped:
            skips[Reason.CAPPED].append(delivery.pk)
        elif delivery.subscriber_id in cap_undecided:
            waits[timing.Earliest(now + _WAIT_FOR_ANSWER, "")].append(delivery.pk)
        elif until := chat_limits.busy_until(pace, delivery.chat_id or 0, now):
            waits[timing.Earliest(until, "")].append(delivery.pk)
        else:
            chosen.append(Chosen(delivery, recipient))

    for reason, ids in skips.items():
        Delivery.objects.filter(pk__in=ids).update(state=_State.SKIPPED, reason=reason, at=now)
    for wait, ids in waits.items():
        Delivery.objects.filter(pk__in=ids).update(due_at=wait.at, reason=wait.reason)
    return chosen


def _reason_to_skip(
    run: Run, delivery: Due, recipient: Recipient | None, now: datetime
) -> Reason | None:
    if delivery.chat_id is None:
        return Reason.ERASED
    if run.kind == Run.Kind.RECALL:
        is_too_old = delivery.at and now - delivery.at > limits.RECALL_WINDOW
        return Reason.TOO_OLD if is_too_old else None
    if recipient is None:
        return Reason.MERGED
    if run.kind == Run.Kind.CORRECT:
        return None
    if not recipient.subscribed:
        return Reason.UNSUBSCRIBED
    if recipient.reachability != Reachability.REACHABLE:
        return Reason.UNREACHABLE
    return None
