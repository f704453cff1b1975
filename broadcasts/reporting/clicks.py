"""Counts the clicks on tracked links, and goes on counting those whose person is forgotten."""

from collections import Counter
from collections.abc import Collection, Sequence

from django.db import transaction
from django.db.models import Count, F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from broadcasts.models import Click, Link, Run
from broadcasts.runtime import group_commit, unsynced
from subscribers import activity, batches, clock, prepared
from subscribers.models import IS_BARRED, Subscriber


def find_link(pk: int) -> Link | None:
    return next(iter(_links(pk)), None)


def record(link: Link, subscriber_id: int) -> None:
    """The click is committed on return. Whoever is erased, waits or is banned is left out."""
    group_commit.run(_store, (link.pk, subscriber_id), _store)


def _store(clicks: Sequence[tuple[int, int]]) -> list[None]:
    with unsynced.atomic():
        people, now = _lock_admitted({pk for _link, pk in clicks}), clock.now()
        activity.note_by_id(people, activity.Kind.CLICK, now)
        is_cleaned = dict(_cleaned_by_link({link_id for link_id, _pk in clicks}))
        rows = []
        for (link_id, pk), count in sorted(Counter(clicks).items()):
            if pk not in people or link_id not in is_cleaned:
                continue
            if is_cleaned[link_id]:  # so nobody can tell whether this person has been counted
                own = Click.objects.filter(link=link_id)
                first = own.first() or own.create(link_id=link_id, first_at=now)
                own.filter(pk=first.pk).update(count=F("count") + count)
            else:
                rows.append(
                    {"link_id": link_id, "subscriber_id": pk, "count": count, "first_at": now}
                )
        batches.insert(Click, rows, unique=["link_id", "subscriber_id"], add=["count"])
    return [None] * len(clicks)


@prepared.select
def _links(pk: int) -> QuerySet[Link]:
    return Link.objects.filter(pk=pk)


@prepared.select
def _cleaned_by_link(ids: Collection[int]) -> QuerySet[Link, tuple[int, bool]]:
    return Link.objects.filter(pk__in=ids).values_list("pk", "run__cleaned")


@prepared.select
def _lock_admitted(ids: Collection[int]) -> QuerySet[Subscriber, int]:
    people = Subscriber.objects.filter(~IS_BARRED, pk__in=ids).order_by("pk")
    return people.select_for_update(no_key=True).values_list("pk", flat=True)


@transaction.atomic
def anonymise(clicks: QuerySet[Click]) -> None:
    """Give it all of a person's clicks in a run at once, so that they still count as one person."""
    theirs = Click.objects.filter(subscriber=OuterRef("subscriber"))
    in_run = theirs.filter(link__run__links=OuterRef("link")).order_by("pk")
    clicks.update(stand_in=Subquery(in_run.values("pk")[:1]))
    clicks.update(subscriber=None)


def person(path: str = "") -> Coalesce:
    """`path` leads from the rows of the query to their clicks."""
    return Coalesce(f"{path}subscriber_id", -F(f"{path}stand_in"))


def count_people(path: str = "") -> Count:
    return Count(person(path), distinct=True)


def per_link(run: Run) -> QuerySet[Link]:
    counted = run.links.annotate(total=Sum("clicks__count", default=0), people=Count("clicks"))
    return counted.order_by("-total", "-people", "pk")
