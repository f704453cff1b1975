"""Passes on how direct messages ended, to the webhooks that wait for that.

Many steps can close a delivery. None of them has to say so: an index holds each row whose state
differs from the one that was last told.
"""

import time
from collections import defaultdict
from datetime import datetime

from django.db import transaction
from django.db.models import F

from broadcasts.models import Delivery, Run
from broadcasts.models.run import IS_UNTOLD
from broadcasts.reporting import direct
from broadcasts.webhooks import outbox
from subscribers import batches
from subscribers.models import Subscriber

_SLICE_SECONDS = 1


def tell_due(now: datetime) -> None:
    deadline = time.monotonic() + _SLICE_SECONDS
    untold = Delivery.objects.filter(IS_UNTOLD).exclude(state=Delivery.State.SENDING)
    for ids in batches.of_ids(untold):
        with transaction.atomic():
            _tell(list(untold.filter(pk__in=ids).select_for_update(skip_locked=True)))
        if time.monotonic() > deadline:
            return
        batches.let_others_write()


def _tell(deliveries: list[Delivery]) -> None:
    # Someone who is being erased is locked, and waiting for them could deadlock. They come later.
    people = Subscriber.objects.filter(pk__in={row.subscriber_id for row in deliveries})
    free = set(people.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True))
    deliveries = [row for row in deliveries if not row.subscriber_id or row.subscriber_id in free]
    Delivery.objects.filter(pk__in=[row.pk for row in deliveries]).update(told=F("state"))

    closed = [row for row in deliveries if row.state not in Delivery.OPEN]
    messages = direct.as_json([row.direct_id for row in closed])
    bots = dict(Run.objects.filter(pk__in={row.run_id for row in closed}).values_list("pk", "bot"))
    news_by_bot = defaultdict(list)
    for row in closed:
        body = {"message": messages[row.direct_id]}
        news_by_bot[bots[row.run_id]].append(
            outbox.News(f"message.{row.state}", body, row.subscriber_id)
        )
    for bot_id, news in news_by_bot.items():
        outbox.announce(bot_id, outbox.Topic.MESSAGES, news)
