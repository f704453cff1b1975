"""The Unsubscribe button, whose form depends on who gets the bot's updates."""

from functools import lru_cache

from django.conf import settings
from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.composing import links
from subscribers import languages
from subscribers.models import Bot

CALLBACK = "telecast:stop"
START_CODE = "telecast-stop"


def make(bot: Bot, subscriber_id: int, language: str) -> Json:
    label = _label(language, settings.LANGUAGE_CODE)
    if bot.owns_updates:  # Telegram keeps a /start for a day, and a tap for only 150 seconds
        return {"text": label, "url": bot.start_link(START_CODE)}
    if bot.receives_updates:  # the program that relays would reply to a /start with its welcome
        return {"text": label, "callback_data": CALLBACK}
    token = links.sign("unsubscribe", subscriber_id)
    return {"text": label, "url": f"{settings.PUBLIC_URL}/unsubscribe/{token}/"}


@lru_cache(256)
def _label(language: str, fallback: str) -> str:
    """`fallback` is the language that an unknown one gets, and so a part of the cache's key."""
    with languages.speaking(language):
        return _("Unsubscribe")
