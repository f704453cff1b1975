"""Keeps a large run's costly figures for a moment, since a live report comes every second."""

from collections.abc import Callable
from typing import TypeVar, cast

from django.core.cache import cache

Figure = TypeVar("Figure")

LARGE = 20_000  # recipients; with fewer, counting again costs too little to be worth stale figures
_KEPT_SECONDS = 30


def cached(key: str, recipients: int, count: Callable[[], Figure]) -> Figure:
    if recipients < LARGE:
        return count()
    return cast(Figure, cache.get_or_set(f"report:{key}", count, _KEPT_SECONDS))
