from collections.abc import Iterator

from django.db.models import Count

from broadcasts.models import Run
from broadcasts.registry import Gauge


def gauges() -> Iterator[Gauge]:
    undecided = Run.objects.filter(ended_at=None, winner=None, test_ends_at__isnull=False)
    tests = undecided.values_list("bot__username").annotate(Count("pk")).order_by()
    yield Gauge("tests_awaiting_winner", "A/B tests whose clock is running", "bot", tests)
