"""Moves one of a schedule's times, and leaves the rest as they are.

A one-off gets a new rule. Of a repeating one, the old time is recorded as moved, so that it never
fires, and that record holds the new time. Both happen under the lock that firing takes.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from broadcasts.models import AuditEntry, Occurrence, Schedule
from broadcasts.scheduling import (
    beat_rows,
    firing,
    issues,
    outlook,
    schedules,
    siblings,
    transactions,
)
from broadcasts.scheduling.coincidences import Minute
from broadcasts.scheduling.coming_times import Entry
from broadcasts.scheduling.rules import INSTANT, Rule
from broadcasts.team import descriptions
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_FURTHEST = timedelta(days=366)


@transactions.atomic
def move(schedule: Schedule, due: datetime, to: datetime, actor: Actor) -> None:
    """`due` is the time that staff saw, so that a repeated request moves nothing else."""
    actor.require("broadcasts.change_schedule", schedule.campaign.bot)
    schedule = firing.lock_or_refuse(schedule)
    now, rule = clock.now(), beat_rows.read(schedule)
    schedules.require_right_to_send(schedule, actor)
    if rule.at == to or schedule.occurrences.filter(due_at=due, moved_to=to).exists():
        return
    entry = schedules.coming_time(schedule, due)
    if entry.due_at == to:
        return
    schedules.check(schedule, Rule(rule.zone, at=to), now)
    _check_others(entry, rule, to, now)
    if rule.at:
        schedule.occurrences.filter(due_at=to, run=None).delete()  # a skip of an earlier plan
        beat_rows.write(schedule, replace(rule, at=to))
    else:
        _record(entry, to)
    issues.follow_slot(schedule, entry.due_at, to, actor)
    # Not afresh: another of its times may be due at this moment, and must still go.
    firing.advance(schedule, after=min(to, schedule.next_due_at or to) - INSTANT)
    if not schedule.paused:
        siblings.refuse_clash(schedule, beat_rows.read(schedule), str(schedule.feed or ""), now)
    times = {"old": descriptions.value(entry.due_at), "new": descriptions.value(to)}
    detail = _("Moved from %(old)s to %(new)s") % times
    actor.audit(AuditEntry.Action.SCHEDULE, schedule.campaign.bot, schedule, detail)


def _check_others(entry: Entry, rule: Rule, to: datetime, now: datetime) -> None:
    schedule = entry.schedule
    (found,) = outlook.of([schedule], now)
    found.mark_shared([entry])
    if entry.is_shared:
        raise Refusal(
            _(
                "Another schedule of this campaign also sends it then, so it would go out twice. "
                "Skip this one, and move the other."
            )
        )
    if rule.at:
        return
    if to > entry.due_at + _FURTHEST:
        raise Refusal(_("One of a schedule's times can be put off by a year at most."))
    there = found.entry_at(to) or found.entry_at(to.replace(second=0, microsecond=0))
    if there and there.minute == Minute.of(to, rule, schedule.local_time) != entry.minute:
        if there.is_skipped:
            raise Refusal(_("That time is skipped. Undo the skip, or choose another time."))
        raise Refusal(_("It already goes out on %s. Choose another time.") % rule.show(to))
    if found.recorded.get(to, Occurrence.Outcome.MOVED) != Occurrence.Outcome.MOVED:
        raise Refusal(_("That time has passed."))


def _record(entry: Entry, to: datetime) -> None:
    rows, origin = entry.schedule.occurrences, entry.moved_from or entry.due_at
    target: datetime | None = to
    if vacated := rows.filter(due_at=to).first():
        # The rule's own time comes back to life, and this one stands for what had left it.
        target = vacated.moved_to
        vacated.delete()
    if origin != to:
        moved = {"outcome": Occurrence.Outcome.MOVED, "moved_to": target}
        rows.update_or_create(due_at=origin, defaults=moved)
