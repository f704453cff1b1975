"""Removes a subscriber. It remembers for good only a ban, and that no import may add them."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import TypeVar

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from subscribers import clock, keys, prepared
from subscribers.importing import erased_people
from subscribers.models import Admission, Bot, Erasure, ErasureNotice, Subscriber

# A chat id, or a text given to `remember`.
Key = TypeVar("Key", int, str)


@transaction.atomic
def erase(subscriber: Subscriber) -> None:
    """Erase this package's data. `person_erasure` in `broadcasts` does the rest and calls this."""
    bot = subscriber.bot
    was_banned = bot.subscribers.filter(pk=subscriber.pk, admission=Admission.BANNED).exists()
    Erasure.objects.update_or_create(
        digest=digest_of(bot, subscriber.chat_id),
        defaults={"at": clock.now(), "is_banned": was_banned},
    )
    ErasureNotice.objects.create(bot=bot, chat_id=subscriber.chat_id)
    erased_people.forget(subscriber)
    subscriber.delete()


def remember(bot: Bot, key: str) -> None:
    """Keeps the hash of something besides a chat id by which a file names an erased person."""
    Erasure.objects.update_or_create(digest=digest_of(bot, key), defaults={"at": clock.now()})


def erased_since(bot: Bot, moment: datetime) -> list[int]:
    """The erased who have not come back, so a copy can apply this before or after changes."""
    notices = ErasureNotice.objects.filter(bot=bot, at__gte=moment).order_by("pk")
    gone = notices.filter(~Exists(bot.subscribers.filter(chat_id=OuterRef("chat_id"))))
    return list(dict.fromkeys(gone.values_list("chat_id", flat=True)))


def erased_among(bot: Bot, given: Iterable[Key]) -> set[Key]:
    if not _any():
        return set()
    by_digest = {digest_of(bot, key): key for key in given}
    return {by_digest[digest] for digest in _among(by_digest)}


@prepared.select
def _any() -> QuerySet[Erasure, str]:
    return Erasure.objects.values_list("digest", flat=True)[:1]


@prepared.select
def _among(digests: Collection[str]) -> QuerySet[Erasure, str]:
    return Erasure.objects.filter(digest__in=digests).values_list("digest", flat=True)


def erased_at(bot: Bot, chat_id: int) -> datetime | None:
    return Erasure.objects.filter(pk=digest_of(bot, chat_id)).values_list("at", flat=True).first()


def is_banned(bot: Bot, chat_id: int) -> bool:
    return Erasure.objects.filter(pk=digest_of(bot, chat_id), is_banned=True).exists()


def set_banned(bot: Bot, chat_id: int, banned: bool) -> bool:
    """Returns whether that is a change."""
    row = Erasure.objects.filter(pk=digest_of(bot, chat_id), is_banned=not banned)
    return row.update(is_banned=banned) > 0


def forget(bot: Bot, chat_id: int) -> None:
    """A ban is never forgotten in passing."""
    Erasure.objects.filter(pk=digest_of(bot, chat_id), is_banned=False).delete()


def digest_of(bot: Bot, key: int | str) -> str:
    return keys.keyed_hash(f"erased:{bot.telegram_id}:{key}")
