"""What the clean-up and erasure remove of webhooks' calls."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Model, Q, QuerySet

from broadcasts.features.webhooks import actions, consent_events
from broadcasts.models import ConsentBatch, Webhook, WebhookCall
from subscribers.models import Subscriber


def old_calls(now: datetime) -> Iterator[QuerySet[Model]]:
    is_orphan = ~Q(webhook__in=Webhook.with_operators.all())
    yield WebhookCall.objects.filter(is_orphan | Q(created_at__lt=now - actions.KEPT_FOR))
    yield ConsentBatch.objects.filter(is_orphan | Q(at__lt=now - actions.KEPT_FOR))


def erase(subscriber: Subscriber, route: str) -> None:
    # Their other calls go with their row. These tell of messages from before they were on the list.
    unlisted = WebhookCall.objects.filter(webhook__bot=subscriber.bot_id, subscriber=None)
    unlisted.filter(body__message__chat_id=subscriber.chat_id).delete()
    consent_events.announce_erasure(subscriber, route)
