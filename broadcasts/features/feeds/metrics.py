from collections.abc import Iterator

from django.db.models import Count

from broadcasts.features.feeds import feed_reader
from broadcasts.models import FeedItem
from broadcasts.registry import Gauge


def gauges() -> Iterator[Gauge]:
    feeds = feed_reader.in_use()
    read = feeds.values_list("campaign__bot__username", "pk", "problem")
    failing = [(bot, pk, bool(problem)) for bot, pk, problem in read]
    yield Gauge("feed_failing", "Whether its last reading failed", "bot feed", failing)
    unsent = FeedItem.objects.filter(feed__in=feeds, state__in=FeedItem.UNSENT).order_by()
    items = unsent.values_list("feed__campaign__bot__username", "feed", "state")
    text = "Items that wait for a schedule's time, or are held for staff"
    yield Gauge("feed_unsent_items", text, "bot feed state", items.annotate(Count("pk")))
