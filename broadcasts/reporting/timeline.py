"""Samples of a run's progress, for its rate and its chart. They outlive its deliveries."""

from datetime import datetime
from typing import Literal, NamedTuple

from django.db.models import QuerySet

from broadcasts.models import Pace, Run
from broadcasts.sending import pace as pacing
from subscribers import prepared

Activity = Literal["sending", "held", "paused"]

_MOST_POINTS = 240
_LATEST_ALWAYS_KEPT = 10
_STEP_SECONDS = 2
_RATE_OVER_SECONDS = 8


class Point(NamedTuple):
    at: float  # Unix time
    sent: int
    activity: Activity


def sample(run: Run, now: datetime) -> None:
    points = points_of(run)
    last, new = points[-1], Point(round(now.timestamp(), 1), run.sent, _activity(run, now))
    if (new.sent, new.activity) == (last.sent, last.activity) or new.at <= last.at:
        return
    # After a standstill the chart must stay level until now, and not slope up all the way.
    if new.at - last.at > 2 * _STEP_SECONDS:
        points.append(last._replace(at=new.at - _STEP_SECONDS))
    points.append(new)
    run.timeline = _thinned(points)
    prepared.save(run, ["timeline"])


def points_of(run: Run) -> list[Point]:
    if not run.timeline:
        return [Point(run.started_at.timestamp(), 0, "sending")]
    return [Point(*stored) for stored in run.timeline]


def rate(run: Run, now: datetime) -> float:
    """Messages a second: lately for an open run, and on average for one that has ended."""
    points = points_of(run)
    earlier = [point for point in points if now.timestamp() - point.at >= _RATE_OVER_SECONDS]
    since = earlier[-1] if earlier and not run.ended_at else points[0]
    return (run.sent - since.sent) / max(1, (run.ended_at or now).timestamp() - since.at)


def steady_rate(run: Run, now: datetime) -> float | None:
    """The rate of an open run, if it has been sending all through the last seconds."""
    oldest = now.timestamp() - 2 * _RATE_OVER_SECONDS
    lately = [point for point in points_of(run) if point.at >= oldest]
    if not lately or now.timestamp() - lately[0].at < _RATE_OVER_SECONDS:
        return None
    return rate(run, now) if all(point.activity == "sending" for point in lately) else None


def _activity(run: Run, now: datetime) -> Activity:
    if run.state == Run.State.PAUSED:
        return "paused"
    return "held" if any(pacing.is_held(pace, now) for pace in _pace_of(run.bot_id)) else "sending"


@prepared.select
def _pace_of(bot_id: int) -> QuerySet[Pace]:
    return Pace.objects.filter(bot=bot_id).only("hold_until")


def _thinned(points: list[Point]) -> list[Point]:
    if len(points) <= _MOST_POINTS:
        return points
    gap = (points[-1].at - points[0].at) / (_MOST_POINTS / 2)
    kept = points[:1]
    for point in points[1:-_LATEST_ALWAYS_KEPT]:
        # Where the run stops or goes on, the chart keeps finer detail.
        least_gap = gap if point.activity == kept[-1].activity else gap / 2
        if point.at - kept[-1].at > least_gap:
            kept.append(point)
    return kept + points[-_LATEST_ALWAYS_KEPT:]
