from django.db import transaction
from django.db.models import Count, F, QuerySet, Sum

from broadcasts.models import Click, Link, Run
from subscribers.models import Subscriber


@transaction.atomic
def record(link: Link, subscriber_id: int) -> None:
    if Subscriber.objects.filter(pk=subscriber_id).exists():
        click, _new = Click.objects.get_or_create(link=link, subscriber_id=subscriber_id)
        Click.objects.filter(pk=click.pk).update(count=F("count") + 1)


def per_link(run: Run) -> QuerySet[Link]:
    counted = run.links.annotate(total=Sum("clicks__count", default=0), people=Count("clicks"))
    return counted.order_by("-total", "-people", "pk")
