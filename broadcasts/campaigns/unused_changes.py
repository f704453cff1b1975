"""Finds the drafts that differ from what their campaigns will send."""

from collections.abc import Collection

from django.db.models import F, Prefetch

from broadcasts.composing import posts, versions
from broadcasts.models import Campaign, Part


def among(campaign_ids: Collection[int]) -> set[int]:
    """The ids of those that have some, in a few queries however many."""
    parts = Prefetch("parts", Part.objects.prefetch_related(*posts.ROWS))
    rows = (
        Campaign.objects.filter(pk__in=campaign_ids, published__isnull=False)
        .select_related("published")
        .prefetch_related("bot__attributes", parts, "channels", *Campaign.TAGS_AND_SEGMENTS)
    )
    return {c.pk for c in rows if c.published and c.published.digest != versions.digest_of(c)}


def edited_since_use(campaign_ids: Collection[int]) -> set[int]:
    """The ids of those that were saved after their version in use was made. It reads no draft."""
    rows = Campaign.objects.filter(pk__in=campaign_ids, updated_at__gte=F("published__created_at"))
    return set(rows.values_list("pk", flat=True))
