"""What the clean-up removes of feeds."""

from datetime import datetime

from broadcasts.models import Feed, FeedItem


def blank_old(before: datetime) -> None:
    Feed.objects.filter(read_at__lt=before).update(newest=[], validators={})
    old_items = FeedItem.objects.filter(found_at__lt=before, data__isnull=False)
    old_items.filter(state__in=FeedItem.UNSENT).update(state=FeedItem.State.PASSED, data=None)
    old_items.update(data=None)  # those of a run that has never ended
