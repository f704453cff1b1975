"""Loads what the packages above this one add to it: listeners, segment fields and filters.

That imports nearly everything, so it is left until something reads one of them.
"""

from collections.abc import Callable
from functools import cache

installers: list[Callable[[], None]] = []


@cache
def load() -> None:
    """A program with threads calls this at its start, before they can race to."""
    for install in installers:
        install()
