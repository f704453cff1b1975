"""What staff do to a schedule. None of it sends anything by itself."""

from datetime import datetime, timedelta
from typing import Protocol

from django.db import transaction

from broadcasts import registry
from broadcasts.campaigns import campaigns, plans, send_checks
from broadcasts.composing import feed_data, versions
from broadcasts.models import AuditEntry, Campaign, Feed, Occurrence, Schedule, Version
from broadcasts.scheduling import (
    beat_rows,
    due_times,
    earlier_runs,
    firing,
    issues,
    outlook,
    siblings,
    skips,
    transactions,
)
from broadcasts.scheduling.coming_times import Entry
from broadcasts.scheduling.rules import INSTANT, Rule
from broadcasts.sending import timing
from broadcasts.team import approvals, changes, descriptions
from broadcasts.team.actors import Actor
from subscribers import clock, phrases
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_SCHEDULE = AuditEntry.Action.SCHEDULE
_TIMES_COMPARED = 60  # a few would not tell “every day” from “on weekdays”


class FeedChoice(Protocol):
    @property
    def address(self) -> str: ...

    def feed_for(self, campaign: Campaign, actor: Actor) -> Feed | None: ...

    def unsaved_feed(self) -> Feed | None: ...


def choose_feed(address: str, campaign: Campaign | None = None) -> FeedChoice:
    """Refuses an address that gives no feed. It uses the network, so hold no lock."""
    (choose,) = registry.added().feed_choosers
    return choose(address, campaign)


def check(schedule: Schedule, rule: Rule, now: datetime) -> None:
    rule.check(now)
    if issue := issues.waiting_as(schedule.campaign, now):
        words = _("It is an issue of “%s”, and goes out at its slot. Move that, or take it out.")
        raise Refusal(words % issue.schedule)
    kept = kept_version(schedule, now)
    if "list" in (kept.audience if kept else versions.list_of(schedule.campaign)):
        # The same time again is no second one.
        times = {"periodic_task__clocked__clocked_time": rule.at}
        same = rule.at and not schedule.pk and schedule.campaign.schedules.filter(**times).first()
        send_checks.check_one_time(schedule.campaign, same or schedule, repeats=not rule.at)
    if rule.at and schedule.local_time:
        version = kept or versions.draft(schedule.campaign)
        if due_times.start_of(rule.at, rule, timing.audience_zones(version)) <= now:
            raise Refusal(_("That time has already passed for some recipients."))


def kept_version(schedule: Schedule, now: datetime) -> Version | None:
    """The published version, unless saving this schedule would publish the draft."""
    campaign = schedule.campaign
    if schedule.pk or outlook.in_use(campaign, now) or campaigns.is_sent_by_others(campaign):
        return campaign.published
    return None


@transactions.atomic
def save(schedule: Schedule, rule: Rule, actor: Actor, feed: FeedChoice | None = None) -> None:
    """A new schedule publishes what the campaign says now, unless something else is sending it.

    Without `feed`, it keeps the feed that it has.
    """
    campaign, now = schedule.campaign, clock.now()
    verb = "change" if schedule.pk else "add"
    actor.require(f"broadcasts.{verb}_schedule", campaign.bot)
    check(schedule, rule, now)
    _lock_campaign(campaign)
    stored = firing.lock_or_refuse(schedule) if schedule.pk else None
    before = _describe(stored) if stored else {}
    schedule.feed = stored.feed if stored else None
    if feed:
        schedule.feed = feed.feed_for(campaign, actor)
    if schedule.needs_new_text and (rule.at or schedule.feed):
        raise Refusal(_("Only a repeating schedule without a feed can need a new text each time."))
    if stored:
        require_right_to_send(stored, actor)
    if published := kept_version(schedule, now):
        send_checks.require_right_to_send(published, actor)
    else:
        published = versions.draft(campaign)
        # An approver must be told of the feed, so the approval can only come after it.
        campaigns.publish(published, actor, before_approval=bool(schedule.feed))
    send_checks.check_for_many(published, feed_data.EXAMPLE if schedule.feed else None)
    if not (stored and stored.paused):
        siblings.refuse_clash(schedule, rule, str(schedule.feed or ""), now)
        firing.announce_start(schedule)
    if stored:
        if stored.feed != schedule.feed:
            firing.stop_awaiting_feed(stored)
        firing.write_off_overdue(stored, now)
        skips.carry_over(stored, rule, now)
        schedule.paused, schedule.periodic_task = stored.paused, stored.periodic_task
        schedule.advanced_at, schedule.reminded_of = stored.advanced_at, stored.reminded_of
    else:
        schedule.created_by = actor.user
        schedule.save()
        plans.fulfil(campaign)
    keeps_time = stored and before["when"] == rule.in_words()
    schedule.timed_at = stored.timed_at if stored and keeps_time else now
    beat_rows.write(schedule, rule)
    schedule.save()
    _announce_change(campaign)
    saved = firing.lock_or_refuse(schedule)
    firing.carry_issues_over(saved, now)
    firing.start_afresh(saved, now)
    schedule.refresh_from_db()
    after = _describe(schedule)
    if stored:
        detail = changes.in_words(changes.between(before, after, Schedule))
    else:
        detail = changes.listed(after, Schedule)
    actor.audit(_SCHEDULE, campaign.bot, schedule, detail)


