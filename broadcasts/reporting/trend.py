"""A campaign's runs side by side."""

from typing import Any

from broadcasts.models import Campaign
from broadcasts.reporting import clicks

_MOST_RUNS = 12


def of(campaign: Campaign) -> list[Any]:
    """A campaign's latest runs, each with `clickers` and `share`, its height beside the largest."""
    sends = campaign.runs.broadcasts().filter(parent=None).defer("timeline").order_by("-pk")
    clickers = clicks.count_people("links__clicks__")
    runs: list[Any] = list(
        sends.annotate(clickers=clickers).prefetch_related("children")[:_MOST_RUNS]
    )
    most = max((run.sent for run in runs), default=0)
    for run in runs:
        run.share = round(100 * run.sent / most) if most else 0
    return runs
