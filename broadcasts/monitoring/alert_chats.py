"""Sends an alert to a Telegram chat. It needs no worker or broker, and the database only once."""

import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError
from django.utils.translation import gettext as _

from broadcasts.botapi import tokens
from broadcasts.botapi.outcomes import Verdict
from broadcasts.models import StaffChat
from broadcasts.runtime import telegram_client
from subscribers import keys
from subscribers.errors import Refusal
from subscribers.models import Bot

_MOST_CHARACTERS = 2000  # each may count twice


class Unconfirmed(Refusal):
    """The message may have arrived, so it must not be sent again."""


class _AlertBot:
    """The bot's encrypted token is also kept in a file, for a start while the database is down."""

    def __init__(self, path: Path) -> None:
        self._path, self.not_before = path, 0.0
        self.sealed = path.read_text() if path.exists() else ""
        self.languages: dict[int | None, str] = {}

    def refresh(self) -> None:
        bots = Bot.objects.order_by("token_revoked", "pk")
        if name := settings.TELECAST_ALERT_BOT.removeprefix("@"):
            bots = bots.filter(username__iexact=name)
        with suppress(DatabaseError, OSError):
            sealed = bots.values_list("encrypted_token", flat=True).first() or ""
            if sealed != self.sealed:
                self.sealed = sealed
                self._path.touch(0o600)
                self._path.write_text(sealed)


_sender_in = cache(_AlertBot)


def _sender() -> _AlertBot:
    return _sender_in(settings.TELECAST_HOME / ".alert-bot")


def remember_bot() -> None:
    if settings.TELECAST_ALERT_CHATS and not tokens.looks_like_token(settings.TELECAST_ALERT_BOT):
        _sender().refresh()
    linked = StaffChat.objects.filter(chat_id__in=settings.TELECAST_ALERT_CHATS)
    with suppress(DatabaseError):
        _sender().languages = dict(linked.values_list("chat_id", "language"))


def language_of(chat_id: int) -> str:
    """The language of whoever has linked the chat, as of when the database last answered."""
    return _sender().languages.get(chat_id, "")


def send(chat_id: int, text: str) -> None:
    if time.monotonic() < _sender().not_before:
        raise Refusal(_("Telegram has asked for a pause."))
    message = {"chat_id": chat_id, "text": text[:_MOST_CHARACTERS]}
    outcome = telegram_client.call_once(_token(), "sendMessage", message)
    if outcome.verdict is Verdict.MIGRATED:
        message["chat_id"] = outcome.new_chat_id
        outcome = telegram_client.call_once(_token(), "sendMessage", message)
    _sender().not_before = time.monotonic() + outcome.retry_after
    if outcome.verdict is Verdict.UNKNOWN:
        raise Unconfirmed(_("Telegram gave no clear answer: %s.") % outcome.description)
    if outcome.verdict is Verdict.NEVER_LEFT:
        raise Refusal(_("The Telegram API cannot be reached: %s.") % outcome.description)
    if not outcome.accepted:
        raise Refusal(_("Telegram answered: %s.") % outcome.description)


def _token() -> str:
    if tokens.looks_like_token(settings.TELECAST_ALERT_BOT):
        return settings.TELECAST_ALERT_BOT
    if not _sender().sealed:
        raise Refusal(_("There is no bot to send it. Add one, or mend TELECAST_ALERT_BOT."))
    return keys.decrypt(_sender().sealed)
