"""One attempt at a call, from its claim to its record."""

import asyncio
import json
import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import httpx
from django.conf import settings
from django.db import transaction
from django.db.models import (
    Exists,
    F,
    OuterRef,
    Prefetch,
    Q,
    QuerySet,
    prefetch_related_objects,
)

from broadcasts.botapi.json_types import Json
from broadcasts.features.webhooks import consent_events, protocol
from broadcasts.features.webhooks.call_status import KEY_PROBLEM, OWN_PROBLEM
from broadcasts.models import ConsentBatch, Topic, Webhook, WebhookCall
from broadcasts.reporting.summary import Summary
from broadcasts.runtime import logs, outbound
from subscribers import clock, keys
from subscribers.errors import Refusal
from subscribers.models import Subscriber, Tag

logger = logging.getLogger(__name__)

_State = WebhookCall.State
# After so many failures in a row, the rest of an import waits and does not use up its attempts.
_FAILURES_THAT_HOLD_BATCHES = 50


class Made(NamedTuple):
    call: WebhookCall  # with its outcome
    asked_wait: timedelta = timedelta()


def webhooks_with_work(now: datetime) -> QuerySet[Webhook]:
    # Naming both values lets the index find the time.
    waiting = WebhookCall.objects.filter(webhook=OuterRef("pk"), state=_State.WAITING)
    has_due = Exists(waiting.filter(is_bulk__in=(False, True), due_at__lte=now))
    takes_more = Q(failures__lt=_FAILURES_THAT_HOLD_BATCHES) | ~Exists(waiting.filter(is_bulk=True))
    has_batches = Exists(ConsentBatch.objects.filter(webhook=OuterRef("pk")))
    free = Webhook.with_operators.filter(active=True).exclude(held_until__gt=now)
    return free.filter(has_due | (has_batches & takes_more))


def claim(webhook: Webhook, most: int, busy: Collection[int], now: datetime) -> list[WebhookCall]:
    """The next attempt is booked first, so that one which dies with its process is made again."""
    due = webhook.calls.filter(state=_State.WAITING, due_at__lte=now).exclude(pk__in=busy)
    with transaction.atomic():
        free = due.select_for_update(skip_locked=True).order_by("due_at")
        calls = list(free.filter(is_bulk=False)[:most])
        calls += free.filter(is_bulk=True)[: most - len(calls)]
        for call in calls:
            call.begin_attempt(now)
            call.due_at = now + protocol.wait_after(call.attempts_since_retry)
        WebhookCall.objects.bulk_update(calls, ["attempts", "due_at"])
        WebhookCall.objects.bulk_update([c for c in calls if c.attempts > 1], ["earlier_attempts"])
        begun = WebhookCall.objects.filter(pk__in=[call.pk for call in calls])
        begun.update(tried_at=now, status=None, problem="")
    if not calls:
        consent_events.unpack_some(webhook)
    return _filled_in(calls)


def make(call: WebhookCall) -> Made:
    """Making a call does not use the database, so it can run in any thread."""
    try:
        post = _post if call.webhook.bot_id else _post_to_operator
        response = post(call, json.dumps(call.body))
        call.status = response.status
        return Made(call, protocol.asked_wait(response.headers))
    except outbound.NoResponse as failure:
        call.problem = failure.problem
    except Refusal:
        call.problem = KEY_PROBLEM
    except Exception:
        logger.exception("Call %d of webhook %d failed", call.pk, call.webhook_id)
        call.problem = OWN_PROBLEM
    return Made(call)


def _post(call: WebhookCall, body: str) -> outbound.Response:
    headers = protocol.headers(call.key, body, keys.decrypt(call.webhook.encrypted_secret))
    seconds = protocol.TIMEOUT_SECONDS
    return outbound.request("POST", call.webhook.url, headers, body.encode(), seconds)


