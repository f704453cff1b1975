"""Samples of a run's progress, for its rate and its chart. They outlive its deliveries."""

from datetime import datetime

from broadcasts.models import Pace, Run
from broadcasts.sending import pace as pacing

Point = tuple[float, int, str]

_MOST_POINTS = 240
_STEP_SECONDS = 2
_RATE_OVER_SECONDS = 8


def sample(run: Run, now: datetime) -> None:
    pace = Pace.objects.filter(bot=run.bot_id).first()
    mode = "held" if pace and pacing.is_held(pace, now) else "sending"
    mode = "paused" if run.state == Run.State.PAUSED else mode
    points, moment = points_of(run), round(now.timestamp(), 1)
    last_at, last_sent, last_mode = points[-1]
    if (last_sent, last_mode) == (run.sent, mode) or moment <= last_at:
        return
    if moment - last_at > 2 * _STEP_SECONDS:
        points.append((moment - _STEP_SECONDS, last_sent, last_mode))
    points.append((moment, run.sent, mode))
    Run.objects.filter(pk=run.pk).update(timeline=_thinned(points))


def points_of(run: Run) -> list[Point]:
    return list(map(tuple, run.timeline)) or [(run.started_at.timestamp(), 0, "sending")]


def rate(run: Run, now: datetime) -> float:
    """Messages a second: lately for an open run, and on average for one that has ended."""
    points = points_of(run)
    earlier = [point for point in points if now.timestamp() - point[0] >= _RATE_OVER_SECONDS]
    at, sent, _mode = points[0] if run.ended_at or not earlier else earlier[-1]
    return (run.sent - sent) / max(1, (run.ended_at or now).timestamp() - at)


def _thinned(points: list[Point]) -> list[Point]:
    if len(points) <= _MOST_POINTS:
        return points
    gap = (points[-1][0] - points[0][0]) / (_MOST_POINTS / 2)
    kept = points[:1]
    for point in points[1:-10]:
        starts_a_stop = point[2] != kept[-1][2] and point[0] - kept[-1][0] > gap / 2
        if starts_a_stop or point[0] - kept[-1][0] > gap:
            kept.append(point)
    return kept + points[-10:]
