"""A run and the follow-ups to those who missed it carry one message, which a person gets once."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from broadcasts.models import Delivery, Run
from broadcasts.models.run_groups import GOT_NOTHING, RunGroup

_FOLLOW_UP = "version__audience__selection__follow_up"


def has_it_from_another(run: Run, subscriber: str = "subscriber") -> Q:
    """For rows whose column `subscriber` names a person who may have it, or is about to."""
    if not (others := _related(run)):
        return Q(pk__in=[])
    return Q(Exists(_arrivals(others).filter(subscriber=OuterRef(subscriber))))


def reached_meanwhile(run: Run, people: list[int]) -> set[int]:
    """Those of a follow-up's people whom a retry or another follow-up took while it was planned."""
    if not _missed_run_id(run):
        return set()
    # A group or a channel can be chosen by name, whatever it has had.
    rows = _arrivals(_related(run)).filter(subscriber__in=people, chat_id__gt=0)
    return set(filter(None, rows.values_list("subscriber", flat=True)))


def _arrivals(run_ids: set[int]) -> QuerySet[Delivery]:
    return Delivery.objects.filter(run__in=run_ids).exclude(GOT_NOTHING)


def _missed_run_id(run: Run) -> int | None:
    """If this run is a follow-up to those who missed another."""
    given = run.version.audience.get("selection", {}).get("follow_up")
    is_to_missed = given and given["group"] == RunGroup.MISSED and run.kind == Run.Kind.SEND
    return given["run"] if given and is_to_missed and not run.is_rolling else None


def _related(run: Run) -> set[int]:
    """The ids of the other runs. A follow-up can have follow-ups of its own."""
    if run.parent_id:
        return set()
    first, runs = run, Run.objects.select_related("version")
    while (earlier := _missed_run_id(first)) and (found := runs.filter(pk=earlier).first()):
        first = found
    later = Run.objects.broadcasts().filter(
        Q((f"{_FOLLOW_UP}__group", RunGroup.MISSED.value)),
        bot=run.bot_id,
        kind=Run.Kind.SEND,
        pk__gt=first.pk,
    )
    ids = {first.pk}
    for pk, missed_id in later.order_by("pk").values_list("pk", f"{_FOLLOW_UP}__run"):
        if missed_id in ids:
            ids.add(pk)
    return ids - {run.pk}
