"""The groups of a run's people that staff could write to next, each with its size."""

from collections.abc import Collection

from broadcasts.campaigns import follow_ups
from broadcasts.models import Delivery, Run
from broadcasts.models.run_groups import RunGroup
from broadcasts.reporting import large_runs
from broadcasts.reporting.rates import Measure
from broadcasts.reporting.summary import Summary
from subscribers import selection

_GROUPS: dict[Measure, tuple[RunGroup, RunGroup]] = {
    "clicked": (RunGroup.NOT_CLICKED, RunGroup.CLICKED),
    "answered": (RunGroup.NOT_ANSWERED, RunGroup.ANSWERED),
    "goal": (RunGroup.NO_GOAL, RunGroup.GOAL),
}


def of(summary: Summary, measures: Collection[Measure]) -> list[tuple[RunGroup, int]]:
    run = summary.run
    if run.parent_id or run.cleaned:
        return []
    offered = [group for name, pair in _GROUPS.items() if name in measures for group in pair]

    def count() -> list[tuple[RunGroup, int]]:
        has_missed = summary.counts[Delivery.State.SENT] < summary.total and _could_make_up(run)
        groups = [*offered, RunGroup.MISSED] if has_missed else offered
        return [(group, run.deliveries.filter(group.condition(run)).count()) for group in groups]

    sizes = large_runs.cached(f"groups:{run.pk}:{run.reopenings}", summary.total, count)
    sent = RunGroup.SENT, summary.counts[Delivery.State.SENT]
    return [(group, size) for group, size in (*sizes, sent) if size]


def _could_make_up(run: Run) -> bool:
    """Most people miss a run because they have blocked the bot, and cannot be written to."""
    missed = follow_ups.selection_of(run, RunGroup.MISSED)
    return not run.every_recall and selection.recipients(run.bot_id, {"selection": missed}).exists()
