from collections.abc import Iterator

from django.db.models import QuerySet

from broadcasts.models import Delivery
from subscribers import batches
from subscribers.spreadsheets import Row


def recipient_rows(deliveries: QuerySet[Delivery]) -> Iterator[Row]:
    own = ("chat_id", "state", "reason", "detail", "attempts")
    theirs = ("username", "first_name", "last_name")
    yield [*own, *theirs, "time"]
    for ids in batches.of_ids(deliveries):
        rows = Delivery.objects.filter(pk__in=ids).order_by("pk")
        for *cells, at in rows.values_list(*own, *(f"subscriber__{n}" for n in theirs), "at"):
            yield [*cells, at and at.isoformat(timespec="seconds")]
