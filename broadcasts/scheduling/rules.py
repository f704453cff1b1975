"""A schedule's rule: when it is due, and how to say so."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from itertools import count, islice, takewhile
from zoneinfo import ZoneInfo

from celery.schedules import ParseException, crontab
from cronsim import CronSim, CronSimError
from django.utils import formats
from django.utils.translation import ngettext

from broadcasts.scheduling import cron_words
from subscribers import phrases
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

LAST_DAY = "L"
# The times after a moment less this include the moment itself.
INSTANT = timedelta(microseconds=1)
_DAY = timedelta(days=1)
_TIME_OF_DAY = re.compile(r"(?P<minute>\d+) (?P<hour>\d+) \* \* [\d*,-]+")


@dataclass(frozen=True)
class Rule:
    """One of `at`, `cron` and `every` is set. An interval counts from `start`."""

    zone: ZoneInfo
    at: datetime | None = None
    cron: str = ""
    every: timedelta | None = None
    in_days: bool = False
    start: datetime | None = None
    end: datetime | None = None

    def after(self, moment: datetime) -> Iterator[datetime]:
        if self.start:
            moment = max(moment, self.start - INSTANT)
        moment = moment.astimezone(UTC)
        for due in takewhile(lambda due: not self.end or due <= self.end, self._around(moment)):
            if due > moment:
                moment = due
                yield due

    def next_times(self, now: datetime, most: int = 5) -> list[datetime]:
        return [due.astimezone(self.zone) for due in islice(self.after(now), most)]

    def check(self, now: datetime) -> None:
        if self.cron:
            _check_cron(self.cron)
        if self.at and self.at <= now:
            raise Refusal(_("%s is in the past.") % self.show(self.at))
        if self.end and not self.next_times(now, 1):
            raise Refusal(_("The rule never fires before its end, %s.") % self.show(self.end))
        if not self.next_times(now, 1):
            raise Refusal(_("The rule never fires: no such date exists."))

    def show(self, moment: datetime, local_time: bool = False) -> str:
        moment = moment.astimezone(self.zone)
        if local_time:
            return f"{formats.date_format(moment)} {formats.time_format(moment)}"
        return phrases.time(moment)

    def in_words(self, local_time: bool = False) -> str:
        """In local time the rule's zone says nothing about when it goes out, and is not named."""
        whose = _("each recipient’s own time") if local_time else self.zone.key
        if self.cron:
            words = self._cron_in_words(whose)
        elif self.at:
            words = _("Once, on %s") % self.show(self.at, local_time)
        else:
            words = self._interval_in_words(local_time)
        if self.start:
            words = phrases.join("", [words, _(", from %s") % self.show(self.start, local_time)])
        if self.end:
            words = phrases.join("", [words, _(", until %s") % self.show(self.end, local_time)])
        return phrases.fill("%s (%s)", words, whose) if local_time and not self.cron else words

    def _around(self, moment: datetime) -> Iterator[datetime]:
        if self.at:
            yield self.at.astimezone(UTC)
        elif self.cron:
            yield from _cron_times(self.cron, self.zone, moment)
        elif self.every and self.start:
            # Days are counted on the wall clock, so that 09:00 stays 09:00 when it changes.
            anchor = self.start.astimezone(self.zone if self.in_days else UTC)
            passed = (moment - self.start) // self.every
            for step in count(max(0, passed - 1)):
                yield (anchor + step * self.every).astimezone(UTC)

    def _cron_in_words(self, whose_time: str) -> str:
        words = f"{cron_words.explain(self.cron)} ({whose_time})"
        _minute, _hour, day, _month, weekday = self.cron.split()
        if not day.startswith("*") and not weekday.startswith("*"):
            words += _("; a day that matches either its date or its weekday counts")
        elif day in ("29", "30", "31"):
            words += _("; shorter months are left out")
        return words

    def _interval_in_words(self, local_time: bool) -> str:
        assert self.every and self.start
        if self.in_days:
            days = ngettext("Every %d day", "Every %d days", self.every.days) % self.every.days
            hour = f"{self.start.astimezone(self.zone):%H:%M}"
            words = _("%(days)s at %(time)s") % {"days": days, "time": hour}
            return words if local_time else phrases.fill("%s (%s)", words, self.zone.key)
        hours, rest = divmod(self.every, timedelta(hours=1))
        if rest:
            return _("Every %s") % self.every
        return ngettext("Every %d hour", "Every %d hours", hours) % hours


def _cron_times(cron: str, zone: ZoneInfo, after: datetime) -> Iterator[datetime]:
    """CronSim walks hour by hour, which is too slow for a calendar of many daily schedules.

    So a time of day goes on in steps of 24 hours, until the clocks change.
    """
    times = CronSim(cron, after.astimezone(zone))
    if not (plain := _TIME_OF_DAY.fullmatch(cron)):
        yield from (due.astimezone(UTC) for due in times)
        return
    wanted = time(int(plain["hour"]), int(plain["minute"]))
    while True:
        yield (due := next(times).astimezone(UTC))
        while (wall := (due + _DAY).astimezone(zone)).time() == wanted:
            due += _DAY
            if wall.isoweekday() in times.weekdays or wall.isoweekday() % 7 in times.weekdays:
                yield due
        times = CronSim(cron, due.astimezone(zone))


def as_beat_reads(cron: str) -> list[str]:
    minute, hour, day, month, weekday = cron.split()
    days = [{"7": "0", "1-7": "0-6", "0-7": "0-6"}.get(part, part) for part in weekday.split(",")]
    weekday = ",".join(day[:-1] + "6,0" if day.endswith("-7") else day for day in days)
    # As a range, a single hour escapes a filter in beat that loses and repeats firings.
    hour = f"{hour}-{hour}" if hour.isdecimal() else hour
    return [minute, hour, "28-31" if day == LAST_DAY else day, month, weekday]


def _check_cron(cron: str) -> None:
    if len(cron.split()) != 5 or max(map(len, cron.split())) > 60:
        raise Refusal(_("A cron rule has five parts: minute, hour, day, month and weekday."))
    try:
        CronSim(cron, datetime.now(UTC))
        minute, hour, day, month, weekday = as_beat_reads(cron)
        crontab(minute, hour, day_of_week=weekday, day_of_month=day, month_of_year=month)
    except (CronSimError, ParseException, ValueError) as error:
        raise Refusal(_("The cron rule is invalid or never fires: %s.") % error) from None
