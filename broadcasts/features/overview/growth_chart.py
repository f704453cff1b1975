"""The audience over a period, by day, week or month."""

from collections import Counter
from collections.abc import Callable
from datetime import date

from django.utils.formats import date_format
from django.utils.translation import gettext as _

from broadcasts.features.overview import periods
from broadcasts.features.overview.figures import Overview
from broadcasts.features.overview.periods import DAY
from broadcasts.reporting.charts import Chart, Series

_MOST_DAYS, _MOST_DAYS_AS_WEEKS = 92, 400


def of(overview: Overview) -> Chart:
    first, last = overview.period.since, min(overview.period.until, periods.today_of(overview.bots))
    if overview.period.days > _MOST_DAYS_AS_WEEKS and not overview.audience.at_start:
        first = overview.days[0].day if overview.days else last
    count = (last - first).days + 1
    heading, wording, start_of = _steps(count)
    starts = sorted({max(first, start_of(first + n * DAY)) for n in range(count)})
    joined: Counter[date] = Counter()
    left: Counter[date] = Counter()
    for day in overview.days:
        joined[max(first, start_of(day.day))] += day.joined
        left[max(first, start_of(day.day))] += day.left
    size = overview.audience.at_start
    sizes = [size := size + joined[start] - left[start] for start in starts]
    series = [
        Series(_("Subscribers"), sizes, right_axis=True),
        Series(_("Joined"), [joined[start] for start in starts], "green", "bars"),
        Series(_("Left"), [left[start] for start in starts], "red", "bars", downwards=True),
    ]
    labels = [date_format(start, wording) for start in starts]
    return Chart(_("The audience over time"), heading, labels, series)


def _steps(days: int) -> tuple[str, str, Callable[[date], date]]:
    """A step's name, the format of its first day, and what finds that day."""
    if days <= _MOST_DAYS:
        return _("Day"), "MONTH_DAY_FORMAT", lambda day: day
    if days <= _MOST_DAYS_AS_WEEKS:
        return _("Week from"), "DATE_FORMAT", lambda day: day - day.weekday() * DAY
    return _("Month"), "YEAR_MONTH_FORMAT", lambda day: day.replace(day=1)
