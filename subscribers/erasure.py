"""Removes a subscriber, and remembers only that their chat must not be imported, and a ban."""

from collections.abc import Iterable
from datetime import datetime

from django.db import transaction

from subscribers import clock, keys
from subscribers.importing import forgetting
from subscribers.models import Admission, Bot, Erasure, Subscriber


@transaction.atomic
def erase(subscriber: Subscriber) -> None:
    """Erase this package's data. `broadcasts.maintenance.erasing` does the rest and calls this."""
    bot = subscriber.bot
    was_banned = bot.subscribers.filter(pk=subscriber.pk, admission=Admission.BANNED).exists()
    Erasure.objects.update_or_create(
        digest=_digest(bot, subscriber.chat_id),
        defaults={"at": clock.now(), "is_banned": was_banned},
    )
    forgetting.forget(subscriber)
    subscriber.delete()


def erased_among(bot: Bot, chat_ids: Iterable[int]) -> set[int]:
    if not Erasure.objects.exists():
        return set()
    by_digest = {_digest(bot, chat_id): chat_id for chat_id in chat_ids}
    found = Erasure.objects.filter(digest__in=by_digest).values_list("digest", flat=True)
    return {by_digest[digest] for digest in found}


def erased_at(bot: Bot, chat_id: int) -> datetime | None:
    return Erasure.objects.filter(pk=_digest(bot, chat_id)).values_list("at", flat=True).first()


def is_banned(bot: Bot, chat_id: int) -> bool:
    return Erasure.objects.filter(pk=_digest(bot, chat_id), is_banned=True).exists()


def set_banned(bot: Bot, chat_id: int, banned: bool) -> bool:
    """Returns whether that is a change."""
    row = Erasure.objects.filter(pk=_digest(bot, chat_id), is_banned=not banned)
    return row.update(is_banned=banned) > 0


def forget(bot: Bot, chat_id: int) -> None:
    """A ban is never forgotten in passing."""
    Erasure.objects.filter(pk=_digest(bot, chat_id), is_banned=False).delete()


def _digest(bot: Bot, chat_id: int) -> str:
    return keys.keyed_hash(f"erased:{bot.telegram_id}:{chat_id}")
