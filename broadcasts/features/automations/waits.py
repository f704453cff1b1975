"""When a wait ends, on a person's own clock."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.utils.translation import ngettext

from broadcasts.models import Step

MOST_SECONDS = 5 * 366 * 86400
FOR_AN_ANSWER = 86400
_DAY = timedelta(days=1)


def end(step: Step, since: datetime, zone: ZoneInfo) -> datetime:
    """Whole days are days of the calendar, so a change of the clocks does not move the hour.

    One day until 9:00 is tomorrow at 9:00, even if that is sooner than in 24 hours.
    """
    length = timedelta(seconds=step.seconds)
    if not length or length % _DAY:
        return next_fitting(step, since + length, zone)
    local = since.astimezone(zone)
    hour = local.time() if step.until_hour is None else time(step.until_hour)
    return _on_a_chosen_day(step, local.date() + length, hour, zone)


def next_fitting(step: Step, earliest: datetime, zone: ZoneInfo) -> datetime:
    """The first time from `earliest` on that has the step's hour and one of its weekdays."""
    local = earliest.astimezone(zone)
    if step.until_hour is None:
        if not step.weekdays or local.weekday() in step.weekdays:
            return earliest
        return _on_a_chosen_day(step, local.date(), local.time(), zone)
    hour, day = time(step.until_hour), local.date()
    if at(day, hour, zone) < earliest:
        day += _DAY
    return _on_a_chosen_day(step, day, hour, zone)


def at(day: date, hour: time, zone: ZoneInfo) -> datetime:
    """An hour that the clocks skip counts as the one after it, and one that repeats comes once."""
    return datetime.combine(day, hour.replace(fold=0), zone).astimezone(UTC)


def end_of_day(moment: datetime, zone: ZoneInfo) -> datetime:
    return at(moment.astimezone(zone).date() + _DAY, time(), zone)


def in_words(seconds: int) -> str:
    if not seconds % 86400:
        days = timedelta(seconds=seconds).days
        return ngettext("%d day", "%d days", days) % days
    if not seconds % 3600:
        return ngettext("%d hour", "%d hours", seconds // 3600) % (seconds // 3600)
    if not seconds % 60:
        return ngettext("%d minute", "%d minutes", seconds // 60) % (seconds // 60)
    return ngettext("%d second", "%d seconds", seconds) % seconds


def _on_a_chosen_day(step: Step, day: date, hour: time, zone: ZoneInfo) -> datetime:
    while step.weekdays and day.weekday() not in step.weekdays:
        day += _DAY
    return at(day, hour, zone)
