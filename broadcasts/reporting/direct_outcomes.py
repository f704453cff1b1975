"""Passes on how direct messages ended, to the automations, webhooks and conversations that wait.

Many steps can close a delivery. None of them has to say so: an index holds each row whose state
differs from the one that was last told.
"""

import time
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import F

from broadcasts.features.automations import enrolling, step_batches
from broadcasts.features.inbox import failed_replies
from broadcasts.features.webhooks import outbox
from broadcasts.models import Delivery, Run
from broadcasts.models.delivery import IS_UNTOLD
from broadcasts.reporting import direct
from subscribers import batches

_SLICE_SECONDS = 1


class _Row(NamedTuple):
    pk: int
    run_id: int
    direct_id: int
    subscriber_id: int | None
    state: str


def tell_due(now: datetime) -> None:
    deadline = time.monotonic() + _SLICE_SECONDS
    untold = Delivery.objects.filter(IS_UNTOLD).exclude(state=Delivery.State.SENDING)
    for ids in batches.of_ids(untold):
        with transaction.atomic():
            locked = untold.filter(pk__in=ids).select_for_update(skip_locked=True)
            _tell([_Row(*row) for row in locked.order_by("pk").values_list(*_Row._fields)])
        if time.monotonic() > deadline:
            return
        batches.let_others_write()


def _tell(rows: list[_Row]) -> None:
    # Someone who is being erased is locked, and waiting for them could deadlock. They come later.
    people = [row.subscriber_id for row in rows if row.subscriber_id]
    free = set(enrolling.lock(people, skip_locked=True))
    rows = [row for row in rows if not row.subscriber_id or row.subscriber_id in free]
    Delivery.objects.filter(pk__in=[row.pk for row in rows]).update(told=F("state"))

    closed = [row for row in rows if row.state not in Delivery.OPEN]
    failed = [row for row in closed if row.state in failed_replies.STATES]
    failed_replies.reopen({row.direct_id: row.subscriber_id for row in failed if row.subscriber_id})
    step_batches.go_on_after({row.direct_id for row in closed}, free)
    bots = dict(Run.objects.filter(pk__in={row.run_id for row in closed}).values_list("pk", "bot"))
    for bot_id in set(bots.values()):
        if outbox.is_wanted(bot_id, outbox.Topic.MESSAGES):
            _announce(bot_id, [row for row in closed if bots[row.run_id] == bot_id])


def _announce(bot_id: int, rows: list[_Row]) -> None:
    messages = direct.as_json([row.direct_id for row in rows])
    news = [
        outbox.News(f"message.{row.state}", {"message": messages[row.direct_id]}, row.subscriber_id)
        for row in rows
    ]
    outbox.announce(bot_id, outbox.Topic.MESSAGES, news)
