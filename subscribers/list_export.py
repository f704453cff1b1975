from collections import defaultdict
from collections.abc import Iterator
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet

from subscribers import batches
from subscribers.models import Attribute, Bot, ChatType, Status, Subscriber, Tagging
from subscribers.spreadsheets import Row

_PROFILE = ("chat_id", "username", "first_name", "last_name", "language", "time_zone")
FIRST_HEADINGS, LAST_HEADING = (*_PROFILE, "status", "tags", "source"), "joined_at"


def rows(subscribers: QuerySet[Subscriber], bot_id: int) -> Iterator[Row]:
    """A header and a row per subscriber, which `importing` reads back as the same data."""
    names = list(Attribute.objects.filter(bot=bot_id).values_list("name", flat=True))
    # An id tells a person from a group, but neither a channel nor a topic.
    has_special = subscribers.filter(Q(chat_type=ChatType.CHANNEL) | Q(topic_id__isnull=False))
    extra = ("chat_type", "topic_id") if has_special.exists() else ()
    own = ["external_id"] if subscribers.filter(external_id__isnull=False).exists() else []
    headings = [f"[{name}]" if name in own else name for name in names]
    yield [*FIRST_HEADINGS, *headings, *extra, LAST_HEADING, *own]
    # In which an import reads a time without one.
    zone = ZoneInfo(Bot.objects.get(pk=bot_id).time_zone)
    for ids in batches.of_ids(subscribers):
        tags = defaultdict(list)
        taggings = Tagging.objects.filter(subscriber__in=ids, tag__deleted=False)
        taggings = taggings.order_by("tag__name")
        for subscriber_id, name in taggings.values_list("subscriber", "tag__name"):
            tags[subscriber_id].append(name)
        for row in Subscriber.objects.filter(pk__in=ids).order_by("pk").values():
            yield [
                *(row[field] for field in _PROFILE),  # type: ignore[literal-required]
                Status.of(row["subscribed"], row["reachability"], row["admission"]).value,
                ",".join(tags[row["id"]]),
                row["source"],
                *(row["attributes"].get(name) for name in names),
                *(row[field] for field in extra),  # type: ignore[literal-required]
                row["joined_at"].astimezone(zone).replace(microsecond=0)
                if row["joined_by"]
                else None,
                *([row["external_id"]] if own else []),
            ]
