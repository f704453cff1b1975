"""A campaign's runs side by side."""

from typing import Any

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from broadcasts.campaigns import recent_runs
from broadcasts.models import Campaign
from broadcasts.reporting import clicks
from broadcasts.reporting.charts import Chart, Series

_MOST_RUNS = 12


def of(campaign: Campaign) -> list[Any]:
    """A campaign's latest runs, each with `clickers` and `counts_clicks`."""
    sends = campaign.runs.broadcasts().filter(parent=None).defer("timeline").order_by("-pk")
    clickers = clicks.count_people("links__clicks__")
    sends = sends.annotate(clickers=clickers, counts_clicks=recent_runs.COUNTS_CLICKS)
    return list(sends.prefetch_related("children")[:_MOST_RUNS])


def chart(latest_first: list[Any]) -> Chart | None:
    """None while there is nothing to compare."""
    if len(runs := latest_first[::-1]) < 2:
        return None
    series = [Series(_("Sent"), [run.sent for run in runs], "green", "bars")]
    if any(run.clickers for run in runs):
        series.append(Series(_("Clicked"), [run.clickers for run in runs]))
    days = [date_format(timezone.localdate(run.started_at)) for run in runs]
    return Chart(_("Its runs"), _("Started"), days, series)
