"""How the rest of a run that is sending will go, as the confirmation's simulation plays it."""

from collections.abc import Mapping
from datetime import datetime

from django.db.models import Count

from broadcasts.models import Delivery, Reason, Run
from broadcasts.reporting import large_runs, simulation, timeline
from broadcasts.reporting.summary import Summary


def of(summary: Summary, now: datetime, held_until: datetime | None) -> simulation.Course | None:
    """None unless it is sending, and all its recipients are known."""
    run = summary.run
    if run.state != Run.State.SENDING or run.is_rolling or not (run.planned and summary.open):
        return None
    waiting = [group for group in summary.groups if group.state == Delivery.State.PENDING]
    held = sum(group.count for group in waiting if group.reason == Reason.WINNER)
    is_flowing = summary.open > sum(group.count for group in waiting)
    zones = _people_by_zone(run, summary.open)
    course = simulation.of_rest(
        run,
        max(now, held_until or now),
        _scaled(zones, summary.open - held),
        _scaled(zones, held),
        # Which also tells of other runs that share the rate, and of a slow server.
        timeline.steady_rate(run, now) if is_flowing else None,
    )
    last_due = max([course.end, *(group.last_due for group in waiting if group.last_due)])
    course.end = min(last_due, max(now, run.expires_at)) if run.expires_at else last_due
    return course


def _people_by_zone(run: Run, left: int) -> dict[str, int]:
    if not (run.local_time or run.bot.quiet_from):  # so zones make no difference
        return {"": left}

    def count() -> dict[str, int]:
        pending = run.deliveries.filter(state=Delivery.State.PENDING).exclude(subscriber=None)
        return dict(pending.values_list("subscriber__time_zone").annotate(Count("pk")).order_by())

    return large_runs.cached(f"zones:{run.pk}", left, count) or {"": left}


def _scaled(zones: Mapping[str, int], people: int) -> dict[str, int]:
    total = sum(zones.values())
    return {zone: round(count * people / total) for zone, count in zones.items() if people}
