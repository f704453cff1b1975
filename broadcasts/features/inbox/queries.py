"""Finds conversations, for the inbox and for reports."""

from django.db.models import OuterRef, QuerySet, Subquery

from broadcasts.models import Conversation, Incoming, Run
from subscribers import selection
from subscribers.models import Subscriber

MOST_MATCHES = 5000


def matching(rows: QuerySet[Conversation], words: str) -> QuerySet[Conversation]:
    """Finds conversations by person or by text. A common word finds only the latest."""
    # Two bounded searches, since one condition with an OR can use no index.
    written = Incoming.objects.filter(conversation__in=rows, searched__contains=words.casefold())
    ids = set(written.order_by("-pk").values_list("conversation", flat=True)[:MOST_MATCHES])
    named = rows.filter(subscriber__in=Subscriber.objects.filter(selection.search(words)))
    ids.update(named.order_by("-written_at").values_list("pk", flat=True)[:MOST_MATCHES])
    return rows.filter(pk__in=ids)


def drawn_by(runs: QuerySet[Run] | list[Run]) -> QuerySet[Incoming]:
    return Incoming.objects.filter(run__in=runs)


def last_messages(ids: list[int]) -> dict[int, Incoming]:
    """The last messages, by conversation."""
    last = Incoming.objects.filter(conversation=OuterRef("pk")).order_by("-at", "-pk")
    wanted = Conversation.objects.filter(pk__in=ids).values_list(Subquery(last.values("pk")[:1]))
    found = Incoming.objects.filter(pk__in=[pk for (pk,) in wanted])
    return {row.conversation_id: row for row in found}
