"""A period of whole days, the one before it, and those that staff usually ask for."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.utils.formats import date_format
from django.utils.translation import gettext as _

from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot

DAY = timedelta(days=1)
_USUAL_DAYS = 30
_YEARS = range(1900, 3000)


@dataclass(frozen=True)
class Period:
    """Both days are included. Each bot has them in its own zone."""

    since: date
    until: date

    @classmethod
    def of_days(cls, count: int, until: date) -> "Period":
        return cls(until - (count - 1) * DAY, until)

    def __str__(self) -> str:
        return " – ".join(map(date_format, sorted({self.since, self.until})))

    @property
    def query(self) -> dict[str, date]:
        """As the overview's form and addresses name it."""
        return {"since": self.since, "until": self.until}

    @property
    def days(self) -> int:
        return (self.until - self.since).days + 1

    @property
    def previous(self) -> "Period":
        """Whole months are set beside as many whole months."""
        if self.since.day == (self.until + DAY).day == 1:
            first, last = (12 * day.year + day.month - 1 for day in (self.since, self.until))
            year, month = divmod(first - (last - first + 1), 12)
            return Period(date(year, month + 1, 1), self.since - DAY)
        return Period.of_days(self.days, self.since - DAY)

    def moments(self, zone: str) -> tuple[datetime, datetime]:
        """When it begins, and when the day after it does."""
        midnight = time(tzinfo=ZoneInfo(zone))
        return datetime.combine(self.since, midnight), datetime.combine(self.until + DAY, midnight)


def today_of(bots: Iterable[Bot]) -> date:
    """Of several zones, the latest day, so that nobody who has joined is left out."""
    now = clock.now()
    return max((now.astimezone(ZoneInfo(bot.time_zone)).date() for bot in bots), default=now.date())


def chosen(since: date | None, until: date | None, today: date) -> Period:
    if any(day and day.year not in _YEARS for day in (since, until)):
        raise Refusal(_("Give days between the years 1900 and 2999."))
    until = until or max(today, since or today)
    if since and since > until:
        raise Refusal(_("The period ends before it begins."))
    return Period(since, until) if since else Period.of_days(_USUAL_DAYS, until)


def presets(today: date) -> dict[str, Period]:
    month, year = today.replace(day=1), today.replace(month=1, day=1)
    return {
        _("Last 7 days"): Period.of_days(7, today),
        _("Last 30 days"): Period.of_days(_USUAL_DAYS, today),
        _("This month"): Period(month, today),
        _("Last month"): Period((month - DAY).replace(day=1), month - DAY),
        _("This year"): Period(year, today),
        _("Last 365 days"): Period.of_days(365, today),
    }
