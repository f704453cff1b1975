"""Stores each update from Telegram once, and handles it in a task."""

import json
import logging
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import groupby

from django.db import DataError, InterfaceError, OperationalError, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from broadcasts import registry
from broadcasts.bot import chats, commands, membership, replies
from broadcasts.botapi.json_types import Json
from broadcasts.models import Update
from broadcasts.registry import BatchHandler, UpdateHandler
from broadcasts.runtime import queues
from subscribers import batches, clock, leases
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _

logger = logging.getLogger(__name__)

_LEASE_SECONDS = 5
_MOST_AT_ONCE = 20
_MOST_WOKEN = 1000
_MOST_WAITING = 5
_OVERLOOKED_AFTER = timedelta(seconds=4)
_HANDLERS = (
    UpdateHandler("my_chat_member", membership.changed),
    UpdateHandler("callback_query", commands.tapped),
    UpdateHandler("message", commands.handle_message),
)


def is_update(payload: object) -> bool:
    update_id = payload.get("update_id") if isinstance(payload, dict) else None
    return type(update_id) is int and 0 <= update_id < 2**63


def store(bot: Bot, payload: Json) -> None:
    store_all(bot, [payload])


def store_all(bot: Bot, payloads: list[Json]) -> None:
    try:
        _insert(bot, payloads, is_relayed=False)
    except (DataError, ValueError):
        if len(payloads) == 1:
            logger.warning("Update %s of %s cannot be stored", payloads[0]["update_id"], bot)
        else:  # one bad update must not cost the others
            for payload in payloads:
                store(bot, payload)


def store_relayed(bot: Bot, payload: Json) -> bool:
    """Stores an update from the program that runs the bot. Returns whether it is new."""
    try:
        json.dumps(payload, allow_nan=False)
        return bool(_insert(bot, [payload], is_relayed=True))
    except (DataError, ValueError):
        raise Refusal(_("The update holds a character or number that cannot be stored.")) from None


def _insert(bot: Bot, payloads: list[Json], is_relayed: bool) -> list[int]:
    now = clock.now()
    rows = [
        {
            "bot_id": bot.pk,
            "update_id": payload["update_id"],
            "payload": payload,
            "received_at": now,
            "is_relayed": is_relayed,
            "lapses": 0,
        }
        for payload in payloads
        if not _is_pin_notice(payload)
    ]
    if not rows:
        return []
    with transaction.atomic():
        new = sorted(pk for (pk,) in batches.insert(Update, rows, returning="id"))
    _wake(new)
    return new


def _is_pin_notice(payload: Json) -> bool:
    """A pinned broadcast draws one from every recipient, and opt-outs would wait behind them."""
    message = payload.get("message")
    return isinstance(message, dict) and bool(message.get("pinned_message"))


def handle(update_pk: int) -> None:
    """Handles an update and those behind it, since a task for each is too slow for a wave."""
    free = Update.objects.filter(handled_at=None, lease_token=None)
    if not (first := free.select_related("bot").filter(pk=update_pk).first()):
        return
    # One that may have killed a task goes alone, so that the others are not blamed with it.
    wanted = Q(pk=first.pk)
    if not first.lapses:
        wanted |= Q(pk__gt=first.pk, bot=first.bot_id, lapses=0)
    lease = leases.Lease(free.filter(wanted), _LEASE_SECONDS)
    batch = lease.take_batch(_MOST_AT_ONCE)
    for update in batch:
        update.bot = first.bot
    with replies.gathered(), queues.gathered():
        for handler, group in groupby(batch, _batch_handler):
            together = list(group)
            if not (handler and together[1:] and _handle_batch(handler, together, lease.held)):
                for update in together:
                    _handle_one(update, lease.held)


def _batch_handler(update: Update) -> BatchHandler | None:
    return next((each for each in registry.added().batch_handlers if each.applies(update)), None)


def _handle_batch(handler: BatchHandler, together: list[Update], held: QuerySet[Update]) -> bool:
    """Handles all the updates or none, since a wave is too much for a transaction each."""
    still_mine = held.filter(pk__in=[update.pk for update in together])
    try:
        with transaction.atomic():
            if _mark_handled(still_mine) < len(together):
                transaction.set_rollback(True)
                return False
            handler.handle(together)
    except Exception:  # one by one, a malformed update costs no other, and is logged
        return False
    return True


def _mark_handled(rows: QuerySet[Update]) -> int:
    return rows.update(handled_at=Now(), payload=None, lease_token=None, lease_until=None)


@transaction.atomic
def _handle_one(update: Update, held: QuerySet[Update]) -> None:
    if not _mark_handled(held.filter(pk=update.pk)):
        return
    try:
        with transaction.atomic():
            _dispatch(update)
    except chats.OutOfTurn:  # the sweep wakes it again
        Update.objects.filter(pk=update.pk).update(handled_at=None, payload=update.payload)
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        # An update that cannot be understood now never will be, and must block nothing.
        logger.exception("Update %s of %s is malformed", update.update_id, update.bot)


def is_behind() -> bool:
    return Update.objects.filter(handled_at=None)[_MOST_WAITING:].exists()


def wake_overlooked(now: datetime) -> None:
    unhandled = Update.objects.filter(handled_at=None)
    for poisonous in leases.end_lapsed(unhandled):
        logger.error("Update %s killed its task three times, and is dropped", poisonous.update_id)
        unhandled.filter(pk=poisonous.pk).update(handled_at=now, payload=None)
    overlooked = unhandled.filter(lease_token=None, received_at__lt=now - _OVERLOOKED_AFTER)
    fresh_by_bot = defaultdict(list)
    for pk, bot_id, lapses in overlooked.order_by("pk").values_list("pk", "bot", "lapses")[
        :_MOST_WOKEN
    ]:
        if lapses:
            queues.publish(queues.UPDATE, update_pk=pk)
        else:
            fresh_by_bot[bot_id].append(pk)
    for pks in fresh_by_bot.values():
        _wake(pks)


def _wake(pks: list[int]) -> None:
    """Wakes tasks for one bot's updates, in order. Each task also takes those behind its own."""
    for pk in pks[::_MOST_AT_ONCE]:
        queues.publish_on_commit(queues.UPDATE, update_pk=pk)


def _dispatch(update: Update) -> None:
    if batch_handler := _batch_handler(update):
        batch_handler.handle([update])
        return
    for kind, handle, applies in (*registry.added().update_handlers, *_HANDLERS):
        if (content := (update.payload or {}).get(kind)) and applies(content):
            handle(update, content)
            return