@transactions.atomic
def add_unless_present(
    schedule: Schedule, rule: Rule, actor: Actor, feed: FeedChoice | None = None
) -> Schedule:
    """Adds a schedule once, so a repeated request or a second tab has nobody written to twice."""
    campaign, now = schedule.campaign, clock.now()
    actor.require("broadcasts.add_schedule", campaign.bot)
    _lock_campaign(campaign)
    times = rule.next_times(now, _TIMES_COMPARED)
    alike = campaign.schedules.filter(local_time=schedule.local_time).exclude(next_due_at=None)
    for other in beat_rows.with_rows(alike):
        if str(other.feed or "") != (feed.address if feed else ""):
            continue
        stored = beat_rows.read(other)
        if stored.zone == rule.zone and stored.next_times(now, _TIMES_COMPARED) == times:
            return other
    replaced = _skipped_one_offs(campaign, now) if rule.at else []
    save(schedule, rule, actor, feed)
    for old in replaced:  # or undoing its skip would send the post on both days
        if old.feed_id == schedule.feed_id:
            _remove(old, actor)
    return schedule


def _skipped_one_offs(campaign: Campaign, now: datetime) -> list[Schedule]:
    """The one-offs whose skip can still be undone, if nothing else will send the campaign."""
    if outlook.in_use(campaign, now):
        return []
    ended = beat_rows.with_rows(campaign.schedules.filter(next_due_at=None))
    return [
        found.schedule
        for found in outlook.of(ended, now)
        if found.rule and found.rule.at and any(entry.is_skipped for entry in found.entries())
    ]


@transactions.atomic
def set_paused(schedule: Schedule, paused: bool, actor: Actor) -> None:
    actor.require("broadcasts.change_schedule", schedule.campaign.bot)
    schedule, now = firing.lock_or_refuse(schedule), clock.now()
    if schedule.paused == paused or not schedule.periodic_task:
        return
    if not paused:
        require_right_to_send(schedule, actor)
        _refuse_clash(schedule, now)
        firing.announce_start(schedule, is_resumed=True)
    firing.write_off_overdue(schedule, now)
    schedule.paused, schedule.periodic_task.enabled = paused, not paused
    schedule.periodic_task.save()
    firing.start_afresh(schedule, now)
    earlier_runs.refuse_revival(schedule)
    actor.audit(_SCHEDULE, schedule.campaign.bot, schedule, _("Paused") if paused else _("Resumed"))


@transactions.atomic
def skip(schedule: Schedule, due: datetime, actor: Actor) -> None:
    """`due` is the time that staff saw, so that a repeated request skips no second one."""
    actor.require("broadcasts.change_schedule", schedule.campaign.bot)
    schedule = firing.lock_or_refuse(schedule)
    due = coming_time(schedule, due).due_at
    schedule.occurrences.create(due_at=due, outcome=Occurrence.Outcome.SKIPPED)
    firing.advance(schedule, after=(schedule.next_due_at or due) - INSTANT)
    detail = _("Skipped %s") % descriptions.value(due)
    actor.audit(_SCHEDULE, schedule.campaign.bot, schedule, detail)


