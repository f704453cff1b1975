"""Finds the run whose people would get a campaign again."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from broadcasts.models import Campaign, Delivery, Occurrence, Run, Schedule
from broadcasts.team import descriptions
from subscribers.errors import Refusal
from subscribers.models import Route
from subscribers.phrases import gettext as _


def of(campaign: Campaign) -> QuerySet[Run]:
    """The runs that anyone got, or may still get, oldest first."""
    return reaching_anyone(campaign.runs.broadcasts().filter(parent=None))


def reaching_anyone(sends: QuerySet[Run]) -> QuerySet[Run]:
    has_unknown = Exists(Delivery.objects.filter(run=OuterRef("pk"), state=Delivery.State.UNKNOWN))
    return sends.filter(Q(sent__gt=0) | Q(ended_at=None) | has_unknown).order_by("pk")


def lost_at(campaign: Campaign) -> datetime | None:
    """When the last of them started, if a restore has lost it."""
    at = campaign.lost_run_at
    return at if at and not of(campaign).filter(started_at__gte=at).exists() else None


def refuse_revival(schedule: Schedule) -> None:
    if schedule.next_due_at and (problem := why_off(schedule)):
        raise Refusal(problem)


def refuse_unskip(schedule: Schedule, due: datetime) -> None:
    """A sending by hand stands in for the first of a rule's times after it, if that is skipped."""
    refuse_revival(schedule)
    if schedule.feed_id or schedule.needs_new_text or schedule.next_due_at != due:
        return
    earlier = schedule.occurrences.filter(due_at__lt=due).exclude(outcome=Occurrence.Outcome.MOVED)
    previous = earlier.order_by("due_at").values_list("due_at", flat=True).last()
    if not _is_single(schedule) and (problem := _why_twice(schedule, previous)):
        raise Refusal(problem)


def why_off(schedule: Schedule) -> str:
    """A single time that was skipped or paused stays off, once the post has been sent by hand."""
    if schedule.feed_id or not _is_single(schedule):
        return ""
    return _why_twice(schedule, schedule.timed_at)


def _is_single(schedule: Schedule) -> bool:
    return bool(schedule.periodic_task and schedule.periodic_task.clocked_id)


def _why_twice(schedule: Schedule, since: datetime | None) -> str:
    by_hand = of(schedule.campaign).exclude(route__in=(Route.SCHEDULE, Route.HOOK))
    times = [by_hand.values_list("started_at", flat=True).last(), schedule.campaign.lost_run_at]
    sent_at = max(filter(None, times), default=None)
    if not sent_at or sent_at < (since or schedule.created_at):
        return ""
    words = _(
        "This post was sent on %s, so people would get it twice. "
        "To send it again, give it a new time."
    )
    return words % descriptions.value(sent_at)
