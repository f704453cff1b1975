"""A run's sends over time, as shapes in a box of 1000 by 100."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

from broadcasts.models import Run
from broadcasts.reporting import timeline


@dataclass(frozen=True)
class Chart:
    line: str
    stops: list[tuple[str, int, int]]  # held or paused, left edge, width
    start: datetime
    end: datetime
    top: int


def of(run: Run, now: datetime) -> Chart:
    points = timeline.points_of(run)
    first, last = points[0].at, max(points[-1].at, (run.ended_at or now).timestamp())
    points.append(points[-1]._replace(at=last, sent=run.sent))

    def x(moment: float) -> int:
        return round(1000 * (moment - first) / max(0.1, last - first))

    def y(sent: int) -> float:
        return 100 - 98 * sent / max(1, run.sent)

    line = " ".join(f"{x(point.at)},{y(point.sent):.1f}" for point in points)
    stops: list[tuple[str, int, int]] = [
        (point.activity, x(point.at), max(2, x(following.at) - x(point.at)))
        for point, following in pairwise(points)
        if point.activity != "sending"
    ]
    return Chart(line, stops, run.started_at, datetime.fromtimestamp(last, UTC), run.sent)
