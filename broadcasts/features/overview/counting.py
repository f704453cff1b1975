"""Keeps the totals up to date, at no cost to whatever changes the people and the runs.

A pass looks for what has changed since the last one's checkpoint, and counts that afresh in
batches. A task makes a pass each minute, and whoever reads the totals makes one first.
"""

import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import TypedDict
from uuid import uuid4

from django.db import transaction
from django.db.models import Count, Max, Model, QuerySet

from broadcasts.features.overview.recount import Recount
from broadcasts.models import Answer, Click, CountingProgress, GoalCredit, Heartbeat, Run, RunTotal
from broadcasts.reporting import comparison
from broadcasts.runtime import queues
from subscribers import batches, changed, clock
from subscribers.models import Bot, Import, Job, SignUpLink, Subscriber
from subscribers.models.stamps import Stamp

_EVERY_SECONDS = 60
_RUNS_PER_BATCH = 20
_GROWING: dict[str, type[Model]] = {
    "clicks": Click,
    "goals": GoalCredit,
    "answers": Answer,
    "links": SignUpLink,
}


class Checkpoint(TypedDict):
    """Whatever lies before a checkpoint had been committed when it was taken."""

    stamp: str  # of subscribers' changes
    ids: dict[str, int]  # by the keys of `_GROWING`
    zones: dict[str, str]  # by bots' ids


class _Overtaken(Exception):
    """Someone else has written totals since these were worked out."""


def wake_when_due(now: datetime) -> None:
    """An import goes first."""
    if Heartbeat.age("overview") > _EVERY_SECONDS:
        Heartbeat.beat("overview")
        if not Import.objects.filter(state=Job.State.WORKING).exists():
            queues.publish(queues.COUNT_TOTALS)


def catch_up_within(seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    return catch_up(lambda: time.monotonic() > deadline, patience=0.05)


def catch_up(should_stop: Callable[[], bool] = bool, patience: float = 5) -> bool:
    """Returns whether everything that was stored before the call is counted.

    `patience` is how many seconds it waits for open transactions, to spare the next pass some work.
    """
    while Bot.objects.exists():
        progress = CountingProgress.objects.get_or_create(pk=1)[0]
        is_fresh = progress.target is None
        try:
            for _batch in _pass(progress, patience):
                if should_stop():
                    return False
                batches.let_others_write()
        except _Overtaken:
            if should_stop():
                return False
            time.sleep(0.1)
        else:
            if is_fresh:
                break
    return True


def count_before_cleanup(now: datetime) -> None:
    catch_up()


def count_erasure(subscriber: Subscriber, route: str) -> None:
    """An erased person's last count stays in the totals, while their memberships go with them."""
    CountingProgress.objects.update_or_create(pk=1, defaults={"token": uuid4()})
    Recount([subscriber.pk], are_erased=True).store()


def _pass(progress: CountingProgress, patience: float) -> Iterator[None]:
    """Goes on with a pass that has begun, or makes a new one. It yields between two batches."""
    counted: Checkpoint | None = progress.counted
    has_begun = progress.target is not None
    target: Checkpoint = progress.target or _checkpoint(counted, patience)
    people = sorted(
        pk for pk in _changed_people(counted, target) if pk > progress.subscriber_cursor
    )
    runs = sorted(pk for pk in _changed_runs(counted) if pk > progress.run_cursor)

    for start in range(0, len(people), batches.size()):
        if start:
            yield
        ids = people[start : start + batches.size()]
        _write(progress, Recount(ids).store, target=target, subscriber_cursor=ids[-1])
    for start in range(0, len(runs), _RUNS_PER_BATCH):
        if start:
            yield
        ids = runs[start : start + _RUNS_PER_BATCH]
        _write(progress, _recount_runs(ids), target=target, run_cursor=ids[-1])
    if people or runs or has_begun or not counted or counted["zones"] != target["zones"]:
        _write(progress, bool, counted=target, target=None, subscriber_cursor=0, run_cursor=0)


@transaction.atomic
def _write(progress: CountingProgress, store: Callable[[], object], **fields: object) -> None:
    unchanged = CountingProgress.objects.filter(pk=progress.pk, token=progress.token)
    progress.token = uuid4()
    if not unchanged.update(token=progress.token, **fields):
        raise _Overtaken
    store()


def _checkpoint(counted: Checkpoint | None, patience: float) -> Checkpoint:
    ids = {
        name: model._default_manager.aggregate(last=Max("pk", default=0))["last"]
        for name, model in _GROWING.items()
    }
    zones = {str(pk): zone for pk, zone in Bot.objects.values_list("pk", "time_zone")}
    now, deadline = min(_stamp(), clock.now()), time.monotonic() + patience
    while (settled := changed.settled_until()) < now and time.monotonic() < deadline:
        time.sleep(0.01)
    if settled < now:  # so a row with a lower id may yet be committed
        ids = counted["ids"] if counted else {}
    return {"stamp": min(now, settled).isoformat(), "ids": ids, "zones": zones}


def _stamp() -> datetime:
    """The stamp that a change would get."""
    return Bot.objects.values_list(Stamp(), flat=True)[0]


def _added(name: str, counted: Checkpoint | None) -> QuerySet[Model]:
    last = counted["ids"].get(name, 0) if counted else 0
    return _GROWING[name]._default_manager.filter(pk__gt=last)


def _changed_people(counted: Checkpoint | None, target: Checkpoint) -> set[int]:
    everyone = Subscriber.objects.values_list("pk", flat=True)
    if not counted:
        return set(everyone)
    since = datetime.fromisoformat(counted["stamp"])
    if since > _stamp() + clock.SLACK:  # the clock was set back
        return set(everyone)
    moved = [int(pk) for pk, zone in counted["zones"].items() if target["zones"].get(pk) != zone]
    new_codes = list(_added("links", counted).values_list("code", flat=True))
    found = {
        *everyone.filter(changed_at__gte=since),
        *everyone.filter(bot__in=moved),
        *_added("clicks", counted).values_list("subscriber", flat=True),
        *_added("goals", counted).values_list("subscriber", flat=True),
    }
    for start in range(0, len(new_codes), batches.size()):
        found.update(everyone.filter(source__in=new_codes[start : start + batches.size()]))
    return set(filter(None, found))


def _changed_runs(counted: Checkpoint | None) -> set[int]:
    stored = RunTotal.objects.filter(retracted__gt=0).values_list("run", "retracted")
    return {
        *_added("clicks", counted).values_list("link__run", flat=True).distinct(),
        *_added("goals", counted).values_list("run", flat=True).distinct(),
        *_added("answers", counted).values_list("run", flat=True).distinct(),
        *(run_id for run_id, _count in set(stored) ^ set(_retractions().items())),
    }


def _retractions() -> dict[int, int]:
    return dict(Answer.objects.filter(keys="").values_list("run").annotate(Count("pk")))


def _recount_runs(ids: list[int]) -> Callable[[], object]:
    """Reads at once, and returns what stores the result."""
    retracted = _retractions()  # first, so that one which comes meanwhile is noticed next time
    found = comparison.responses(Run.objects.filter(pk__in=ids))
    rows = [
        RunTotal(
            run_id=pk,
            clicked=found[pk].clicked,
            answered=found[pk].answered,
            retracted=retracted.get(pk, 0),
            goals=found[pk].goals,
            value=found[pk].value,
        )
        for pk in ids
    ]
    return partial(
        RunTotal.objects.bulk_create,
        rows,
        update_conflicts=True,
        unique_fields=["run"],
        update_fields=["clicked", "answered", "retracted", "goals", "value"],
    )
