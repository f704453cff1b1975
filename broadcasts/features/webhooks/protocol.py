"""What a receiver can rely on: how a call is signed, and when it is tried again."""

import hmac
import random
import secrets
import time
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.utils.http import parse_http_date_safe

# Each wait is three times the last, so the attempts span about four and a half hours.
MOST_ATTEMPTS = 8
_FIRST_WAIT = timedelta(seconds=15)
TIMEOUT_SECONDS = 5
LONGEST_ASKED_WAIT = timedelta(days=1)

_STANDARD_PREFIX = "whsec_"


def new_secret() -> str:
    """A secret in the form that the libraries of Standard Webhooks take."""
    return _STANDARD_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def headers(key: UUID, body: str, secret: str) -> dict[str, str]:
    """Telecast's own signature, and that of Standard Webhooks."""
    timestamp = str(int(time.time()))
    own = hmac.digest(secret.encode(), f"{timestamp}.{body}".encode(), "sha256")
    standard = hmac.digest(_standard_key(secret), f"{key}.{timestamp}.{body}".encode(), "sha256")
    return {
        "Content-Type": "application/json",
        "Telecast-Timestamp": timestamp,
        "Telecast-Signature": own.hex(),
        "webhook-id": str(key),
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{b64encode(standard).decode()}",
    }


def wait_after(attempts: int) -> timedelta:
    return _FIRST_WAIT * 3 ** (min(attempts, MOST_ATTEMPTS - 1) - 1) * random.uniform(0.9, 1.1)


def asked_wait(response_headers: Mapping[str, str]) -> timedelta:
    """A response's Retry-After, in seconds or as a date. Zero if there is none to read."""
    written = response_headers.get("Retry-After", "").strip()
    if written.replace(".", "", 1).isdecimal():
        seconds = float(written)
    else:
        seconds = (parse_http_date_safe(written) or 0) - time.time()
    return timedelta(seconds=min(max(seconds, 0), LONGEST_ASKED_WAIT.total_seconds()))


def _standard_key(secret: str) -> bytes:
    """A secret in any other form, such as an operator's own, is the key as it stands."""
    if secret.startswith(_STANDARD_PREFIX):
        with suppress(ValueError):
            return b64decode(secret.removeprefix(_STANDARD_PREFIX) + "==")
    return secret.encode()
