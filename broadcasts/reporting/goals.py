"""Credits each event to at most one message, and adds those credits up."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Coalesce

from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import events
from broadcasts.models import Campaign, Click, Delivery, GoalCredit, Run
from subscribers import batches, prepared
from subscribers.models import Event

# Someone who was erased or cleaned up is still told from the others by their delivery.
PERSON = Coalesce("subscriber_id", -F("delivery_id"))


class Tally(NamedTuple):
    event: str
    people: int = 0
    value: Decimal = Decimal(0)
    people_after_click: int = 0
    value_after_click: Decimal = Decimal(0)

    def as_json(self) -> Json:
        values = {"value": float(self.value), "value_after_click": float(self.value_after_click)}
        return self._asdict() | values


def register() -> None:
    events.listeners.append(credit)


class _Message(NamedTuple):
    subscriber_id: int
    delivery_id: int
    run_id: int
    at: datetime
    is_clicked: bool
    own_goal: str
    own_days: int
    automation_goal: str | None
    automation_days: int

    def has_in_window(self, event: Event) -> bool:
        if self.automation_goal == event.name:
            return event.at - self.at <= timedelta(days=self.automation_days)
        return self.own_goal == event.name and event.at - self.at <= timedelta(days=self.own_days)


def credit(new: Sequence[Event]) -> None:
    """Credits the latest message that the person clicked, or else the latest that they got."""
    ids, names = {event.subscriber_id for event in new}, {event.name for event in new}
    messages = defaultdict(list)
    for row in _with_goals(ids, names, new[0].at - timedelta(days=Campaign.MOST_GOAL_DAYS)):
        messages[row[0]].append(_Message._make(row))
    credits = []
    for event in new:
        if message := next(
            (m for m in messages[event.subscriber_id] if m.has_in_window(event)), None
        ):
            credits.append(
                {
                    "run_id": message.run_id,
                    "delivery_id": message.delivery_id,
                    "subscriber_id": event.subscriber_id,
                    "name": event.name,
                    "value": event.value,
                    "after_click": message.is_clicked,
                    "at": event.at,
                }
            )
    batches.insert(GoalCredit, credits)


@prepared.select
def _with_goals(
    ids: Collection[int], names: Collection[str], since: datetime
) -> QuerySet[Delivery, tuple[object, ...]]:
    """The rows of `_Message`, with the best claim first."""
    clicks = Click.objects.filter(subscriber=OuterRef("subscriber"), link__run=OuterRef("run"))
    candidates = Delivery.objects.filter(
        # A quick buyer's event can overtake the record of their message.
        Delivery.HAS_ARRIVED | Q(state=Delivery.State.SENDING),
        Q(run__campaign__goal_event__in=names) | Q(run__step__automation__goal_event__in=names),
        subscriber__in=ids,
        run__kind=Run.Kind.SEND,
        at__gt=since,
    )
    in_order = candidates.annotate(clicked=Exists(clicks)).order_by("-clicked", "-at", "-pk")
    return in_order.values_list(
        *("subscriber", "pk", "run", "at", "clicked"),
        *("run__campaign__goal_event", "run__campaign__goal_days"),
        *("run__step__automation__goal_event", "run__step__automation__goal_days"),
    )


def tallies(runs: QuerySet[Run], current_goal: str = "") -> list[Tally]:
    """A tally for each event that is or has been the runs' goal."""
    clicked = Q(after_click=True)
    rows = GoalCredit.objects.filter(run__in=runs).values_list("name").order_by("name")
    counted = rows.annotate(
        people=Count(PERSON, distinct=True),
        total=Sum("value", default=0),
        clickers=Count(PERSON, distinct=True, filter=clicked),
        total_of_clickers=Sum("value", default=0, filter=clicked),
    )
    found = [Tally(*row) for row in counted]
    if current_goal and current_goal not in [tally.event for tally in found]:
        found.insert(0, Tally(current_goal))
    return found


def of_run(run: Run) -> list[Tally]:
    if run.parent_id:
        return []
    return tallies(Run.objects.filter(pk=run.pk), run.campaign.goal_event)
