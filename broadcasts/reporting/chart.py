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
    first, last = points[0][0], max(points[-1][0], (run.ended_at or now).timestamp())
    points.append((last, run.sent, ""))

    def x(moment: float) -> int:
        return round(1000 * (moment - first) / max(0.1, last - first))

    line = " ".join(f"{x(at)},{100 - 98 * sent / max(1, run.sent):.1f}" for at, sent, _m in points)
    stops = [
        (mode, x(at), max(2, x(until) - x(at)))
        for (at, _sent, mode), (until, *_rest) in pairwise(points)
        if mode != "sending"
    ]
    return Chart(line, stops, run.started_at, datetime.fromtimestamp(last, UTC), run.sent)
