"""Records who of either group reaches the goal, whatever they got and whatever has the credit."""

from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import F, Value
from django.db.models.functions import Coalesce

from broadcasts.models import ControlDraw, ControlGoal, Delivery, Reason, Run
from broadcasts.sending import arms, control_groups, timing
from subscribers import batches
from subscribers.models import Event, Subscriber


def record(event: Event) -> None:
    added = Coalesce(F("value"), Value(Decimal(0))) + Value(event.value or Decimal(0))
    # Only later ones, since the event that starts an automation may also be its goal.
    draws = ControlDraw.objects.filter(starts_at__lt=event.at, ends_at__gte=event.at)
    draws.filter(subscriber=event.subscriber_id, event=event.name).update(value=added)

    of_goal = Run.objects.filter(bot=event.bot_id, version__rules__control__event=event.name)
    runs = {run.pk: run for run in control_groups.being_compared(of_goal, event.at)}
    theirs = Delivery.objects.filter(subscriber=event.subscriber_id, run__in=runs, chat_id__gt=0)
    for run_id, reason in theirs.values_list("run", "reason"):
        if _is_in_window(event, runs[run_id]):
            row, _is_new = ControlGoal.objects.get_or_create(
                subscriber_id=event.subscriber_id,
                run_id=run_id,
                defaults={"held_out": reason == Reason.CONTROL},
            )
            ControlGoal.objects.filter(pk=row.pk).update(value=added)


def anonymise(run: Run) -> None:
    """Who reached the goal goes with a run's deliveries. How many did stays."""
    for ids in batches.of_ids(ControlGoal.objects.filter(run=run, subscriber__isnull=False)):
        ControlGoal.objects.filter(pk__in=ids).update(subscriber=None)
        batches.let_others_write()


def _is_in_window(event: Event, run: Run) -> bool:
    if not (run.control and (start := _due_at(run, event.subscriber))):
        return False
    return start <= event.at <= start + timedelta(days=run.control["days"])


def _due_at(run: Run, person: Subscriber) -> datetime | None:
    """When the message was due for them, or would have been. None while they await a winner.

    Their delivery is not asked, since only those who are sent the message have a true time there.
    """
    released_at: datetime | None = run.started_at
    test, them = run.test, Subscriber.objects.filter(pk=person.pk)
    if test and not them.filter(arms.in_share(run, test)).exists():
        released_at = None if run.winner is None else run.test_ends_at
    return released_at and timing.earliest(run, person.time_zone, released_at).at
