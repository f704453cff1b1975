"""Tells another program that a run has ended or paused, with a signed POST."""

import hmac
import json
import logging
import random
import time
from datetime import datetime, timedelta

import httpx
from django.conf import settings

from broadcasts.models import RunEvent
from broadcasts.reporting.summary import Summary
from broadcasts.runtime import logs, queues
from subscribers import clock

logger = logging.getLogger(__name__)

# Each wait is three times the last, so the attempts span about four and a half hours.
MOST_ATTEMPTS = 8
_FIRST_WAIT = timedelta(seconds=15)
_TIMEOUT_SECONDS = 5


def wake_due(now: datetime) -> None:
    if RunEvent.objects.filter(due_at__lte=now).exists():
        queues.publish(queues.CALL_WEBHOOK)


def post_due() -> None:
    for event in RunEvent.objects.filter(due_at__lte=clock.now()).order_by("due_at")[:20]:
        row = RunEvent.objects.filter(pk=event.pk)
        # The next attempt is booked first, so that one which kills its task counts too.
        retry_at = clock.now() + _FIRST_WAIT * 3**event.attempts * random.uniform(0.9, 1.1)
        unclaimed = row.filter(attempts=event.attempts)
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
        else:
            row.delete()


def _post(event: RunEvent) -> None:
    news = {"id": str(event.pk), "event": f"run.{event.state}", "run": Summary(event.run).as_json()}
    body, timestamp = json.dumps(news), str(int(time.time()))
    secret = settings.TELECAST_WEBHOOK_SECRET.encode()
    headers = {
        "Content-Type": "application/json",
        "Telecast-Timestamp": timestamp,
        "Telecast-Signature": hmac.digest(secret, f"{timestamp}.{body}".encode(), "sha256").hex(),
    }
    address = settings.TELECAST_WEBHOOK_URL
    httpx.post(address, content=body, headers=headers, timeout=_TIMEOUT_SECONDS).raise_for_status()
