"""One of a schedule's coming times, as pages show it. `outlook` works them out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone

from broadcasts.models import Campaign, Issue, Schedule
from broadcasts.scheduling.coincidences import Minute


@dataclass
class Entry:
    """One of a schedule's coming times. `Outlook.measure` fills in its size and its end."""

    due_at: datetime
    schedule: Schedule
    minute: Minute
    recipients: int = 0
    ends_at: datetime | None = None
    overlaps: list[Schedule] = field(default_factory=list)
    head_start: timedelta = timedelta()  # in local time, the zone furthest east decides the start
    is_skipped: bool = False
    obstacle: str = ""  # why it will not start
    is_shared: bool = False  # another schedule of the campaign sends it in the same minute
    moved_from: datetime | None = None
    issue: Issue | None = None
    is_sent: bool = False  # its issue has been sent by hand, and does not go again

    @property
    def campaign(self) -> Campaign:
        return self.issue.campaign if self.issue else self.schedule.campaign

    @property
    def is_empty(self) -> bool:
        """Whether it is a slot that will be skipped for want of an issue."""
        is_settled = self.is_skipped or self.is_sent or (self.issue and self.issue.is_ready)
        return self.schedule.needs_new_text and not is_settled

    @property
    def starts_at(self) -> datetime:
        return self.due_at - self.head_start

    @property
    def bot_zone(self) -> ZoneInfo | None:
        """The bot's zone, if its clock then differs from the reader's."""
        zone = ZoneInfo(self.schedule.campaign.bot.time_zone)
        own = timezone.localtime(self.starts_at)
        return zone if own.astimezone(zone).utcoffset() != own.utcoffset() else None

    @property
    def ends_same_day(self) -> bool:
        return timezone.localdate(self.ends_at or self.starts_at) == timezone.localdate(
            self.starts_at
        )

    @property
    def is_long(self) -> bool:
        return self.ends_at is not None and self.ends_at - self.starts_at >= timedelta(minutes=1)


def each_run_once(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Keeps only the first of the entries that share a run, and marks it as shared."""
    firsts: dict[tuple[int, int | None, Minute], Entry] = {}
    for entry in entries:
        run = (entry.schedule.campaign_id, entry.schedule.feed_id, entry.minute)
        is_alone = entry.is_skipped or entry.schedule.needs_new_text
        if is_alone or (first := firsts.setdefault(run, entry)) is entry:
            yield entry
        else:
            first.is_shared = True