def _post_to_operator(call: WebhookCall, body: str) -> outbound.Response:
    """The operator chose this address, so it may be private, or lie behind their proxy."""
    address = settings.TELECAST_WEBHOOK_URL
    headers = protocol.headers(call.key, body, settings.TELECAST_WEBHOOK_SECRET)

    async def post() -> outbound.Response:
        async with (
            httpx.AsyncClient(timeout=None) as client,
            asyncio.timeout(protocol.TIMEOUT_SECONDS),  # httpx's own starts again at each read
            client.stream("POST", address, content=body, headers=headers) as response,
        ):
            return outbound.Response(response.status_code, response.headers, b"")

    try:
        return asyncio.run(post())
    except TimeoutError:
        raise outbound.NoResponse(outbound.Problem.TIMEOUT) from None
    except httpx.ConnectError:
        raise outbound.NoResponse(outbound.Problem.NO_CONNECTION) from None
    except httpx.HTTPError:
        raise outbound.NoResponse(outbound.Problem.BAD_RESPONSE) from None


def record(made: Sequence[Made]) -> None:
    calls, by_webhook = [each.call for each in made], defaultdict(list)
    for call, asked_wait in made:
        if call.status and 200 <= call.status < 300:
            call.state = _State.ACCEPTED
        elif call.attempts_since_retry >= protocol.MOST_ATTEMPTS:
            call.state = _State.FAILED
        if not call.webhook.bot_id and call.run and call.state != _State.ACCEPTED:
            words = "Attempt %d of %d to call the webhook failed: %s"
            cause, about = call.problem or f"HTTP {call.status}", logs.about(call.run)
            logger.warning(words, call.attempts, protocol.MOST_ATTEMPTS, cause, extra=about)
        if asked_wait and call.state != _State.ACCEPTED:
            _hold(call.webhook, clock.now() + asked_wait)
        by_webhook[call.webhook_id].append(call.state == _State.ACCEPTED)
    with transaction.atomic():
        # To wait for a row that an erasure holds could deadlock with it.
        rows = WebhookCall.objects.filter(pk__in=[call.pk for call in calls])
        free = set(rows.select_for_update(skip_locked=True).values_list("pk", flat=True))
        fields = ["state", "status", "problem", "body"]
        WebhookCall.objects.bulk_update([call for call in calls if call.pk in free], fields)
    for webhook_id, accepted in by_webhook.items():
        webhook = Webhook.with_operators.filter(pk=webhook_id)
        if any(accepted):
            webhook.exclude(failures=0).update(failures=0)
        else:
            webhook.update(failures=F("failures") + len(accepted))


def _hold(webhook: Webhook, until: datetime) -> None:
    """All of a webhook's calls wait, because its receiver has no room, whatever the news."""
    same_address = Webhook.with_operators.filter(pk=webhook.pk, url=webhook.url)
    same_address.exclude(held_until__gt=until).update(held_until=until)


def _filled_in(calls: list[WebhookCall]) -> list[WebhookCall]:
    topics = Prefetch("subscriber__tags", Tag.objects.filter(public=True))
    prefetch_related_objects(calls, "subscriber")
    prefetch_related_objects([c for c in calls if c.topic == Topic.CONSENT], topics)
    ready = []
    for call in calls:
        with logs.survived(f"Filling in call {call.pk}"):
            call.body = _body(call)
            ready.append(call)
    return ready


def _body(call: WebhookCall) -> Json:
    """Calls can overtake each other, so each tells how things stand at the time of the attempt."""
    body, bot = {"id": str(call.key), "event": call.event}, call.webhook.bot
    now: Json = {}
    if call.run:
        now = {"run": Summary(call.run).as_json()}  # the report names the bot
    elif bot:
        body["bot"] = bot.username
    if call.topic == Topic.CONSENT and (person := call.subscriber or _returned(call)):
        topics = sorted(tag.name for tag in person.tags.all() if tag.public)
        now = {"chat_id": person.chat_id, "status": person.status, "topics": topics}
    if call.subscriber and call.event not in (consent_events.CONNECTED, consent_events.MOVED):
        now["external_id"] = call.subscriber.external_id
    return body | call.body | now


def _returned(call: WebhookCall) -> Subscriber | None:
    """Someone who has joined again, while the news of their erasure was waiting."""
    if call.event != consent_events.ERASED:
        return None
    return Subscriber.objects.filter(bot=call.webhook.bot, chat_id=call.body["chat_id"]).first()
