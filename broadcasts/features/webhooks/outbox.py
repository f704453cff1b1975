"""Stores news for a bot's webhooks, in the transaction of its cause. It never uses the network."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import QuerySet

from broadcasts.botapi.json_types import Json
from broadcasts.models import Topic, Webhook, WebhookCall
from broadcasts.runtime import queues
from subscribers import batches, clock, prepared
from subscribers.models import Subscriber

# The caller stays for longer than this after its last call, so it finds what follows by itself.
WAKE_EVERY_SECONDS = 1

_woken_at = 0.0


@dataclass(frozen=True)
class News:
    """`body` holds plain JSON values. The call adds `id`, `event` and `bot` to them."""

    event: str
    body: Json
    subscriber_id: int | None = None  # whose erasure removes it
    run_id: int | None = None  # whose report the call adds
    key: UUID | None = None


def is_wanted(bot_id: int, topic: Topic) -> bool:
    return bool(wanting(bot_id, topic))


def announce(bot_id: int, topic: Topic, news: Sequence[News]) -> None:
    if news:
        store(wanting(bot_id, topic), topic, news)


def wanting(bot_id: int, topic: Topic) -> list[int]:
    return [pk for pk, topics in _of_bot(bot_id) if topic in topics]


def wanting_news_of(subscriber_id: int, topic: Topic) -> list[int]:
    return [pk for pk, topics in _of_their_bot(subscriber_id) if topic in topics]


@prepared.select
def _of_bot(bot_id: int) -> QuerySet[Webhook, tuple[int, list[str]]]:
    return Webhook.objects.filter(bot=bot_id, active=True).values_list("pk", "topics")


@prepared.select
def _of_their_bot(subscriber_id: int) -> QuerySet[Webhook, tuple[int, list[str]]]:
    their_bot = Subscriber.objects.filter(pk=subscriber_id).values("bot")
    return Webhook.objects.filter(bot__in=their_bot, active=True).values_list("pk", "topics")


def store(
    webhook_ids: Sequence[int], topic: str, news: Sequence[News], is_bulk: bool = False
) -> None:
    if not webhook_ids:
        return
    now = clock.now()
    rows = [
        {
            "webhook_id": webhook_id,
            "key": (piece.key or uuid4()).hex,
            "topic": topic,
            "event": piece.event,
            "body": piece.body,
            "subscriber_id": piece.subscriber_id,
            "run_id": piece.run_id,
            "is_bulk": is_bulk,
            "state": WebhookCall.State.WAITING,
            "attempts": 0,
            "created_at": now,
            "due_at": now,
            "problem": "",
        }
        for webhook_id in webhook_ids
        for piece in news
    ]
    batches.insert(WebhookCall, rows)
    wake_on_commit()


def wake_on_commit() -> None:
    transaction.on_commit(_wake)


def _wake() -> None:
    global _woken_at
    if time.monotonic() - _woken_at > WAKE_EVERY_SECONDS:
        _woken_at = time.monotonic()
        queues.publish(queues.CALL_WEBHOOK)
