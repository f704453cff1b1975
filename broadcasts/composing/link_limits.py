"""Telegram's rules for the links of a text that has been filled in."""

import html
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from broadcasts.botapi import limits
from broadcasts.composing import markup
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

LINK_TAG = re.compile(r'<a href="([^"]*)">')

# Most links are the same for every recipient.
is_link = lru_cache(256)(limits.is_link)


def check_count(rendered: str, most: int | None = limits.ENTITIES) -> None:
    if most and (count := rendered.count('<a href="')) > most:
        raise Refusal(
            _("It has %(count)d links, and Telegram keeps only %(most)d.")
            % {"count": count, "most": most}
        )


def check_addresses(rendered: str, opens: Callable[[str], bool]) -> None:
    """Telegram would send the words of a bad link, and silently drop the link."""
    for address in _addresses(rendered):
        if not opens(address):
            problem = _("A link leads to “%s”, which is not a full address.")
            raise Refusal(problem % address[:100])


def check_length(rendered: str, uncounted: Iterable[str] = ()) -> None:
    # At most four bytes to a character, so a text this short is within both limits.
    if len(rendered) <= min(limits.TEXT_AND_ADDRESSES, limits.RAW_TEXT_BYTES // 4):
        return
    skipped = set(uncounted)
    length = sum(len(address) for address in _addresses(rendered) if address not in skipped)
    length += len(markup.plain_text(rendered))
    if length > limits.TEXT_AND_ADDRESSES:
        raise Refusal(
            _(
                "Its text and the addresses of its links, as they are sent, have %(length)d "
                "characters, and Telegram allows %(most)d."
            )
            % {"length": length, "most": limits.TEXT_AND_ADDRESSES}
        )
    if len(rendered.encode()) > limits.RAW_TEXT_BYTES:
        raise Refusal(_("It has more formatting and links than Telegram allows."))


def _addresses(rendered: str) -> list[str]:
    return [html.unescape(quoted) for quoted in LINK_TAG.findall(rendered)]
