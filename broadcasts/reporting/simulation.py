"""Plays a run through in advance, by the engine's own rules for waiting and expiry."""

import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from broadcasts.composing.message import Message
from broadcasts.models import Run
from broadcasts.sending import lifecycle, pace, timing

# Quiet hours can begin in the middle of a long run, so each zone is judged again this often.
_SECONDS_PER_TURN = 300


@dataclass
class Course:
    """Everyone is in one of `at_once`, `waiting`, `held` and `expiring`."""

    end: datetime
    at_once: int = 0
    waiting: int = 0
    waiting_until: datetime | None = None
    expiring: int = 0
    busy: list[tuple[datetime, datetime]] = field(default_factory=list)
    held: int = 0  # for the winner of an A/B test
    first_end: datetime | None = None  # when the last of those who go first has it
    first_expiring: int = 0
    per_second: float = 0

    def sent_by(self, moment: datetime) -> int:
        spans = (min(end, moment) - start for start, end in self.busy if start < moment)
        return round(sum(spans, timedelta()).total_seconds() * self.per_second)

    def overlaps(self, other: "Course") -> bool:
        return any(
            start < other_end and other_start < end
            for start, end in self.busy
            for other_start, other_end in other.busy
        )

    def spend(self, span: timedelta) -> None:
        is_unbroken = self.busy and self.busy[-1][1] == self.end
        since = self.busy.pop()[0] if is_unbroken else self.end
        self.end += span
        self.busy.append((since, self.end))


def of(run: Run, people: Mapping[str, int], first: Mapping[str, int] | None = None) -> Course:
    """`run` need not be stored. `people` says how many each zone has, and `first` how many of
    those go first."""
    course, test, first = Course(end=run.started_at), run.test, first or {}
    if not test or test["share"] == 100:
        _play(run, people, first, course)
        return course
    tested, first_tested = (
        {zone: round(count * test["share"] / 100) for zone, count in counts.items()}
        for counts in (people, first)
    )
    _play(run, tested, first_tested, course)
    rest = Course(end=course.end + timedelta(hours=test["hours"]))
    _play(run, _without(people, tested), _without(first, first_tested), rest)
    course.end, course.held = rest.end, rest.at_once + rest.waiting
    course.expiring += rest.expiring
    course.first_end = rest.first_end or course.first_end
    course.first_expiring += rest.first_expiring
    course.busy += rest.busy
    return course


def _without(people: Mapping[str, int], some: Mapping[str, int]) -> dict[str, int]:
    return {zone: max(0, count - some.get(zone, 0)) for zone, count in people.items()}


def of_rest(
    run: Run,
    start: datetime,
    people: Mapping[str, int],
    held: Mapping[str, int],
    per_second: float | None,
) -> Course:
    """Plays an open run on from `start`. Those who are `held` wait for its test's winner."""
    course = Course(end=start, per_second=per_second or 0)
    _play(run, people, {}, course)
    if held and run.test:
        decided = run.test_ends_at or course.end + timedelta(hours=run.test["hours"])
        course.end = max(course.end, decided)
        _play(run, held, {}, course)
    return course


def _play(run: Run, people: Mapping[str, int], first: Mapping[str, int], course: Course) -> None:
    most = pace.recipients_per_second(run.bot, Message.of(run.version), run.paid)
    per_second = course.per_second = min(most, course.per_second or most)
    # When a zone is due, how many are left in it, and whether they have had to wait.
    others = _without(people, first)
    behind = sorted((run.started_at, zone, count, False) for zone, count in others.items())
    ahead = sorted((run.started_at, z, n, False) for z, n in _without(people, others).items() if n)
    while ahead or behind:
        is_first = bool(ahead) and (not behind or ahead[0][0] <= max(course.end, behind[0][0]))
        queue = ahead if is_first else behind
        due, zone, count, has_waited = heapq.heappop(queue)
        course.end = max(course.end, due)
        if run.expires_at and lifecycle.is_expired(run, course.end):
            course.end = max(run.started_at, run.expires_at)
            course.expiring += count
            course.first_expiring += count if is_first else 0
            continue
        earliest = timing.earliest(run, zone, course.end)
        if earliest.reason:
            heapq.heappush(queue, (earliest.at, zone, count, True))
            if count and not lifecycle.is_expired(run, earliest.at):
                course.waiting_until = max(earliest.at, course.waiting_until or earliest.at)
            continue
        seconds: float = _SECONDS_PER_TURN
        if run.expires_at:
            seconds = min(seconds, (run.expires_at - course.end).total_seconds())
        if ahead and not is_first:
            seconds = min(seconds, (ahead[0][0] - course.end).total_seconds())
        sent = min(count, math.ceil(seconds * per_second))
        course.spend(timedelta(seconds=sent / per_second))
        if is_first:
            course.first_end = course.end
        if has_waited:
            course.waiting += sent
        else:
            course.at_once += sent
        if sent < count:
            heapq.heappush(queue, (course.end, zone, count - sent, has_waited))
