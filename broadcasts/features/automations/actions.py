"""What staff and programs do to an automation. All of it is safe while people are in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from django.db import transaction
from django.db.models import QuerySet

from broadcasts.bot import menu
from broadcasts.campaigns import campaigns, send_checks
from broadcasts.composing import data, versions
from broadcasts.composing.message import Message
from broadcasts.features.automations import (
    checks,
    enrolment_store,
    keywords,
    step_kinds,
    step_versions,
    summaries,
)
from broadcasts.models import AuditEntry, Automation, Campaign, Enrolment, Run, Step
from broadcasts.runtime import queues
from broadcasts.sending import planning, senders
from broadcasts.team import edits, run_approvals
from broadcasts.team.actors import Actor
from broadcasts.team.changes import Change
from subscribers import attributes, clock, event_names, name_limits, selection
from subscribers.errors import Refusal
from subscribers.models import Segment, Subscriber
from subscribers.phrases import gettext as _

CHANGE = "broadcasts.change_automation"
_AUTOMATE = AuditEntry.Action.AUTOMATE
_SETTINGS = [*Automation.COMMON, *chain(*Automation.TRIGGERS.values())]


@contextmanager
def editing(automation: Automation, actor: Actor) -> Iterator[Automation]:
    """Yields the automation as it is stored, and records what the block changes.

    The bot is locked, so that two edits cannot each close half of a loop.
    """
    actor.require(CHANGE, automation.bot)
    with transaction.atomic():
        name_limits.lock(automation.bot)
        row = Automation.objects.filter(pk=automation.pk, deleted=False)
        if not (stored := row.first()):
            raise Refusal(_("It has been deleted."))
        before, commands = summaries.describe(stored), keywords.menu_commands(stored.bot)
        yield stored
        if keywords.menu_commands(stored.bot) != commands:
            menu.renew(stored.bot)
        checks.refuse_loops(stored)
        if (edited := row.first()) and (after := summaries.describe(edited)) != before:
            actor.audit(_AUTOMATE, stored.bot, edited, str(Change(_("Edited"), before, after)))
        queues.publish_on_commit(queues.ADVANCE, automation_id=stored.pk)


@transaction.atomic
def save(automation: Automation, actor: Actor) -> None:
    """Stores an automation's name, trigger and rules."""
    checks.clean(automation)
    if automation.pk:
        with editing(automation, actor) as stored:
            _change_settings(stored, automation, actor)
    else:
        actor.require("broadcasts.add_automation", automation.bot)
        automation.created_by = actor.user
        automation.save()
        actor.audit(
            AuditEntry.Action.ADD, automation.bot, automation, summaries.describe(automation)
        )
    attributes.register(automation.bot, filter(None, [automation.attribute]))
    for name in filter(None, [automation.event, automation.ending_event]):
        event_names.register(automation.bot, name)


def set_steps(automation: Automation, wanted: list[Step], actor: Actor) -> None:
    """Call it inside `editing`. A stored step keeps its people and figures wherever it is put."""
    checks.check_steps(wanted)
    stored = {step.pk: step for step in automation.steps.all()}
    for position, step in enumerate(wanted, 1):
        step.automation, step.position, step.removed = automation, position, False
        old, settings = stored.get(step.pk), step_kinds.of(step).settings
        is_edited = old and any(getattr(old, name) != getattr(step, name) for name in settings)
        step_kinds.of(step).prepare(step, automation.bot)
        if step.campaign and (not old or old.removed or is_edited):
            _admit(step, step.campaign, actor, is_new=not old or old.removed)
        if is_edited:
            step.review_cursor = 0
            step.save(update_fields=["position", "removed", "review_cursor", *settings])
        else:
            step.save(update_fields=["position", "removed"] if old else None)
    kept, place = {step.pk: step.position for step in wanted}, 0
    for step in stored.values():
        place = kept.get(step.pk, place)
        if step.pk not in kept:
            changes = (
                {} if step.removed else {"removed": True, "is_held": False, "review_cursor": 0}
            )
            Step.objects.filter(pk=step.pk).update(position=place, **changes)


def reuse_ids(automation: Automation, steps: list[Step]) -> None:
    """Gives each new step the id of a stored one that does the same, even a removed one.

    So nobody gets a message again because its step was taken out and put back.
    """
    taken = {step.pk for step in steps}
    spare = [
        step for step in automation.steps.order_by("removed", "position") if step.pk not in taken
    ]
    for step in steps:
        doing = (step.kind, step.campaign_id, step.tag_id)
        alike = (old for old in spare if (old.kind, old.campaign_id, old.tag_id) == doing)
        if not step.pk and (old := next(alike, None)):
            spare.remove(old)
            if not (old.removed and step_kinds.of(old).delays):
                step.pk, step._state.adding = old.pk, False


def write_message(
    automation: Automation, actor: Actor, text: str = "", step: Step | None = None
) -> Step:
    """Gives the step, or a new one that sends, a campaign that is not listed among the others."""
    actor.require("broadcasts.add_campaign", automation.bot)
    number = automation.own_campaigns.count() + 1
    campaign = automation.own_campaigns.create_with_text(
        text,
        bot=automation.bot,
        name=_("%(name)s, message %(number)d") % {"name": automation.name, "number": number},
        created_by=actor.user,
        matching_channels=False,
    )
    edits.record(campaign, {}, actor)
    step = step or Step(kind=Step.Kind.SEND)
    step.campaign, step.is_draft = campaign, automation.active
    return step


