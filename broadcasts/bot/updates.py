"""Stores each update from Telegram once, and handles it in a task."""

import logging
from datetime import datetime, timedelta

from django.db import DataError, InterfaceError, OperationalError, transaction
from django.db.models.functions import Now

from broadcasts.bot import conversation, membership, replies
from broadcasts.botapi.json_types import Json
from broadcasts.models import Update
from broadcasts.runtime import queues
from subscribers import clock, leases
from subscribers.models import Bot

logger = logging.getLogger(__name__)

_LEASE_SECONDS = 5
_MOST_WAITING = 5
_OVERLOOKED_AFTER = timedelta(seconds=4)


def is_update(payload: object) -> bool:
    update_id = payload.get("update_id") if isinstance(payload, dict) else None
    return type(update_id) is int and 0 <= update_id < 2**63


def store(bot: Bot, payload: Json) -> None:
    identity: Json = {"bot": bot, "update_id": payload["update_id"]}
    try:
        update, is_new = Update.objects.get_or_create(
            **identity, defaults={"payload": payload, "received_at": clock.now()}
        )
    except (DataError, ValueError):
        logger.warning("Update %s of %s cannot be stored", payload["update_id"], bot)
        return
    if is_new:
        queues.publish_on_commit(queues.UPDATE, update_pk=update.pk)


def handle(update_pk: int) -> None:
    row = Update.objects.filter(pk=update_pk, handled_at=None)
    with leases.leased(row, _LEASE_SECONDS) as lease:
        if not lease:
            return
        with lease.step() as update, replies.collected() as answers:
            try:
                with transaction.atomic():
                    _dispatch(update)
            except (OperationalError, InterfaceError):
                raise
            except Exception:
                # An update that cannot be understood now never will be, and must block nothing.
                logger.exception("Update %s of %s is malformed", update.update_id, update.bot)
            row.update(handled_at=Now(), payload=None)
        replies.send(answers)


def is_behind() -> bool:
    return Update.objects.filter(handled_at=None)[_MOST_WAITING:].exists()


def wake_overlooked(now: datetime) -> None:
    unhandled = Update.objects.filter(handled_at=None)
    for poisonous in leases.end_lapsed(unhandled):
        logger.error("Update %s killed its task three times, and is dropped", poisonous.update_id)
        unhandled.filter(pk=poisonous.pk).update(handled_at=now, payload=None)
    overlooked = unhandled.filter(lease_token=None, received_at__lt=now - _OVERLOOKED_AFTER)
    for pk in overlooked.order_by("pk").values_list("pk", flat=True)[:100]:
        queues.publish(queues.UPDATE, update_pk=pk)


def _dispatch(update: Update) -> None:
    payload = update.payload or {}
    if change := payload.get("my_chat_member"):
        membership.changed(update, change)
    elif query := payload.get("callback_query"):
        conversation.tapped(update, query)
    elif message := payload.get("message"):
        if message["chat"]["type"] == "private":
            conversation.said(update, message)
        else:
            membership.follow_migration(update.bot, message)
