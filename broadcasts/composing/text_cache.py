"""A cache of the work done on recent texts, so that a check repeated under a lock is free."""

from collections.abc import Callable
from functools import wraps
from operator import itemgetter
from threading import Lock
from typing import TypeVar

from cachetools import LRUCache, cached

Result = TypeVar("Result")

_MOST_WEIGHT = 3_000_000
_LEAST_WEIGHT = 1000


def cached_by_text(
    weigh: Callable[[str], int] = len,
) -> Callable[[Callable[[str], Result]], Callable[[str], Result]]:
    """A cache like `lru_cache`, but bounded by the size of what it holds, and not by the count."""

    def decorate(function: Callable[[str], Result]) -> Callable[[str], Result]:
        @cached(LRUCache(_MOST_WEIGHT, getsizeof=itemgetter(1)), key=str, lock=Lock())
        def with_weight(text: str) -> tuple[Result, int]:
            result = function(text)
            size = len(result) if isinstance(result, str) else 0
            return result, max(_LEAST_WEIGHT, weigh(text), size)

        return wraps(function)(lambda text: with_weight(text)[0])

    return decorate
