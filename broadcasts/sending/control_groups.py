"""Who is held out of a run, and for how long they are compared with the rest."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import Case, IntegerField, Q, QuerySet, Value, When
from django.db.models.expressions import Combinable
from django.db.models.lookups import LessThan

from broadcasts.models import Campaign, Delivery, Holdout, Reason, Run
from broadcasts.sending import draws
from subscribers import prepared, selection

_LONGEST_WINDOW = timedelta(days=Campaign.MOST_GOAL_DAYS)


def is_held_out(share: int, seed: str) -> Q:
    """A condition on subscribers. Groups and channels never meet it."""
    return Q(LessThan(draws.number("control", seed) % 100, share), chat_id__gt=0)


def holdout_for(run: Run) -> Holdout | None:
    """For a run that is about to start.

    Whoever an earlier run of its campaign is still comparing stays held out, since the same seed
    and at least the same share draw them again.
    """
    if "list" in run.version.audience:
        return None
    earlier = being_compared_in(run.campaign_id, run.started_at)
    shares = [each.control["share"] for each in (run, *earlier) if each.control]
    if not shares:
        return None
    audience = selection.recipients(run.bot_id, run.version.audience)
    return {
        "share": max(shares),
        "seed": next((each.holdout["seed"] for each in earlier if each.holdout), run.key),
        "chats": sum(selection.groups_and_channels(audience)),
    }


def columns(holdout: Holdout, usual: dict[str, Combinable], now: datetime) -> dict[str, Combinable]:
    """Planning's columns, as expressions on subscribers. `usual` are those of everyone else."""
    is_held = is_held_out(holdout["share"], holdout["seed"])
    usual = {"state": Value(Delivery.State.PENDING.value), **usual}
    held = {
        "state": Value(Delivery.State.SKIPPED.value),
        "reason": Value(Reason.CONTROL.value),
        "due_at": Value(now),
        "at": Value(now),
    }
    if "arm" in usual:
        held["arm"] = Value(None, IntegerField())
    return usual | {
        name: Case(When(is_held, then=value), default=usual.get(name))
        for name, value in held.items()
    }


def members(runs: Iterable[Run]) -> QuerySet[Delivery, int]:
    """The subscribers whom these runs have held out."""
    held = Delivery.objects.filter(state=Delivery.State.SKIPPED, reason=Reason.CONTROL)
    return held.filter(run__in=runs, subscriber__isnull=False).values_list("subscriber", flat=True)


def compared_until(run: Run) -> datetime | None:
    """When the goal's window has closed for everyone. None while the run has not ended."""
    if not (run.ended_at and run.control):
        return None
    return run.ended_at + timedelta(days=run.control["days"])


def being_compared(runs: QuerySet[Run], at: datetime) -> list[Run]:
    """The runs whose window is open at that time, unless they ended without reaching anyone."""
    return _still_open(_recent(runs, at - _LONGEST_WINDOW), at)


def being_compared_by(bot_id: int, at: datetime) -> list[Run]:
    return _still_open(_recent_of(bot_id, at - _LONGEST_WINDOW), at)


def being_compared_in(campaign_id: int, at: datetime) -> list[Run]:
    return _still_open(_recent_in(campaign_id, at - _LONGEST_WINDOW), at)


@prepared.select
def _recent_in(campaign_id: int, since: datetime) -> QuerySet[Run]:
    return _recent(Run.objects.filter(campaign=campaign_id), since)


@prepared.select
def _recent_of(bot_id: int, since: datetime) -> QuerySet[Run]:
    return _recent(Run.objects.filter(bot=bot_id), since)


def _recent(runs: QuerySet[Run], since: datetime) -> QuerySet[Run]:
    is_recent = Q(ended_at=None) | Q(ended_at__gte=since, sent__gt=0)
    recent = runs.filter(is_recent, holdout__isnull=False).select_related("version")
    return recent.defer("timeline", "data").order_by("pk")


def _still_open(runs: Iterable[Run], at: datetime) -> list[Run]:
    return [run for run in runs if run.control and at <= (compared_until(run) or at)]
