"""What a receiver can rely on: how a call is signed, and when it is tried again."""

import hmac
import random
import time
from datetime import timedelta

# Each wait is three times the last, so the attempts span about four and a half hours.
MOST_ATTEMPTS = 8
_FIRST_WAIT = timedelta(seconds=15)
TIMEOUT_SECONDS = 5


def headers(body: str, secret: str) -> dict[str, str]:
    timestamp = str(int(time.time()))
    signature = hmac.digest(secret.encode(), f"{timestamp}.{body}".encode(), "sha256")
    return {
        "Content-Type": "application/json",
        "Telecast-Timestamp": timestamp,
        "Telecast-Signature": signature.hex(),
    }


def wait_after(attempts: int) -> timedelta:
    return _FIRST_WAIT * 3 ** (min(attempts, MOST_ATTEMPTS - 1) - 1) * random.uniform(0.9, 1.1)
