"""Keeps each issue of a newsletter with its slot, which is one of its schedule's times."""

from collections.abc import Collection, Container, Iterable, Mapping
from datetime import datetime, timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from broadcasts.models import AuditEntry, Campaign, Issue, Occurrence, Run, Schedule
from broadcasts.team import descriptions
from broadcasts.team.actors import SCHEDULER, Actor
from subscribers import prepared
from subscribers.phrases import gettext as _

NOTICE = timedelta(days=3)  # of an empty slot, so that Monday's is heard of on Friday

_SKIPPED = Occurrence.Outcome.SKIPPED


def waiting(now: datetime) -> QuerySet[Issue]:
    """The issues whose slot is still to come, even if it is skipped or its schedule is paused."""
    records = Occurrence.objects.filter(schedule=OuterRef("schedule"), due_at=OuterRef("due_at"))
    # In local time a slot starts after it is due, if all its people are west of the rule's zone.
    is_ahead = Q(due_at__gt=now) | Q(due_at__gte=F("schedule__next_due_at"))
    found = Issue.objects.filter(is_ahead, ~Exists(records.exclude(outcome=_SKIPPED)))
    return found.select_related("campaign__bot", "campaign__published").order_by("due_at")


def waiting_as(campaign: Campaign, now: datetime) -> Issue | None:
    return next(iter(_waiting_as(campaign.pk, now)), None) if campaign.pk else None


@prepared.select
def _waiting_as(campaign_id: int, now: datetime) -> QuerySet[Issue]:
    return waiting(now).filter(campaign=campaign_id)


@prepared.select
def waiting_for(schedule_ids: Collection[int], now: datetime) -> QuerySet[Issue]:
    return waiting(now).filter(schedule__in=schedule_ids)


def sendings(campaigns: Iterable[Campaign]) -> QuerySet[Run]:
    """An issue that has one of these does not go again at its slot."""
    return Run.objects.broadcasts().filter(campaign__in=campaigns, parent=None).order_by("pk")


def placed(
    issues: Mapping[datetime, Issue], dues: Iterable[datetime], recorded: Container[datetime]
) -> dict[datetime, Issue]:
    """Gives each issue whose slot is gone the nearest free one of `dues`, in the same order."""
    slots: list[datetime] = []
    last, spare = max(issues, default=None), len(issues)
    for due in dues:  # up to the last issue, and then a free one for each
        if not (last and spare):
            break
        slots.append(due)
        spare -= due > last and due not in recorded
    found = {due: issue for due, issue in issues.items() if due in slots}
    free = [due for due in slots if due not in recorded and due not in found]
    for old in sorted(issues.keys() - found.keys()):
        if free and old not in recorded:  # a skipped one must not get a slot that sends
            # Reversed, so that of two equally near the later wins.
            nearest = min(reversed(free), key=lambda due: abs(due - old))
            found[nearest], free = issues[old], free[free.index(nearest) + 1 :]
    return found


def follow_rule(
    schedule: Schedule, issues: list[Issue], dues: Iterable[datetime], recorded: Container[datetime]
) -> None:
    by_slot = {issue.due_at: issue for issue in issues if schedule.needs_new_text}
    places = {issue: due for due, issue in placed(by_slot, dues, recorded).items()}
    for issue in issues:
        if issue in places:
            follow_slot(schedule, issue.due_at, places[issue])
        else:
            release(issue, SCHEDULER)


def follow_slot(schedule: Schedule, old: datetime, new: datetime, actor: Actor = SCHEDULER) -> None:
    if old != new and (issue := schedule.issues.filter(due_at=old).first()):
        if in_the_way := schedule.issues.filter(due_at=new).first():
            release(in_the_way, actor)
        _move(issue, new, actor)


def release(issue: Issue, actor: Actor) -> None:
    """The issue's campaign stays, as an ordinary draft. The schedule must be locked."""
    _audit(issue, actor, _("Taken out of its slot on %s") % descriptions.value(issue.due_at))
    issue.delete()


def _move(issue: Issue, due: datetime, actor: Actor) -> None:
    times = {"old": descriptions.value(issue.due_at), "new": descriptions.value(due)}
    _audit(issue, actor, _("Moved with its slot from %(old)s to %(new)s") % times)
    Issue.objects.filter(pk=issue.pk).update(due_at=due)


def _audit(issue: Issue, actor: Actor, detail: str) -> None:
    actor.audit(AuditEntry.Action.SCHEDULE, issue.campaign.bot, issue.campaign, detail)
