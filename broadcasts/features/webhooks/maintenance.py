"""What the clean-up and erasure remove of webhooks' calls."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Model, Q, QuerySet

from broadcasts.features.webhooks import actions, consent_events
from broadcasts.models import ConsentBatch, Topic, Webhook, WebhookCall
from subscribers.models import Bot, Subscriber


def old_calls(now: datetime) -> Iterator[QuerySet[Model]]:
    is_orphan = ~Q(webhook__in=Webhook.with_operators.all())
    yield WebhookCall.objects.filter(is_orphan | Q(created_at__lt=now - actions.KEPT_FOR))
    yield ConsentBatch.objects.filter(is_orphan | Q(at__lt=now - actions.KEPT_FOR))


def erase(subscriber: Subscriber, route: str) -> None:
    # Their other calls go with their row. These tell of messages from before they were on the list.
    unlisted = WebhookCall.objects.filter(webhook__bot=subscriber.bot_id, subscriber=None)
    unlisted.filter(body__message__chat_id=subscriber.chat_id).delete()
    moves = WebhookCall.objects.filter(webhook__bot=subscriber.bot_id, topic=Topic.CONSENT)
    _blank(moves, "previous_chat_id", subscriber.chat_id)
    consent_events.announce_erasure(subscriber, route)


def erase_id(bot: Bot, external_id: str) -> None:
    """The calls about chats that had the id earlier, and about messages that found no chat."""
    calls = WebhookCall.objects.filter(webhook__bot=bot)
    calls.filter(body__message__external_id=external_id).delete()
    for name in ("external_id", "previous_external_id"):
        _blank(calls.exclude(event=consent_events.ERASED), name, external_id)


def _blank(calls: QuerySet[WebhookCall], name: str, value: int | str) -> None:
    for call in calls.filter(**{f"body__{name}": value}):
        calls.filter(pk=call.pk).update(body=call.body | {name: None})
