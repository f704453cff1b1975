"""The links that a feed's items bring to a message, which are known once a run has its items."""

from collections.abc import Iterator
from dataclasses import replace

from django.conf import settings

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import links, markup, message_rendering, tag_conditions
from broadcasts.composing.message import Message
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber


def trackable(message: Message, data: Json) -> list[str]:
    """Besides those that are counted under what was written."""
    if not limits.is_link(settings.PUBLIC_URL):  # `may_bring_links` cannot foresee every one
        return []
    found = dict.fromkeys(_as_sent(message, data))
    return [each for each in found if links.can_track(each) and not links.is_detour(each)]


def _as_sent(message: Message, data: Json) -> Iterator[str]:
    reader = tag_conditions.with_every_tag(Subscriber(id=0, chat_id=0))
    written = dict.fromkeys(links.trackable(message), 0)
    for whole in message.each():
        part = replace(whole, unsubscribe_button=False)
        for variant in part.variants:
            try:
                filled = message_rendering.fill(part, variant, reader, Bot(), data, written)
            except Refusal:
                continue
            yield from markup.addresses(filled.text)
            yield from (each["url"] for row in filled.buttons for each in row if "url" in each)