def switch_on(automation: Automation, actor: Actor) -> None:
    """Publishes the automation's own drafts. Nobody enters for what happened before."""
    for step in automation.live_steps:
        if step.campaign:
            versions.prepare(step.campaign)
    with editing(automation, actor) as stored:
        actor.require("broadcasts.send_campaign", stored.bot)
        if stored.active:
            return
        if not (steps := stored.live_steps):
            raise Refusal(_("Add a step first."))
        for number, step in enumerate(steps, 1):
            with checks.naming_step(number):
                _make_ready(step, actor)
        run_approvals.enforce_for_waiting(Run.objects.filter(step__in=steps))
        now = clock.now()
        stored.active, stored.dates_due_at = True, now
        stored.dates_found_until = stored.dates_found_until or now
        stored.save(update_fields=["active", "dates_due_at", "dates_found_until"])
        actor.audit(_AUTOMATE, stored.bot, stored, _("Switched on"))
        transaction.on_commit(senders.wake)


def switch_off(automation: Automation, actor: Actor) -> None:
    """Nobody enters, and those who are in it wait where they are."""
    with editing(automation, actor) as stored:
        if Automation.objects.filter(pk=stored.pk, active=True).update(active=False):
            actor.audit(_AUTOMATE, stored.bot, stored, _("Switched off"))


def delete(automation: Automation, actor: Actor) -> None:
    """Ends the automation's enrolments in the background. Its messages stay in histories."""
    actor.require("broadcasts.delete_automation", automation.bot)
    with editing(automation, actor) as stored:
        actor.audit(AuditEntry.Action.DELETE, stored.bot, stored, summaries.describe(stored))
        stored.steps.update(removed=True, is_held=False, review_cursor=0)
        stored.own_campaigns.filter(schedules=None).exclude(steps__removed=False).update(
            archived=True
        )
        Automation.objects.filter(pk=stored.pk).update(
            deleted=True, active=False, tag=None, ending_tag=None, link=None, enrolling=None
        )


def would_enter(automation: Automation, segment: Segment) -> QuerySet[Subscriber]:
    members = selection.recipients(automation.bot_id, {"segments": [segment.rule]})
    return enrolment_store.who_may_enter(automation, members)


def why_not_enrol(automation: Automation) -> str:
    if automation.kind == Automation.Kind.DATE:
        return _("Each person enters this automation on their own date.")
    if not automation.active:
        return _("Switch it on first.")
    if automation.enrolling is not None:
        return _("A segment is still being enrolled.")
    for step in automation.live_steps:
        if step.campaign and step.campaign.published:
            try:
                data.require_for_broadcast(Message.of(step.campaign.published))
            except Refusal:
                return _("Its messages need an event's data, which a segment does not have.")
    return ""


def enrol_segment(automation: Automation, segment: Segment, actor: Actor) -> None:
    with editing(automation, actor) as stored:
        if problem := why_not_enrol(stored):
            raise Refusal(problem)
        _require_right_to_send(stored, actor)
        last = planning.last_subscriber_id(stored.bot_id)
        stored.enrolling, stored.enrolling_cursor = {"rule": segment.rule, "last": last}, 0
        stored.save(update_fields=["enrolling", "enrolling_cursor"])
        actor.audit(_AUTOMATE, stored.bot, stored, _("Enrolled the segment “%s”") % segment)


@transaction.atomic
def take_out(enrolment: Enrolment, actor: Actor) -> None:
    automation = enrolment.automation
    actor.require(CHANGE, automation.bot)
    enrolment_store.lock([enrolment.subscriber_id])
    if enrolment_store.end(Enrolment.objects.filter(pk=enrolment.pk), Enrolment.Ending.STAFF):
        # The log outlives an erasure, so it does not name them.
        detail = _("Took out subscriber #%d") % enrolment.subscriber_id
        actor.audit(_AUTOMATE, automation.bot, automation, detail)


def _change_settings(stored: Automation, new: Automation, actor: Actor) -> None:
    if new.kind != stored.kind and Enrolment.objects.filter(step__automation=stored).exists():
        raise Refusal(_("People have entered it, so its kind of trigger stays. Make a new one."))
    if stored.active:
        _require_right_to_send(stored, actor)
    for step in stored.live_steps:
        if step.campaign and step.campaign.published:
            step.automation = new
            step_versions.check_for_step(step.campaign.published, step)
    dated = Automation.TRIGGERS[Automation.Kind.DATE]
    if stored.kind != new.kind or any(
        getattr(stored, name) != getattr(new, name) for name in dated
    ):
        now = clock.now()
        found_until = now if stored.active else None
        Automation.objects.filter(pk=new.pk).update(dates_found_until=found_until, dates_due_at=now)
        stored.steps.update(review_cursor=0)
    new.save(update_fields=_SETTINGS)


def _require_right_to_send(automation: Automation, actor: Actor) -> None:
    """Whoever decides who gets its messages is sending them."""
    actor.require("broadcasts.send_campaign", automation.bot)
    for step in automation.live_steps:
        if step.campaign and step.campaign.published:
            send_checks.require_right_to_send(step.campaign.published, actor)


def _admit(step: Step, campaign: Campaign, actor: Actor, is_new: bool) -> None:
    if campaign.service:
        raise Refusal(_("A service message cannot be a step of an automation."))
    if campaign.archived:
        raise Refusal(_("The campaign is archived."))
    # One that is written in place is published from its editor.
    if not step.automation.active or (campaign.automation_id and not campaign.published):
        return
    if is_new:
        _make_ready(step, actor)
    elif campaign.published:
        step_versions.check_for_step(campaign.published, step)


def _make_ready(step: Step, actor: Actor) -> None:
    if not (campaign := step.campaign):
        return
    if campaign.automation_id == step.automation_id or not campaign.published:
        draft = versions.draft(campaign)
        if not campaign.published or campaign.published.digest != draft.digest:
            campaigns.publish(draft, actor)
    send_checks.require_right_to_send(step_versions.version_of(step), actor)
