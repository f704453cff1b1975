"""A run's two charts: its sending, and the clicks and goals that followed."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, F, Max, Min, Q, QuerySet
from django.db.models.expressions import Combinable
from django.utils import dateformat, timezone
from django.utils.translation import gettext as _

from broadcasts.models import Click, Run
from broadcasts.reporting import clicks, goals, large_runs, timeline
from broadcasts.reporting.charts import Chart, Colour, Series
from broadcasts.reporting.simulation import Course

_MOST_STEPS = 48
_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)
_STEPS = [
    *(timedelta(seconds=n) for n in (1, 5, 15, 30)),
    *(timedelta(minutes=n) for n in (1, 2, 5, 10, 15, 30)),
    *(timedelta(hours=n) for n in (1, 2, 3, 6, 12)),
]
_CLICKS_SHOWN_FOR = timedelta(days=7)


class _Responses(NamedTuple):
    """How many people had done it by each time, and then in all."""

    times: list[datetime]
    clicked: list[int]
    reached_goal: list[int]


def sending(run: Run, now: datetime, rest: Course | None) -> Chart:
    """Messages sent so far, and with `rest` also how that is expected to go on."""
    last = run.ended_at or now
    points = timeline.points_of(run)
    points.append(points[-1]._replace(at=max(points[-1].at, last.timestamp()), sent=run.sent))
    times = _times(run.started_at, rest.end if rest else last)
    past = [_point_at(points, at) for at in times if not rest or at <= now]
    to_come: list[float | None] = [None] * (len(times) - len(past))
    name = run.delivery_labels["sent"]
    series = [Series(name, [*(point.sent for point in past), *to_come], "green", "area")]
    stops: list[tuple[str, str, Colour]] = [
        ("paused", _("Paused"), "amber"),
        ("held", _("Held by Telegram"), "violet"),
    ]
    for activity, label, colour in stops:
        stopped = [point.sent if point.activity == activity else None for point in past]
        if any(stopped):
            series.append(Series(label, [*stopped, *to_come], colour, "bars"))
    if rest:
        expected = [None] * (len(past) - 1) + [point.sent for point in past[-1:]]
        expected += [run.sent + rest.sent_by(at) for at in times[len(past) :]]
        series.append(Series(_("Expected"), expected, "faint", "dashes"))
    return Chart(_("Progress over time"), _("Time"), _labels(times), series)


def responses(run: Run) -> Chart | None:
    """None until someone has clicked or reached the goal."""
    key = f"responses:{run.pk}:{timezone.get_current_timezone_name()}"
    times, clicked, reached_goal = large_runs.cached(key, run.sent, lambda: _count_responses(run))
    every = [
        Series(_("Clicked"), clicked, "blue", "area"),
        Series(_("Reached the goal"), reached_goal, "violet", "area"),
    ]
    if not (shown := [series for series in every if any(series.values)]):
        return None
    labels = _labels(times)
    if len(shown[0].values) > len(times):
        labels.append(_("Later"))
    return Chart(_("People who had responded by each time"), _("Time"), labels, shown)


def _count_responses(run: Run) -> _Responses:
    timed = Click.objects.filter(link__run=run).exclude(first_at=None)
    firsts = [
        _first_times(timed, clicks.person(), "first_at"),
        _first_times(run.goals.all(), goals.PERSON, "at"),
    ]
    latest = [timed.aggregate(at=Max("first_at"))["at"], run.goals.aggregate(at=Max("at"))["at"]]
    if not (last := max(filter(None, latest), default=None)):
        return _Responses([], [], [])
    # One late click must not squeeze the first hours into a corner.
    window = max(_CLICKS_SHOWN_FOR, run.campaign.goal_days * _DAY)
    times = _times(run.started_at, min(last, (run.ended_at or last) + window), _MINUTE)
    edges = times if times[-1] >= last else [*times, last]
    counts = {f"by_{n}": Count("first", filter=Q(first__lte=at)) for n, at in enumerate(edges)}
    clicked, reached_goal = (list(rows.aggregate(**counts).values()) for rows in firsts)
    return _Responses(times, clicked, reached_goal)


def _first_times(rows: QuerySet[Any], person: Combinable, time: str) -> QuerySet[Any]:
    return rows.values(person=person).annotate(first=Min(F(time))).order_by()


def _times(start: datetime, end: datetime, least: timedelta = _STEPS[0]) -> list[datetime]:
    """Round times of the reader's clock, from just before `start` to just after `end`."""
    span = max(end - start, least)
    fitting = (step for step in _STEPS if step >= least and span / step <= _MOST_STEPS)
    step = next(fitting, _DAY * (span // (_DAY * _MOST_STEPS) + 1))
    local = timezone.localtime(start)
    midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
    times = [start.astimezone(UTC) - (local - midnight) % step]
    while times[-1] < start + span:
        times.append(times[-1] + step)
    return times


def _labels(times: Sequence[datetime]) -> list[str]:
    local = [timezone.localtime(at) for at in times]
    pattern = "H:i:s" if times[1] - times[0] < _MINUTE else "H:i"
    if local[0].date() != local[-1].date():
        # Translators: a day and a time, in Django's notation for dates.
        pattern = _("j M H:i")
    return [dateformat.format(at, pattern) for at in local]


def _point_at(points: Sequence[timeline.Point], at: datetime) -> timeline.Point:
    moment = at.timestamp()
    place = bisect_right(points, moment, key=lambda point: point.at)
    if place in (0, len(points)):
        return points[max(0, place - 1)]
    before, after = points[place - 1], points[place]
    gained = (after.sent - before.sent) * (moment - before.at) / (after.at - before.at)
    return before._replace(sent=before.sent + round(gained))
