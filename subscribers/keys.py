"""The two keys: one that encrypts tokens and can be rotated, and one that signs and never is."""

import base64
import hashlib
import hmac
from functools import lru_cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.core.signing import Signer

from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(sealed: str) -> str:
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        raise Refusal(
            _(
                "The bot's token was stored under another encryption key: "
                "restore that key, or enter the token again."
            )
        ) from None


def signing_key() -> str:
    return settings.TELECAST_SIGNING_KEY or settings.GENERATE_SIGNING_KEY()


def keyed_hash(text: str) -> str:
    return hmac.digest(signing_key().encode(), text.encode(), "sha256").hex()


def signer(purpose: str) -> Signer:
    return _signer(signing_key(), purpose)


@lru_cache
def _signer(key: str, purpose: str) -> Signer:
    return Signer(key=key, salt=purpose, sep=".")


def _cipher() -> MultiFernet:
    if not settings.TELECAST_ENCRYPTION_KEYS:
        raise Refusal(_("The encryption key is missing."))
    return MultiFernet(
        Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))
        for key in settings.TELECAST_ENCRYPTION_KEYS
    )
