"""A group's or channel's members, day by day."""

from datetime import timedelta

from django.utils.formats import date_format
from django.utils.translation import gettext as _

from broadcasts.reporting.charts import Chart, Series
from subscribers.models import Subscriber

_MOST_DAYS = 730


def of(chat: Subscriber) -> Chart | None:
    """A day without a count is a gap."""
    counts = dict(chat.member_counts.order_by("-day").values_list("day", "members")[:_MOST_DAYS])
    if not counts:
        return None
    first, last = min(counts), max(counts)
    days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
    wording = "MONTH_DAY_FORMAT" if len(days) < 365 else "DATE_FORMAT"
    labels = [date_format(day, wording) for day in days]
    series = Series(_("Members"), [counts.get(day) for day in days])
    return Chart(_("Members over time"), _("Day"), labels, [series])
