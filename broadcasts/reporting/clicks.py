"""Counts the clicks on tracked links, and goes on counting those whose person is forgotten."""

from django.db import transaction
from django.db.models import Count, F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from broadcasts.models import Click, Link, Run
from subscribers import activity, clock
from subscribers.models import Subscriber


@transaction.atomic
def record(link: Link, subscriber_id: int) -> None:
    person, now = Subscriber.objects.filter(pk=subscriber_id), clock.now()
    if not (activity.note(person, activity.Kind.CLICK, now) or person.exists()):
        return
    if link.run.cleaned:  # so nobody can tell whether this person has been counted
        click = link.clicks.first() or link.clicks.create(first_at=now)
    else:
        click, _new = link.clicks.get_or_create(
            subscriber_id=subscriber_id, defaults={"first_at": now}
        )
    Click.objects.filter(pk=click.pk).update(count=F("count") + 1)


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
