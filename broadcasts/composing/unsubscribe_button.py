"""The Unsubscribe button, whose form depends on who gets the bot's updates."""

from django.conf import settings
from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.composing import links
from subscribers import languages
from subscribers.models import Bot

CALLBACK = "telecast:stop"
START_CODE = "telecast-stop"


def make(bot: Bot, subscriber_id: int, language: str) -> Json:
    with languages.speaking(language):
        label = _("Unsubscribe")
    if bot.owns_updates:  # Telegram keeps a /start for a day, and a tap for only 150 seconds
        return {"text": label, "url": bot.start_link(START_CODE)}
    if bot.receives_updates:  # the program that relays would reply to a /start with its welcome
        return {"text": label, "callback_data": CALLBACK}
    token = links.sign("unsubscribe", subscriber_id)
    return {"text": label, "url": f"{settings.PUBLIC_URL}/unsubscribe/{token}/"}
