"""The signed addresses inside a message: its unsubscribe link and its tracked links."""

from django.conf import settings
from django.core.signing import BadSignature
from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.composing import markup
from broadcasts.composing.message import Message
from subscribers import keys, languages

UNSUBSCRIBE_CALLBACK = "telecast:stop"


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
    through = {
        address: f"{settings.PUBLIC_URL}/go/{sign('click', link_id, subscriber_id)}/"
        for address, link_id in link_ids.items()
    }
    for address, detour in through.items():
        text = text.replace(markup.link_tag(address), markup.link_tag(detour))
    return text, [
        [b | {"url": through[b["url"]]} if b.get("url") in through else b for b in row]
        for row in buttons
    ]
