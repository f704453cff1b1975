"""Keeps a skipped day skipped, and a moved one moved, when its schedule's time is changed."""

from datetime import date, datetime, time, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from broadcasts.models import Occurrence, Schedule
from broadcasts.scheduling import issues
from broadcasts.scheduling.rules import INSTANT, Rule

_MOST_IN_A_DAY = 25 * 60
_EARLIER_TODAY = timedelta(days=2)  # in whichever zone


def carry_over(schedule: Schedule, rule: Rule, now: datetime) -> None:
    carried = moves(schedule, rule, now)
    void = void_moves(schedule, rule, carried, now)
    for skip, due in carried.items():
        issues.follow_slot(schedule, skip.due_at, due)
        skip.due_at = due
        skip.save(update_fields=["due_at"])
    Occurrence.objects.filter(pk__in=[row.pk for row in void]).delete()


def void_moves(
    schedule: Schedule, rule: Rule, carried: dict[Occurrence, datetime], now: datetime
) -> list[Occurrence]:
    """The moves of a time that `rule` no longer has, or to the time that it now has anyway."""
    void = []
    for row in schedule.occurrences.filter(moved_to__gt=now):
        due = carried.get(row, row.due_at)
        is_gone = due > now and next(rule.after(due - INSTANT), None) != due
        if rule.at or is_gone or due == row.moved_to:
            void.append(row)
    return void


def moves(schedule: Schedule, rule: Rule, now: datetime) -> dict[Occurrence, datetime]:
    """Each skip that `rule` would miss, with the rule's nearest time on the same day.

    The schedule must still have its old zone, which says what day a skip was meant for.
    """
    if rule.at:  # whoever gives a one-off a new time wants it sent then
        return {}
    old_zone = ZoneInfo(schedule.zone or rule.zone.key)
    recent = list(schedule.occurrences.filter(due_at__gt=now - _EARLIER_TODAY).order_by("due_at"))
    skips = [row for row in recent if row.outcome in Occurrence.BY_STAFF]
    moved = set(schedule.occurrences.exclude(moved_to=None).values_list("moved_to", flat=True))
    taken = {row.due_at for row in recent}
    days_in_use = {row.due_at.astimezone(old_zone).date() for row in recent if row not in skips}
    found = {}
    for skip in skips:
        wall = skip.due_at.astimezone(old_zone).replace(tzinfo=rule.zone)
        times = _times_on(wall.date(), rule)
        # One of a day's several times that has passed is no skipped day.
        is_spent = skip.due_at <= now and wall.date() in days_in_use
        if skip.due_at in times or skip.due_at in moved or is_spent:
            continue
        # Reversed, so that of two equally near the later wins: 09:00 becomes 09:30.
        free = [due for due in reversed(times) if due not in taken]
        nearest = min(free, key=lambda due: abs(due - wall), default=None)
        if nearest and nearest > now:
            found[skip] = nearest
            taken.add(nearest)
    return found


def _times_on(day: date, rule: Rule) -> list[datetime]:
    times = rule.after(datetime.combine(day, time(), rule.zone) - INSTANT)
    same_day = takewhile(lambda due: due.astimezone(rule.zone).date() == day, times)
    return list(islice(same_day, _MOST_IN_A_DAY))
