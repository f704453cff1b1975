"""Keeps what was worked out for recent texts, so that a check repeated under a lock is free."""

from collections.abc import Callable
from functools import wraps
from threading import Lock
from typing import TypeVar

Result = TypeVar("Result")

_MOST_WEIGHT = 3_000_000
_LEAST_WEIGHT = 1000


def remembered(
    weigh: Callable[[str], int] = len,
) -> Callable[[Callable[[str], Result]], Callable[[str], Result]]:
    """Like `lru_cache`, but bounded by the size of what it holds, and not by the count."""

    def decorate(function: Callable[[str], Result]) -> Callable[[str], Result]:
        kept: dict[str, tuple[Result, int]] = {}
        lock, total = Lock(), 0

        @wraps(function)
        def call(text: str) -> Result:
            nonlocal total
            with lock:
                if text in kept:
                    kept[text] = kept.pop(text)
                    return kept[text][0]
            result = function(text)
            weight = max(_LEAST_WEIGHT, weigh(text), len(result) if isinstance(result, str) else 0)
            with lock:
                if text not in kept:
                    kept[text] = result, weight
                    total += weight
                while total > _MOST_WEIGHT:
                    total -= kept.pop(next(iter(kept)))[1]
            return result

        return call

    return decorate
