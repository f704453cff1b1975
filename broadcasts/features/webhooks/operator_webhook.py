"""Tells TELECAST_WEBHOOK_URL that a run has ended or paused. `calling` has a bot's own webhooks."""

import json
import logging
from datetime import datetime

import httpx
from django.conf import settings
from django.db.models import Exists, QuerySet

from broadcasts.features.webhooks import protocol
from broadcasts.models import RunEvent
from broadcasts.reporting.summary import Summary
from broadcasts.runtime import logs, queues
from subscribers import clock

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = protocol.MOST_ATTEMPTS


def due(now: datetime) -> QuerySet[RunEvent]:
    is_held = Exists(RunEvent.objects.filter(held_until__gt=now))
    return RunEvent.objects.filter(~is_held, due_at__lte=now)


def wake_due(now: datetime) -> None:
    if due(now).exists():
        queues.publish(queues.CALL_WEBHOOK)


def post_due() -> None:
    for event in due(clock.now()).order_by("due_at")[:20]:
        row = RunEvent.objects.filter(pk=event.pk)
        # The next attempt is booked first, so that one which kills its task counts too.
        retry_at = clock.now() + protocol.wait_after(event.attempts + 1)
        unclaimed = due(clock.now()).filter(pk=event.pk, attempts=event.attempts)
        if not unclaimed.update(attempts=event.attempts + 1, due_at=retry_at):
            continue
        if event.attempts + 1 >= MOST_ATTEMPTS:
            row.delete()
        try:
            _post(event)
        except httpx.HTTPError as error:
            words = "Attempt %d of %d to call the webhook failed: %s"
            cause = type(error).__name__
            logger.warning(
                words, event.attempts + 1, MOST_ATTEMPTS, cause, extra=logs.about(event.run)
            )
            if isinstance(error, httpx.HTTPStatusError):
                row.update(held_until=clock.now() + protocol.asked_wait(error.response.headers))
        else:
            row.delete()


def _post(event: RunEvent) -> None:
    news = {"id": str(event.pk), "event": f"run.{event.state}", "run": Summary(event.run).as_json()}
    body = json.dumps(news)
    headers = protocol.headers(event.pk, body, settings.TELECAST_WEBHOOK_SECRET)
    # The operator chose this address, so it may be private, or lie behind their proxy.
    address, seconds = settings.TELECAST_WEBHOOK_URL, protocol.TIMEOUT_SECONDS
    httpx.post(address, content=body, headers=headers, timeout=seconds).raise_for_status()
