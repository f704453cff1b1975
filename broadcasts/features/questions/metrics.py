from collections.abc import Iterator

from django.db.models import Count

from broadcasts.models import EarlyVote
from broadcasts.registry import Gauge


def gauges() -> Iterator[Gauge]:
    votes = EarlyVote.objects.values_list("bot__username").annotate(Count("pk")).order_by()
    yield Gauge("unmatched_votes", "Votes in polls that are not known", "bot", votes)
