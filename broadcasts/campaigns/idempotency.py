"""Idempotency keys: the same key and request give the same run, direct message or event."""

from collections.abc import Callable

from django.db import IntegrityError
from django.db.models import Model, QuerySet

from broadcasts.models import DirectMessage, Run
from subscribers.errors import KeyReused, Refusal
from subscribers.models import Event
from subscribers.phrases import gettext as _

KEY_LENGTH = 255


def check_key(key: str) -> None:
    if not (0 < len(key) <= KEY_LENGTH and key.isprintable()):
        raise Refusal(_("A key must have from 1 to %d printable characters.") % KEY_LENGTH)


def once(with_key: QuerySet[Run], request_hash: str, create: Callable[[], Run]) -> tuple[Run, bool]:
    """Returns the row and whether it is new. A unique constraint on the key settles a race."""
    if row := find(with_key, request_hash):
        return row, False
    try:
        return create(), True
    except (IntegrityError, Refusal):
        # The same call may have overtaken this one, and be the very reason for a refusal.
        if row := find(with_key, request_hash):
            return row, False
        raise


def find(with_key: QuerySet[Run], request_hash: str) -> Run | None:
    row = with_key.first()
    if row and row.request_hash != request_hash:
        raise key_reused(with_key.model, row.pk)
    return row


def key_spent() -> KeyReused:
    return KeyReused(_("That key was used before a backup was restored, and sends nothing again."))


def key_reused(model: type[Model], pk: int) -> KeyReused:
    words: dict[type[Model], str] = {
        Run: _("That key already started run %d, with a different request."),
        DirectMessage: _("That key already sent message %d, with a different request."),
        Event: _("That key already recorded event %d, with a different request."),
    }
    return KeyReused(words[model] % pk)
