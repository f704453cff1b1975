"""The signed addresses inside a message: its unsubscribe link and its tracked links."""

import html
import re
from collections.abc import Callable, Container

from django.conf import settings
from django.core.signing import BadSignature
from django.utils.translation import gettext as _

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import link_limits, markup
from broadcasts.composing.message import Message
from subscribers import keys, languages
from subscribers.errors import Refusal

UNSUBSCRIBE_CALLBACK = "telecast:stop"

# A tracked address holds two ids. Before a run has its own, these allow for large ones.
_LARGE_IDS = (999_999, 99_999_999)


def sign(purpose: str, *ids: int) -> str:
    return keys.signer(purpose).sign("-".join(map(str, ids)))


def unsign(purpose: str, token: str) -> list[int] | None:
    try:
        return [int(part) for part in keys.signer(purpose).unsign(token).split("-")]
    except BadSignature:
        return None


def unsubscribe_button(subscriber_id: int, language: str, bot_receives_updates: bool) -> Json:
    with languages.speaking(language):
        label = _("Unsubscribe")
    if bot_receives_updates:
        return {"text": label, "callback_data": UNSUBSCRIBE_CALLBACK}
    token = sign("unsubscribe", subscriber_id)
    return {"text": label, "url": f"{settings.PUBLIC_URL}/unsubscribe/{token}/"}


def trackable(message: Message) -> list[str]:
    found: list[str] = []
    for variant in message.variants.values():
        found += markup.addresses(variant["text"])
        found += [button["url"] for row in variant["buttons"] for button in row if "url" in button]
    return [address for address in dict.fromkeys(found) if not address.lower().startswith("tg:")]


def tracked(
    text: str, buttons: list[list[Json]], link_ids: dict[str, int], subscriber_id: int
) -> tuple[str, list[list[Json]]]:
    def detour(address: str) -> str:
        return _click_address(link_ids[address], subscriber_id)

    text = _redirected(text, link_ids, detour)
    link_limits.check_length(text)
    return text, [
        [b | {"url": detour(b["url"])} if b.get("url") in link_ids else b for b in row]
        for row in buttons
    ]


def check_as_sent(rendered: str, tracked_addresses: Container[str]) -> None:
    """Refuses a text whose links will be too long, once tracking has replaced these."""
    if not tracked_addresses:
        link_limits.check_length(rendered)
        return
    stand_in = _click_address(*_LARGE_IDS)
    link_limits.check_length(_redirected(rendered, tracked_addresses, lambda address: stand_in))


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


def _click_address(link_id: int, subscriber_id: int) -> str:
    return f"{settings.PUBLIC_URL}/go/{sign('click', link_id, subscriber_id)}/"


def _redirected(text: str, addresses: Container[str], detour: Callable[[str], str]) -> str:
    def replace(tag: re.Match[str]) -> str:
        address = html.unescape(tag[1])
        return markup.link_tag(detour(address)) if address in addresses else tag[0]

    return link_limits.LINK_TAG.sub(replace, text)
