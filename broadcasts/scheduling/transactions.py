"""Transactions that change a schedule. For local time, the audience's zones are read first."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from django.db import transaction

from broadcasts.composing import versions
from broadcasts.models import Schedule, Version
from broadcasts.scheduling import due_times
from broadcasts.sending import audience_reads
from subscribers.errors import Refusal

Rest = ParamSpec("Rest")
Result = TypeVar("Result")


@contextmanager
def changing(schedule: Schedule) -> Iterator[None]:
    with audience_reads.ahead([], _in_local_time(schedule)), transaction.atomic():
        yield


def atomic(
    verb: Callable[Concatenate[Schedule, Rest], Result],
) -> Callable[Concatenate[Schedule, Rest], Result]:
    """For a verb whose first argument is the schedule."""

    @wraps(verb)
    def within(schedule: Schedule, /, *args: Rest.args, **kwargs: Rest.kwargs) -> Result:
        with changing(schedule):
            return verb(schedule, *args, **kwargs)

    return within


def _in_local_time(schedule: Schedule) -> Iterator[Version]:
    """What it or its siblings may send in local time. A new one may publish the draft."""
    for each in (schedule, *schedule.campaign.schedules.filter(local_time=True)):
        if each.local_time:
            yield from due_times.versions_to_send(each)
    if schedule.local_time and not schedule.pk:
        with suppress(Refusal):  # which saving raises, if it needs the draft
            yield versions.draft(schedule.campaign)
