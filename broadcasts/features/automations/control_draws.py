"""Draws an automation's control group, as people enter it."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from broadcasts.features.automations import step_kinds, waits
from broadcasts.features.automations.workflow import Workflow
from broadcasts.models import ControlDraw
from broadcasts.sending import control_groups, timing
from subscribers import batches
from subscribers.models import Subscriber


def held_out(workflow: Workflow, starts: Mapping[int, datetime]) -> set[int]:
    """The locked subscribers, among these, who get none of the automation's messages.

    Whoever has been drawn keeps their group, and also their first window: whether someone enters
    again can depend on the messages.
    """
    automation = workflow.automation
    if not automation.control:
        return set()
    earlier = automation.draws.filter(subscriber__in=starts)
    drawn = {pk: draw for pk, *draw in earlier.values_list("subscriber", "share", "held_out")}
    is_held = control_groups.is_held_out(automation.control, f"automation:{automation.pk}")
    people = Subscriber.objects.filter(pk__in=starts, chat_id__gt=0).annotate(is_held=is_held)
    last_due = cache(lambda start, zone: _last_message_due(workflow, start, workflow.zone(zone)))
    rows, held = [], set()
    for pk, zone, is_drawn in people.values_list("pk", "time_zone", "is_held"):
        share, is_out = drawn.get(pk, (automation.control, is_drawn))
        if is_out:
            held.add(pk)
        rows.append(
            {
                "automation_id": automation.pk,
                "subscriber_id": pk,
                "held_out": is_out,
                "share": share,
                "event": automation.goal_event,
                "days": automation.goal_days,
                "starts_at": starts[pk],
                "ends_at": last_due(starts[pk], zone) + timedelta(days=automation.goal_days),
            }
        )
    batches.insert(ControlDraw, rows)
    return held


def _last_message_due(workflow: Workflow, start: datetime, zone: ZoneInfo) -> datetime:
    """By the steps alone, since what really happens to a person depends on their group."""
    at = last = start
    for step in workflow.steps.values():
        if step.is_passed_over:
            continue
        if step_kinds.of(step).sends:
            at = last = timing.end_of_quiet_hours(workflow.automation.bot, zone, at) or at
        elif step_kinds.of(step).delays:
            at = waits.end(step, at, zone)
    return last
