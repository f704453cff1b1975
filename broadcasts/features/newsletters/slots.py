"""What staff do with a newsletter's slots. `scheduling/` sends the issues and moves them."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Q
from django.utils import formats
from django.utils.text import Truncator

from broadcasts.campaigns import campaigns
from broadcasts.models import AuditEntry, Campaign, Issue, Schedule, Version
from broadcasts.scheduling import firing, issues, outlook
from broadcasts.team import descriptions
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_LONGEST_NAME = 160  # which leaves room for a date


@transaction.atomic
def write(schedule: Schedule, due: datetime, actor: Actor) -> tuple[Issue, bool]:
    """Returns the slot's issue, and whether it is new. A new one copies the schedule's campaign."""
    bot = schedule.campaign.bot
    actor.require("broadcasts.add_campaign", bot)
    schedule = firing.lock_or_refuse(schedule)
    if not schedule.needs_new_text:
        raise Refusal(_("This schedule sends the same text each time, so it has no issues."))
    if not (slot := outlook.of([schedule], clock.now())[0].entry_at(due)):
        raise Refusal(_("That is not one of the schedule's coming times."))
    if slot.issue:
        return slot.issue, False
    if slot.is_skipped:
        raise Refusal(_("That time is skipped. Undo the skip first."))
    due = slot.due_at
    day = formats.date_format(due.astimezone(ZoneInfo(schedule.zone)))
    name = f"{Truncator(schedule.campaign.name).chars(_LONGEST_NAME)}, {day}"
    copy, _missing = campaigns.duplicate(schedule.campaign, bot, actor, name=name)
    detail = _("The issue of “%(name)s” for %(time)s") % _names(schedule, due)
    actor.audit(AuditEntry.Action.SCHEDULE, bot, copy, detail)
    return schedule.issues.create(campaign=copy, due_at=due), True


@transaction.atomic
def take_out(campaign: Campaign, actor: Actor) -> None:
    """Empties an issue's slot. Calling off one that is ready is a change to the schedule."""
    actor.require("broadcasts.change_campaign", campaign.bot)
    if issue := issues.waiting_as(campaign, clock.now()):
        firing.lock_or_refuse(issue.schedule)
    # Read again, because the slot may have fired while the lock was awaited.
    if not (issue := issues.waiting_as(campaign, clock.now())):
        raise Refusal(_("It is not waiting for a slot."))
    if issue.is_ready:
        actor.require("broadcasts.change_schedule", campaign.bot)
    issues.release(issue, actor)


def refuse_repeated_text(version: Version) -> None:
    """An issue begins as a copy, so an old text is one forgotten edit away."""
    if not (issue := issues.waiting_as(version.campaign, clock.now())):
        return
    schedule = issue.schedule
    of_newsletter = Q(campaign=schedule.campaign_id) | Q(campaign__issue__schedule=schedule)
    same = Version.objects.filter(of_newsletter, message=version.message)
    others = same.exclude(campaign=version.campaign)
    is_sent = Q(pk__in=issues.sendings(Campaign.objects.all()).values("version"))
    is_ready = Q(pk__in=issues.waiting(clock.now()).values("campaign__published"))
    if twin := others.filter(is_sent | is_ready).first():
        raise Refusal(_("Each issue needs a new text, and this is that of “%s”.") % twin.campaign)


def refuse_deletion(campaign: Campaign) -> None:
    if is_scheduled(campaign):
        raise Refusal(_("It is scheduled as an issue: take it out of its slot first."))


def is_scheduled(campaign: Campaign) -> bool:
    return bool((issue := issues.waiting_as(campaign, clock.now())) and issue.is_ready)


def approval_notes(campaign: Campaign) -> Iterator[str]:
    if issue := issues.waiting_as(campaign, clock.now()):
        yield _("It is the issue of “%(name)s” for %(time)s.") % _names(
            issue.schedule, issue.due_at
        )


def _names(schedule: Schedule, due: datetime) -> dict[str, str]:
    return {"name": str(schedule), "time": descriptions.value(due)}
