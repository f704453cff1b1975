"""The links that a feed's items bring to a message, which are known once a run has its items."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from django.conf import settings

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import links, markup, message_rendering, tag_conditions
from broadcasts.composing.message import Message
from broadcasts.composing.message_rendering import Filled
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber


def trackable(message: Message, data: Json) -> list[str]:
    """Besides those that are counted under what was written."""
    if not limits.is_link(settings.PUBLIC_URL):  # `may_bring_links` cannot foresee every one
        return []
    found = (each for _part, filled in _as_sent(message, data) for each in _addresses(filled))
    return [each for each in dict.fromkeys(found) if _needs_detour(each)]


def have_room(message: Message, data: Json) -> bool:
    """Whether each text stays within Telegram's limits once all its links are counted."""
    if not message.track_clicks:
        return True
    try:
        for part, filled in _as_sent(message, data):
            counted = set(filter(_needs_detour, markup.addresses(filled.text)))
            links.check_as_sent(part, filled.text, counted)
    except Refusal:
        return False
    return True


def _needs_detour(address: str) -> bool:
    return links.can_track(address) and not links.is_detour(address)


def _addresses(filled: Filled) -> Iterator[str]:
    yield from markup.addresses(filled.text)
    yield from (each["url"] for row in filled.buttons for each in row if "url" in each)


def _as_sent(message: Message, data: Json) -> Iterator[tuple[Message, Filled]]:
    link_id, subscriber_id = links.LARGE_IDS
    reader = tag_conditions.with_every_tag(Subscriber(id=subscriber_id, chat_id=0))
    written = dict.fromkeys(links.trackable(message), link_id)
    for whole in message.each():
        part = replace(whole, unsubscribe_button=False)
        for variant in part.variants:
            with suppress(Refusal):
                yield part, message_rendering.fill(part, variant, reader, Bot(), data, written)
