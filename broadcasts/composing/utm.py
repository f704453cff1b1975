"""Adds the parameters by which web analytics know where a visitor came from."""

import html
import re
from dataclasses import replace
from urllib.parse import urlencode

from broadcasts.botapi import limits
from broadcasts.composing import link_limits, markup
from broadcasts.composing.liquid_syntax import has_liquid
from broadcasts.composing.message import Keyboard, Message, Variant

Parameters = dict[str, str]

_TELEGRAMS_OWN = re.compile(r"tg:|ton(site)?:|(https?://)?(t\.me|telegram\.me)([/?#]|$)", re.I)


def parameters(name: str, arm_letter: str = "") -> Parameters:
    if not name:
        return {}
    found = {"utm_source": "telegram", "utm_medium": "messenger", "utm_campaign": name}
    return found | {"utm_content": arm_letter} if arm_letter else found


def applied(message: Message, wanted: Parameters) -> Message:
    """A personalised address may bring parameters of its own, so it waits until it is filled in."""
    if not wanted:
        return message
    variants: dict[str, Variant] = {
        language: {
            "text": in_text(each["text"], wanted),
            "buttons": in_buttons(each["buttons"], wanted),
        }
        for language, each in message.variants.items()
    }
    return replace(message, variants=variants, utm=wanted)


def in_text(text: str, wanted: Parameters) -> str:
    def replace_link(tag: re.Match[str]) -> str:
        address = html.unescape(tag[1])
        longer = _added(address, wanted)
        return tag[0] if longer == address else markup.link_tag(longer)

    return link_limits.LINK_TAG.sub(replace_link, text)


def in_buttons(rows: Keyboard, wanted: Parameters) -> Keyboard:
    return [
        [b | {"url": _added(b["url"], wanted)} if "url" in b else b for b in row] for row in rows
    ]


def _added(address: str, wanted: Parameters) -> str:
    """What the address has already stays exactly as it was written."""
    if has_liquid(address) or _TELEGRAMS_OWN.match(address) or limits.is_article_link(address):
        return address
    start, hash_sign, fragment = address.partition("#")
    path, _mark, query = start.partition("?")
    present = {pair.partition("=")[0].lower() for pair in query.split("&")}
    # In a fixed order, because PostgreSQL does not keep that of a stored object.
    missing = sorted(pair for pair in wanted.items() if pair[0] not in present)
    if not missing:
        return address
    return f"{path}?{'&'.join(filter(None, [query, urlencode(missing)]))}{hash_sign}{fragment}"
