"""Credits each event to at most one message, and adds those credits up."""

from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Coalesce

from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import events
from broadcasts.models import Campaign, Click, Delivery, GoalCredit, Run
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
    events.listeners.add(credit)


def credit(event: Event) -> None:
    """Credits the latest message that the person clicked, or else the latest that they got."""
    clicks = Click.objects.filter(subscriber=event.subscriber_id, link__run=OuterRef("run"))
    candidates = Delivery.objects.filter(
        # A quick buyer's event can overtake the record of their message.
        Delivery.HAS_ARRIVED | Q(state=Delivery.State.SENDING),
        Q(run__campaign__goal_event=event.name) | Q(run__step__automation__goal_event=event.name),
        subscriber=event.subscriber_id,
        run__kind=Run.Kind.SEND,
        at__gt=event.at - timedelta(days=Campaign.MOST_GOAL_DAYS),
    )
    in_order = candidates.annotate(clicked=Exists(clicks)).order_by("-clicked", "-at", "-pk")
    for delivery in in_order.select_related("run__campaign", "run__step__automation"):
        days = _window(delivery.run, event.name)
        if delivery.at and event.at - delivery.at <= timedelta(days=days):
            GoalCredit.objects.create(
                run=delivery.run,
                delivery=delivery,
                subscriber_id=event.subscriber_id,
                name=event.name,
                value=event.value,
                after_click=delivery.clicked,
                at=event.at,
            )
            return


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


def _window(run: Run, name: str) -> int:
    if run.step and run.step.automation.goal_event == name:
        return run.step.automation.goal_days
    return run.campaign.goal_days
