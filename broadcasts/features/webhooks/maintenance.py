"""What the clean-up and erasure remove of webhooks' calls."""

from collections.abc import Iterator
from datetime import datetime
from functools import reduce
from operator import or_

from django.db.models import Model, Q, QuerySet

from broadcasts.features.webhooks import actions, consent_events
from broadcasts.models import ConsentBatch, Topic, Webhook, WebhookCall
from subscribers.models import Bot, ConsentEvent, Subscriber


def old_calls(now: datetime) -> Iterator[QuerySet[Model]]:
    is_orphan = ~Q(webhook__in=Webhook.with_operators.all())
    yield WebhookCall.objects.filter(is_orphan | Q(created_at__lt=now - actions.KEPT_FOR))
    yield ConsentBatch.objects.filter(is_orphan | Q(at__lt=now - actions.KEPT_FOR))


def erase(subscriber: Subscriber, route: str) -> None:
    # Their other calls go with their row. These tell of messages from before they were on the list.
    unlisted = WebhookCall.objects.filter(webhook__bot=subscriber.bot_id, subscriber=None)
    unlisted.filter(body__message__chat_id=subscriber.chat_id).delete()
    if subscriber.events.filter(kind=ConsentEvent.Kind.DISCONNECTED).exists():
        calls = WebhookCall.objects.filter(webhook__bot=subscriber.bot_id, topic=Topic.CONSENT)
        _blank(calls, ["previous_chat_id"], subscriber.chat_id)
    consent_events.announce_erasure(subscriber, route)


def erase_id(bot: Bot, external_id: str) -> None:
    """The calls about chats that had the id earlier, and about messages that found no chat."""
    calls = WebhookCall.objects.filter(webhook__bot=bot)
    calls.filter(topic=Topic.MESSAGES, body__message__external_id=external_id).delete()
    others = calls.exclude(event=consent_events.ERASED)
    _blank(others, ["external_id", "previous_external_id"], external_id)


def _blank(calls: QuerySet[WebhookCall], names: list[str], value: int | str) -> None:
    for call in calls.filter(reduce(or_, (Q(**{f"body__{name}": value}) for name in names))):
        blanks = {name: None for name in names if call.body.get(name) == value}
        calls.filter(pk=call.pk).update(body=call.body | blanks)
