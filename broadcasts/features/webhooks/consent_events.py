"""News of consent. An import stores one row for each batch, and its calls are made up later."""

from datetime import UTC, datetime
from uuid import NAMESPACE_OID, uuid5

from django.db import transaction

from broadcasts.bot.connections import Connection
from broadcasts.botapi.json_types import Json
from broadcasts.features.webhooks import outbox
from broadcasts.models import ConsentBatch, Topic, Webhook
from subscribers import clock, consent
from subscribers.models import Subscriber

EVENTS = {
    consent.Kind.SUBSCRIBED: "subscriber.subscribed",
    consent.Kind.UNSUBSCRIBED: "subscriber.unsubscribed",
    consent.Kind.BLOCKED: "subscriber.blocked",
    consent.Kind.UNREACHABLE: "subscriber.unreachable",
    consent.Kind.REACHABLE: "subscriber.reachable",
    consent.Kind.TOPIC_ON: "subscriber.followed_topic",
    consent.Kind.TOPIC_OFF: "subscriber.left_topic",
    consent.Kind.ASKED: "subscriber.waiting",
    consent.Kind.DECLINED: "subscriber.declined",
    consent.Kind.BANNED: "subscriber.banned",
    consent.Kind.UNBANNED: "subscriber.unbanned",
}
ERASED = "subscriber.erased"
CONNECTED, MOVED = "subscriber.connected", "subscriber.moved"
_UNPACKED_AT_ONCE = 100


def announce_erasure(subscriber: Subscriber, route: str) -> None:
    """The call belongs to no subscriber, or it would be deleted along with them."""
    ids = {"chat_id": subscriber.chat_id, "external_id": subscriber.external_id}
    person = ids | {"status": "erased", "topics": []}
    news = outbox.News(ERASED, _body(clock.now(), route) | person)
    outbox.announce(subscriber.bot_id, Topic.CONSENT, [news])


def announce_connection(connection: Connection) -> None:
    person = connection.subscriber
    body = _body(connection.cause.at, connection.cause.route) | {
        "external_id": person.external_id,
        "previous_chat_id": connection.previous_chat_id,
        "previous_external_id": connection.previous_external_id,
    }
    events = [CONNECTED, MOVED] if connection.previous_chat_id else [CONNECTED]
    news = [outbox.News(event, body, person.pk) for event in events]
    outbox.announce(person.bot_id, Topic.CONSENT, news)


def announce(change: consent.Change) -> None:
    if not (event := EVENTS.get(change.kind)):
        return
    ids, cause = list(change.ids), change.cause
    webhook_ids = outbox.wanting_news_of(ids[0], Topic.CONSENT)
    if len(ids) == 1 or cause.is_one_by_one:
        body = _body(cause.at, cause.route)
        if change.detail:
            body["link" if change.kind == consent.Kind.ASKED else "topic"] = change.detail
        outbox.store(webhook_ids, Topic.CONSENT, [outbox.News(event, body, pk) for pk in ids])
        return
    for webhook_id in webhook_ids:
        ConsentBatch.objects.create(
            webhook_id=webhook_id,
            event=event,
            route=cause.route,
            at=cause.at,
            subscriber_ids=ids,
            left=len(ids),
        )
        outbox.wake_on_commit()


@transaction.atomic
def unpack_some(webhook: Webhook) -> None:
    batches = ConsentBatch.objects.filter(webhook=webhook)
    if not (batch := batches.select_for_update().order_by("pk").first()):
        return
    ids = batch.subscriber_ids[-batch.left :][:_UNPACKED_AT_ONCE]
    body = _body(batch.at, batch.route)
    # From what it says, so that a call which is made up again after a restore has the same id.
    name = f"{webhook.pk} {batch.event} {body['at']}"
    not_erased = Subscriber.objects.filter(pk__in=ids).order_by("pk").values_list("pk", flat=True)
    news = [
        outbox.News(batch.event, body, pk, key=uuid5(NAMESPACE_OID, f"{name} {pk}"))
        for pk in not_erased
    ]
    outbox.store([webhook.pk], Topic.CONSENT, news, is_bulk=True)
    if batch.left > len(ids):
        batches.filter(pk=batch.pk).update(left=batch.left - len(ids))
    else:
        batch.delete()


def _body(at: datetime, route: str) -> Json:
    return {"at": at.astimezone(UTC).isoformat(), "route": route}
