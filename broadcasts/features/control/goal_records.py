"""Records who of either group reaches the goal, whatever they got and whatever has the credit."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache

from django.db.models import QuerySet
from django.db.models.functions import Cast

from broadcasts.models import ControlDraw, ControlGoal, Delivery, Reason, Run
from broadcasts.sending import arms, control_groups, timing
from subscribers import batches, prepared
from subscribers.models import Event, Subscriber


def record(events: Sequence[Event]) -> None:
    """This listener must follow the automations', which draws people as these events start them."""
    by_name: dict[str, dict[int, list[Event]]] = defaultdict(lambda: defaultdict(list))
    for event in events:
        by_name[event.name][event.subscriber_id].append(event)
    _add_to_draws(by_name, events[0].at)
    for run in control_groups.being_compared_by(events[0].bot_id, events[0].at):
        if run.control and (by_person := by_name.get(run.control["event"])):
            _add_to_run(run, timedelta(days=run.control["days"]), by_person)


def anonymise(run: Run) -> None:
    """Who reached the goal goes with a run's deliveries. How many did stays."""
    for ids in batches.of_ids(ControlGoal.objects.filter(run=run, subscriber__isnull=False)):
        ControlGoal.objects.filter(pk__in=ids).update(subscriber=None)
        batches.let_others_write()


def _add_to_draws(by_name: dict[str, dict[int, list[Event]]], now: datetime) -> None:
    ids, values = {pk for by_person in by_name.values() for pk in by_person}, {}
    for draw in _open_draws(ids, list(by_name), now):
        theirs = by_name[draw.event].get(draw.subscriber_id or 0, ())
        # Only later ones, since the event that starts an automation may also be its goal.
        if reached := [event for event in theirs if draw.starts_at < event.at <= draw.ends_at]:
            values[draw.pk] = str((draw.value or 0) + _total(reached))
    if values:
        own = batches.by_own_id(json.dumps(values), as_text=True)
        field = ControlDraw._meta.get_field("value")
        ControlDraw.objects.filter(pk__in=values).update(value=Cast(own, field))


@prepared.select
def _open_draws(
    ids: Collection[int], names: Collection[str], now: datetime
) -> QuerySet[ControlDraw]:
    return ControlDraw.objects.filter(subscriber__in=ids, event__in=names, ends_at__gte=now)


def _add_to_run(run: Run, window: timedelta, by_person: dict[int, list[Event]]) -> None:
    """The window opens when the message was due for them, or would have been.

    Their delivery is not asked, since only those who are sent the message have a true time there.
    """
    reasons = dict(_recipients(run.pk, by_person))
    due_at = cache(lambda zone, released_at: timing.earliest(run, zone, released_at).at)
    rows = []
    for pk, released_at in _release_times(run, reasons).items():
        start = due_at(by_person[pk][0].subscriber.time_zone, released_at)
        if reached := [event for event in by_person[pk] if start <= event.at <= start + window]:
            group = {"run_id": run.pk, "held_out": reasons[pk] == Reason.CONTROL}
            rows.append(group | {"subscriber_id": pk, "value": _total(reached)})
    batches.insert(ControlGoal, rows, unique=["subscriber_id", "run_id"], add=["value"])


@prepared.select
def _recipients(run_id: int, ids: Collection[int]) -> QuerySet[Delivery, tuple[int, str]]:
    theirs = Delivery.objects.filter(run=run_id, subscriber__in=ids, chat_id__gt=0)
    return theirs.values_list("subscriber", "reason")


def _release_times(run: Run, ids: Collection[int]) -> dict[int, datetime]:
    """Each person's release time, without those who await the winner of an A/B test."""
    if not run.test:
        return dict.fromkeys(ids, run.started_at)
    tested = Subscriber.objects.filter(arms.in_share(run, run.test), pk__in=ids)
    times = dict.fromkeys(tested.values_list("pk", flat=True), run.started_at)
    if run.winner is None or not run.test_ends_at:
        return times
    return dict.fromkeys(ids, run.test_ends_at) | times


def _total(events: Iterable[Event]) -> Decimal:
    return sum((event.value or Decimal(0) for event in events), Decimal(0))
