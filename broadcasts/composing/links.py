"""The signed addresses inside a message: its unsubscribe link and its tracked links."""

import html
import re
from collections.abc import Callable, Container
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from django.conf import settings
from django.core.signing import BadSignature, b64_decode, b64_encode

from broadcasts.botapi import limits
from broadcasts.composing import link_limits, markup
from broadcasts.composing.liquid_syntax import PIECE, has_liquid
from broadcasts.composing.message import Keyboard, Message
from broadcasts.composing.text_cache import cached_by_text
from subscribers import keys
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

# A tracked address holds two ids. Before a run has its own, these allow for large ones.
LARGE_IDS = (999_999, 99_999_999)
MOST_DETOUR = 2000  # characters; browsers and proxies may refuse a longer address

_CARRYING = "click with address"
_WRITTEN_LINK = re.compile(rf'{PIECE}|<a href="((?:{PIECE}|[^"])*+)">')
_MARK = re.compile(r"<\d+>")
_MARKED_LINK = re.compile(rf"(?:<(\d+)>)?{link_limits.LINK_TAG.pattern}")
_ANCHOR = re.compile(rf"{_MARKED_LINK.pattern}|<a>|<a name=[^<>]*>|</a>")
_FIXED_HOST = re.compile(r"(?:https?://)?+[^/?#{]+[/?#]", re.IGNORECASE)


def sign(purpose: str, *ids: int) -> str:
    return keys.signer(purpose).sign("-".join(map(str, ids)))


def unsign(purpose: str, token: str) -> list[int] | None:
    try:
        return [int(part) for part in keys.signer(purpose).unsign(token).split("-")]
    except BadSignature:
        return None


def trackable(message: Message) -> list[str]:
    """A personalised address is counted under what was written, with its fields."""
    found: list[str] = []
    for variant in (variant for each in message.each() for variant in each.variants.values()):
        found += markup.addresses(variant["text"])
        found += _personal_addresses(variant["text"])
        found += [button["url"] for row in variant["buttons"] for button in row if "url" in button]
    return [address for address in dict.fromkeys(found) if can_track(address)]


@cached_by_text()
def marked(template: str) -> str:
    """Numbers each personalised link, so that it is still known once it has been filled in.

    A value cannot imitate a mark, because its angle brackets are escaped.
    """
    numbers = count()
    return _WRITTEN_LINK.sub(
        lambda tag: f"<{next(numbers)}>{tag[0]}" if has_liquid(tag[1] or "") else tag[0], template
    )


def unmarked(rendered: str) -> str:
    return _MARK.sub("", rendered)


def without_unusable(rendered: str, opens: Callable[[str], bool]) -> str:
    """Keeps only the words of each link that Telegram could not open. The text may be marked."""
    are_kept: list[bool] = []

    def replace(tag: re.Match[str]) -> str:
        if tag[0] == "</a>":
            return tag[0] if are_kept.pop() else ""
        are_kept.append(tag[2] is None or opens(html.unescape(tag[2])))
        return tag[0] if are_kept[-1] else ""

    return _ANCHOR.sub(replace, rendered)


class Detours(NamedTuple):
    """Sends one recipient's links by way of the route that counts clicks."""

    link_ids: dict[str, int]
    subscriber_id: int
    check_room: Callable[[str], None] = link_limits.check_length

    def in_text(self, text: str, marked_text: str, template: str) -> str:
        written = _personal_addresses(template)

        def replace(tag: re.Match[str]) -> str:
            address = html.unescape(tag[2])
            return markup.link_tag(self._of(address, written[int(tag[1])] if tag[1] else address))

        longer = _MARKED_LINK.sub(replace, marked_text)
        # Only the fixed links are sure of room, and the message matters more than its clicks.
        with suppress(Refusal):
            self.check_room(longer)
            return longer
        fixed = self.link_ids.keys() & markup.addresses(template)
        text = _redirected(text, fixed, lambda address: self._of(address, address))
        self.check_room(text)
        return text

    def in_buttons(self, buttons: Keyboard, written: Keyboard) -> Keyboard:
        return [
            [
                button | {"url": self._of(button["url"], before["url"])}
                if "url" in button
                else button
                for button, before in zip(*rows, strict=True)
            ]
            for rows in zip(buttons, written, strict=True)
        ]

    def _of(self, address: str, written: str) -> str:
        if written not in self.link_ids:
            written = address  # which the run knows, if its feed gave it
        if written not in self.link_ids:
            return address
        if not has_liquid(written):
            return _click_address(self.link_ids[written], self.subscriber_id)
        # The link carries its own address under the signature, so no later change can move it.
        carried = b64_encode(address.encode()).decode()
        token = keys.signer(_CARRYING).sign(
            f"{self.link_ids[written]}-{self.subscriber_id}.{carried}"
        )
        detour = f"{settings.PUBLIC_URL}/go/{token}/"
        return detour if len(detour) <= MOST_DETOUR else address


class Followed(NamedTuple):
    link_id: int
    subscriber_id: int
    address: str = ""  # of a personalised link; any other leads to its row's


def followed(token: str) -> Followed | None:
    if ids := unsign("click", token):
        return Followed(ids[0], ids[1])
    try:
        both, _dot, carried = keys.signer(_CARRYING).unsign(token).partition(".")
    except BadSignature:
        return None
    link_id, subscriber_id = map(int, both.split("-"))
    return Followed(link_id, subscriber_id, b64_decode(carried.encode()).decode())


def check_as_sent(message: Message, rendered: str, tracked_addresses: Container[str]) -> None:
    """Refuses a text whose links will be too long, once tracking has replaced these."""
    if not tracked_addresses:
        message.kind.check_link_room(rendered)
        return
    stand_in = _click_address(*LARGE_IDS)
    message.kind.check_link_room(_redirected(rendered, tracked_addresses, lambda _any: stand_in))


def will_track(message: Message) -> set[str]:
    return set(trackable(message)) if message.track_clicks else set()


def check_public_url() -> None:
    if not limits.is_link(settings.PUBLIC_URL):
        raise Refusal(
            _(
                "Telegram refuses links to PUBLIC_URL, which is %s. Set it to a public address, "
                "or switch off counting clicks and the unsubscribe button."
            )
            % settings.PUBLIC_URL
        )


def can_track(address: str) -> bool:
    """If a value could choose the host, the route would lead wherever its giver liked."""
    if address.lower().startswith("tg:") or limits.is_article_link(address):
        return False
    return not has_liquid(address) or bool(_FIXED_HOST.match(address))


@cached_by_text()
def _personal_addresses(template: str) -> list[str]:
    return [html.unescape(each) for each in _WRITTEN_LINK.findall(template) if has_liquid(each)]


def is_detour(address: str) -> bool:
    return address.startswith(f"{settings.PUBLIC_URL}/go/")


def _click_address(link_id: int, subscriber_id: int) -> str:
    return f"{settings.PUBLIC_URL}/go/{sign('click', link_id, subscriber_id)}/"


def _redirected(text: str, addresses: Container[str], detour: Callable[[str], str]) -> str:
    def replace(tag: re.Match[str]) -> str:
        address = html.unescape(tag[1])
        return markup.link_tag(detour(address)) if address in addresses else tag[0]

    return link_limits.LINK_TAG.sub(replace, text)