def coming_time(schedule: Schedule, due: datetime) -> Entry:
    """Refuses a time at which the schedule is not going to send, and says why."""
    (found,) = outlook.of([schedule], clock.now())
    if (entry := found.entry_at(due)) and not entry.is_skipped:
        return entry
    that_second = {"due_at__gte": due, "due_at__lt": due + timedelta(seconds=1)}
    if not (record := schedule.occurrences.filter(**that_second).first()):
        raise Refusal(_("That is not one of the schedule's times. It may have been moved."))
    if record.run_id or record.outcome == Occurrence.Outcome.READING:
        raise Refusal(_("It has already gone out. At a later time, it would go out again."))
    if record.moved_to:
        raise Refusal(_("That time has been moved to %s.") % descriptions.value(record.moved_to))
    raise Refusal(_("That time is skipped.") if entry else _("That time has passed."))


@transactions.atomic
def unskip(schedule: Schedule, due: datetime, actor: Actor) -> None:
    actor.require("broadcasts.change_schedule", schedule.campaign.bot)
    schedule, now = firing.lock_or_refuse(schedule), clock.now()
    require_right_to_send(schedule, actor)
    skipped = schedule.occurrences.filter(due_at=due, outcome=Occurrence.Outcome.SKIPPED)
    if not skipped.exists():
        raise Refusal(_("That time is not skipped."))
    if (
        due_times.start_of(due, beat_rows.read(schedule), due_times.recipients_zones(schedule))
        <= now
    ):
        raise Refusal(_("That time has passed, so its skip cannot be undone."))
    skipped.delete()
    if not schedule.paused:
        _refuse_clash(schedule, now)
    if not schedule.next_due_at or due < schedule.next_due_at:
        firing.start_afresh(schedule, now)
    earlier_runs.refuse_unskip(schedule, due)
    detail = _("Undid the skip of %s") % descriptions.value(due)
    actor.audit(_SCHEDULE, schedule.campaign.bot, schedule, detail)


@transaction.atomic
def delete(schedule: Schedule, actor: Actor) -> None:
    actor.require("broadcasts.delete_schedule", schedule.campaign.bot)
    _remove(schedule, actor)


def _remove(schedule: Schedule, actor: Actor) -> None:
    stored = firing.lock_or_refuse(schedule)
    detail = phrases.join("\n", [_("Deleted"), changes.listed(_describe(stored), Schedule)])
    actor.audit(_SCHEDULE, stored.campaign.bot, stored, detail)
    for issue in issues.waiting(clock.now()).filter(schedule=stored):
        issues.release(issue, actor)
    beat_rows.delete(stored)
    schedule.delete()
    _announce_change(stored.campaign)


def require_right_to_send(schedule: Schedule, actor: Actor) -> None:
    """Asks for the rights that its campaign takes, and each of its issues that is ready."""
    waiting = issues.waiting(clock.now()).filter(schedule=schedule)
    for campaign in (schedule.campaign, *(issue.campaign for issue in waiting)):
        if campaign.published:
            send_checks.require_right_to_send(campaign.published, actor)


def _announce_change(campaign: Campaign) -> None:
    for listener in registry.added().schedules_changed:
        listener(campaign)


def _refuse_clash(schedule: Schedule, now: datetime) -> None:
    siblings.refuse_clash(schedule, beat_rows.read(schedule), str(schedule.feed or ""), now)


def _lock_campaign(campaign: Campaign) -> None:
    """Taken before a schedule's own lock. Someone may have published since it was read."""
    campaign.published = approvals.lock(campaign).published


def _describe(schedule: Schedule) -> descriptions.Parts:
    limits = ("local_time", "lateness_minutes", "most_runs", "feed")
    parts = {name: descriptions.value(getattr(schedule, name)) for name in limits}
    if schedule.needs_new_text:
        parts["needs_new_text"] = descriptions.value(True)
    try:
        rule = beat_rows.read(schedule)
    except Refusal as problem:
        return {"when": str(problem)} | parts
    return {"when": rule.in_words(), "zone": rule.zone.key} | parts
