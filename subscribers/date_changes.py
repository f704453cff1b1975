"""Tells whoever goes by a subscriber's attributes, dates or zone that those may have changed."""

from collections.abc import Callable, Collection

from subscribers import extensions

# Each gets the bot's id and the subscribers', inside the transaction and with them locked.
listeners: set[Callable[[int, Collection[int]], None]] = set()


def notify_listeners(bot_id: int, ids: Collection[int]) -> None:
    if ids:
        extensions.load()
        for listener in listeners:
            listener(bot_id, ids)
