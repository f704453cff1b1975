from collections.abc import Iterator

from django.db.models import Count

from broadcasts.models import Conversation, Incoming
from broadcasts.registry import Gauge


def gauges() -> Iterator[Gauge]:
    waiting = Conversation.objects.filter(is_open=True).values_list("bot__username").order_by()
    text = "Conversations that are open in the inbox"
    yield Gauge("open_conversations", text, "bot", waiting.annotate(Count("pk")))
    files = Incoming.objects.filter(fetch_at__isnull=False).values_list("bot__username").order_by()
    text = "Files that people sent, and that are not fetched yet"
    yield Gauge("files_to_fetch", text, "bot", files.annotate(Count("pk")))
