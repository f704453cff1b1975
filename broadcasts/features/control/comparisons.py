"""A run's or an automation's two groups, counted from what is stored."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Aggregate, Count, FloatField, Max, Sum
from django.db.models.functions import Abs, Cast

from broadcasts.features.control.effects import Effect, Group
from broadcasts.models import Automation, Control, ControlGoal, Reason, Run
from broadcasts.sending import control_groups, progress
from subscribers import clock
from subscribers.models import Bot

_VALUE = Cast("value", FloatField())
# The fields of a `Group`, after its people.
_TOTALS: dict[str, Aggregate] = {
    "reached": Count("value"),
    "total": Sum(_VALUE, default=0),
    "absolute": Sum(Abs(_VALUE), default=0),
    "squares": Sum(_VALUE * _VALUE, default=0),
}


@dataclass(frozen=True)
class Comparison:
    bot: Bot
    rule: Control
    effect: Effect
    ends_at: datetime | None  # None while further people may come into it

    @property
    def is_final(self) -> bool:
        return self.ends_at is not None and self.ends_at < clock.now()


def of_run(run: Run) -> Comparison | None:
    if not (run.control and run.holdout):
        return None
    rows = ControlGoal.objects.filter(run=run).values_list("held_out").annotate(**_TOTALS)
    reached = {held_out: totals for held_out, *totals in rows.order_by()}
    totals = progress.totals(run)
    held = sum(total.deliveries for total in totals if total.reason == Reason.CONTROL)
    rest = max(0, progress.by_state(totals).total() - held - run.holdout["chats"])
    effect = Effect(Group(rest, *reached.get(False, ())), Group(held, *reached.get(True, ())))
    rule = run.control | {"share": run.holdout["share"]}
    return Comparison(run.bot, rule, effect, control_groups.compared_until(run))


def of_automation(automation: Automation) -> list[Comparison]:
    """One for each share and goal that it has had, the present one first.

    Together they would mislead: a time with more sales may also have had a smaller control group.
    """
    present = automation.control, automation.goal_event, automation.goal_days
    groups: dict[tuple[int, str, int], dict[bool, Group]] = {present: {}} if present[0] else {}
    ends: dict[tuple[int, str, int], datetime] = {}
    rows = automation.draws.values_list("share", "event", "days", "held_out")
    counted = rows.annotate(last=Max("ends_at"), people=Count("*"), **_TOTALS).order_by("-last")
    for share, event, days, held_out, last, *totals in counted:
        groups.setdefault((share, event, days), {})[held_out] = Group(*totals)
        ends.setdefault((share, event, days), last)
    return [
        Comparison(
            automation.bot,
            {"share": share, "event": event, "days": days},
            Effect(both.get(False, Group(0)), both.get(True, Group(0))),
            None if (share, event, days) == present else ends[share, event, days],
        )
        for (share, event, days), both in groups.items()
    ]
