"""Reads a schedule's rule from django-celery-beat's tables, and writes it there."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import TypeAlias
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import capfirst
from django_celery_beat.models import (
    ClockedSchedule,
    CrontabSchedule,
    IntervalSchedule,
    PeriodicTask,
)

from broadcasts.composing import digests
from broadcasts.models import Schedule
from broadcasts.runtime import queues
from broadcasts.scheduling.rules import LAST_DAY, Rule, as_beat_reads
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_RuleRow: TypeAlias = ClockedSchedule | CrontabSchedule | IntervalSchedule
_KINDS = ("clocked", "crontab", "interval")
_CRON_FIELDS = ("minute", "hour", "day_of_month", "month_of_year", "day_of_week")


def with_rows(schedules: QuerySet[Schedule]) -> QuerySet[Schedule]:
    rule_rows = (f"periodic_task__{kind}" for kind in _KINDS)
    return schedules.select_related("campaign__bot", "campaign__published", "feed", *rule_rows)


def read(schedule: Schedule) -> Rule:
    if not (task := schedule.periodic_task):
        raise Refusal(_("Its periodic task was deleted. Save the schedule to make a new one."))
    zone, bounds = ZoneInfo(schedule.zone), {"start": task.start_time, "end": task.expires}
    if task.clocked:
        return Rule(zone, at=task.clocked.clocked_time)
    if task.crontab:
        return Rule(task.crontab.timezone, cron=_cron(task.crontab, schedule.last_day), **bounds)
    if task.interval and (every := task.interval.schedule.run_every) >= timedelta(seconds=1):
        bounds["start"] = task.start_time or schedule.created_at
        return Rule(zone, every=every, in_days=task.interval.period == "days", **bounds)
    raise Refusal(_("Its periodic task has a kind of rule that Telecast cannot follow."))


def in_words(row: PeriodicTask | _RuleRow) -> str:
    """Of any row of beat's, also one that belongs to no schedule."""
    try:
        if schedule := getattr(row, "telecast_schedule", None):
            return read(schedule).in_words(schedule.local_time)
        if isinstance(row, PeriodicTask):
            return in_words(rows[0]) if (rows := _rows(row)) else str(row.solar)
        if isinstance(row, CrontabSchedule):
            return Rule(row.timezone, cron=_cron(row)).in_words()
        if isinstance(row, ClockedSchedule):
            return Rule(timezone.get_current_timezone(), at=row.clocked_time).in_words()
    except Refusal as problem:
        return str(problem)
    return capfirst(str(row))


def fingerprint(schedule: Schedule) -> str:
    try:
        return digests.digest([repr(read(schedule)), schedule.local_time, most_runs(schedule)])
    except Refusal as problem:
        return digests.digest(problem)


def most_runs(schedule: Schedule) -> int | None:
    task = schedule.periodic_task
    return 1 if task and task.one_off and not task.clocked else schedule.most_runs


def is_paused(schedule: Schedule) -> bool:
    task = schedule.periodic_task
    if not task or task.enabled:
        return False
    # Beat disables what it takes for finished, even if the broker never got its message.
    ends = task.clocked.clocked_time if task.clocked else task.expires
    return schedule.paused or not (ends and task.date_changed >= ends)


def write(schedule: Schedule, rule: Rule) -> None:
    """Rows are made anew, since the raw pages let other tasks share them."""
    task = schedule.periodic_task or PeriodicTask(name=f"Telecast: schedule {schedule.pk}")
    old_rows = _rows(task)
    task.clocked = task.crontab = task.interval = task.solar = None
    if rule.at:
        task.clocked = ClockedSchedule.objects.create(clocked_time=rule.at)
    elif rule.cron:
        fields = dict(zip(_CRON_FIELDS, as_beat_reads(rule.cron), strict=True))
        task.crontab = CrontabSchedule.objects.create(timezone=rule.zone, **fields)
    elif rule.every:
        period = "days" if rule.in_days else "hours"
        every = rule.every // timedelta(**{period: 1})
        task.interval = IntervalSchedule.objects.create(every=every, period=period)
    task.task, task.kwargs = queues.FIRE, json.dumps({"schedule_id": schedule.pk})
    task.description = schedule.campaign.name
    task.one_off, task.total_run_count, task.enabled = bool(rule.at), 0, not schedule.paused
    task.start_time, task.expires = rule.start, rule.end
    task.save()
    _drop_unused(old_rows)
    schedule.periodic_task, schedule.zone = task, rule.zone.key
    schedule.last_day = rule.cron.split()[2:3] == [LAST_DAY]


def delete(schedule: Schedule) -> None:
    if task := schedule.periodic_task:
        rows = _rows(task)
        task.delete()
        _drop_unused(rows)


def _cron(row: CrontabSchedule, last_day: bool = False) -> str:
    parts = [getattr(row, field).replace(" ", "") for field in _CRON_FIELDS]
    parts[1] = re.sub(r"^(\d+)-\1$", r"\1", parts[1])
    if last_day and parts[2] == "28-31":
        parts[2] = LAST_DAY
    try:
        CronSim(" ".join(parts), datetime.now(UTC))
    except CronSimError as error:
        raise Refusal(_("The cron rule is invalid or never fires: %s.") % error) from None
    return " ".join(parts)


def _rows(task: PeriodicTask) -> list[_RuleRow]:
    return [row for kind in _KINDS if (row := getattr(task, kind))]


def _drop_unused(rows: list[_RuleRow]) -> None:
    for row in rows:
        if not row.periodictask_set.exists():
            row.delete()
