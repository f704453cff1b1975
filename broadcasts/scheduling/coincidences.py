"""Occurrences of one campaign with the same version, feed address and minute are one run.

The run's key names those three, so it also holds for a schedule that is deleted and made again.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from broadcasts.composing import digests
from broadcasts.models import Occurrence, Run, Schedule, Version
from broadcasts.scheduling.rules import Rule
from broadcasts.sending import audience_reads
from broadcasts.team import descriptions
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_MINUTE = timedelta(minutes=1)
_LONGEST_LOCAL_RUN = timedelta(days=2)  # until its time has come in every zone


@dataclass(frozen=True)
class Minute:
    """An occurrence's minute. In local time it is a wall time, which has no zone."""

    start: datetime

    @classmethod
    def of(cls, due: datetime, rule: Rule, local_time: bool) -> Self:
        start = (
            due.astimezone(rule.zone).replace(tzinfo=None) if local_time else due.astimezone(UTC)
        )
        if rule.every and rule.every < _MINUTE:  # such a rule asks for several runs a minute
            return cls(start)
        return cls(start.replace(second=0, microsecond=0))

    @property
    def is_local(self) -> bool:
        return self.start.tzinfo is None

    def start_in(self, zone: ZoneInfo) -> datetime:
        return self.start.replace(tzinfo=self.start.tzinfo or zone).astimezone(UTC)


@dataclass(frozen=True)
class Series:
    """What the schedules that can coincide have in common."""

    version: Version
    feed_address: str

    @classmethod
    def of(cls, schedule: Schedule) -> Self:
        if not (version := schedule.campaign.published):
            raise Refusal(_("No message of the campaign is in use yet."))
        return cls(version, str(schedule.feed or ""))

    def key(self, minute: Minute) -> str:
        return self._prefix + minute.start.isoformat()

    def run_in(self, minute: Minute) -> Run | None:
        return Run.objects.filter(key=self.key(minute)).first()

    def minutes_begun(self, now: datetime, local_time: bool) -> set[Minute]:
        """The minutes of the latest runs, which are either all in local time or all not."""
        recent = self.version.campaign.runs.filter(
            key__startswith=self._prefix, started_at__gt=now - _LONGEST_LOCAL_RUN
        ).exclude(state=Run.State.CANCELLED)
        recent = recent.exclude(local_time="") if local_time else recent.filter(local_time="")
        keys = recent.values_list("key", flat=True)
        return {Minute(datetime.fromisoformat(key.removeprefix(self._prefix))) for key in keys}

    def refuse_clash(self, these: Collection[Minute], others: Collection[Minute]) -> None:
        """One lot is in local time and the other fixed, so they cannot share a run."""
        if not (these and others):
            return
        bot = self.version.campaign.bot
        people = audience_reads.people_by_zone(self.version)
        for zone in (ZoneInfo(name or bot.time_zone) for name in sorted(people)):
            mine, theirs = ({minute.start_in(zone) for minute in lot} for lot in (these, others))
            if both := mine & theirs:
                words = _(
                    "People in %(zone)s would get the campaign twice on %(time)s, once in local "
                    "time and once at a fixed time. Change one of those times."
                )
                raise Refusal(words % {"zone": zone.key, "time": descriptions.value(min(both))})

    @property
    def _prefix(self) -> str:
        return f"schedule:version {self.version.pk}:{digests.digest(self.feed_address)}:"


def shared_in_words() -> str:
    return _("Shared with another time of this campaign in the same minute.")


def share_with_misses(schedule: Schedule, minute: Minute) -> None:
    """What one schedule missed and another sent must not look as if it had to be sent by hand."""
    if not (run := Series.of(schedule).run_in(minute)):
        return
    alike = schedule.campaign.schedules.filter(feed=schedule.feed, local_time=minute.is_local)
    for other in alike.filter(needs_new_text=False):
        start = minute.start_in(ZoneInfo(other.zone))
        other.occurrences.filter(
            outcome__in=Occurrence.UNINTENDED, due_at__gte=start, due_at__lt=start + _MINUTE
        ).update(run=run, detail=shared_in_words())
