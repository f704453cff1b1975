"""What staff do to a schedule. None of it sends anything by itself."""

from datetime import datetime

from django.db import transaction
from django.utils.translation import gettext as _

from broadcasts import campaigns, runs
from broadcasts.composing import versions
from broadcasts.models import AuditEntry, Campaign, Occurrence, Schedule
from broadcasts.scheduling import beat_rows, firing
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal

_SCHEDULE = AuditEntry.Action.SCHEDULE


def check(schedule: Schedule, rule: Rule, now: datetime) -> None:
    rule.check(now)
    if rule.at and firing.start_of(rule.at, rule, firing.recipients_zones(schedule)) <= now:
        raise Refusal(_("That time has already passed for some recipients."))


@transaction.atomic
def save(schedule: Schedule, rule: Rule, actor: Actor) -> None:
    """A new schedule publishes what the campaign says now, unless another is sending it."""
    campaign, now = schedule.campaign, clock.now()
    verb = "change" if schedule.pk else "add"
    actor.require(f"broadcasts.{verb}_schedule", campaign.bot)
    check(schedule, rule, now)
    in_use = campaign.schedules.exclude(next_due_at=None, paused=False)
    if campaign.published and (schedule.pk or in_use.exists()):
        runs.require_right_to_send(campaign.published, actor)
    else:
        campaigns.publish(versions.draft(campaign), actor)
    if stored := firing.lock(schedule.pk):
        firing.write_off_overdue(stored, now)
        schedule.paused, schedule.periodic_task = stored.paused, stored.periodic_task
    else:
        schedule.created_by = actor.user
        schedule.save()
    beat_rows.write(schedule, rule)
    schedule.save()
    firing.advance(_locked(schedule), after=now, starting_after=now)
    schedule.refresh_from_db()
    actor.audit(_SCHEDULE, campaign.bot, schedule, rule.in_words())


@transaction.atomic
def add_unless_present(schedule: Schedule, rule: Rule, actor: Actor) -> Schedule:
    """So that a program which repeats its request does not have everyone written to twice."""
    campaign = Campaign.objects.select_for_update(no_key=True).get(pk=schedule.campaign_id)
    for other in beat_rows.with_rows(campaign.schedules.exclude(next_due_at=None)):
        stored = beat_rows.read(other)
        now = clock.now()
        if stored.zone == rule.zone and stored.next_times(now) == rule.next_times(now):
            return other
    save(schedule, rule, actor)
    return schedule


@transaction.atomic
def set_paused(schedule: Schedule, paused: bool, actor: Actor) -> None:
    actor.require("broadcasts.change_schedule", schedule.campaign.bot)
    schedule, now = _locked(schedule), clock.now()
    if schedule.paused == paused or not schedule.periodic_task:
        return
    if not paused and schedule.campaign.published:
        runs.require_right_to_send(schedule.campaign.published, actor)
    firing.write_off_overdue(schedule, now)
    schedule.paused, schedule.periodic_task.enabled = paused, not paused
    schedule.periodic_task.save()
    firing.advance(schedule, after=now, starting_after=now)
    actor.audit(_SCHEDULE, schedule.campaign.bot, schedule, _("Paused") if paused else _("Resumed"))


@transaction.atomic
def skip(schedule: Schedule, due: datetime, actor: Actor) -> None:
    """It takes the time that staff saw, so that a repeated request skips no second one."""
    actor.require("broadcasts.change_schedule", schedule.campaign.bot)
    schedule = _locked(schedule)
    if schedule.next_due_at != due:
        raise Refusal(_("That occurrence is no longer the next one."))
    schedule.occurrences.create(due_at=due, outcome=Occurrence.Outcome.SKIPPED)
    firing.advance(schedule, after=due)
    actor.audit(_SCHEDULE, schedule.campaign.bot, schedule, _("Skipped %s") % due.isoformat())


@transaction.atomic
def delete(schedule: Schedule, actor: Actor) -> None:
    actor.require("broadcasts.delete_schedule", schedule.campaign.bot)
    actor.audit(_SCHEDULE, schedule.campaign.bot, schedule, _("Deleted"))
    beat_rows.delete(schedule)
    schedule.delete()


def _locked(schedule: Schedule) -> Schedule:
    if not (locked := firing.lock(schedule.pk)):
        raise Refusal(_("The schedule has been deleted."))
    return locked
