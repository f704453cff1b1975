"""Compares what someone wrote with a keyword, whatever its case, spaces and punctuation."""

import re
import unicodedata

from django.utils.translation import gettext as _

from subscribers import values
from subscribers.errors import Refusal

OWN_COMMANDS = ("start", "stop", "settings", "timezone", "help", "broadcast")
MOST = 50
_MOST_CHARACTERS = 100
_COMMAND = re.compile(r"\s*/(\w+)")
_EMOJI_VARIANTS = re.compile("[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")


def key_of(text: str, bot_username: str) -> str:
    """Its letters and digits, or else its signs, so that an emoji can be a keyword too."""
    text = unicodedata.normalize("NFKC", text[: 4 * _MOST_CHARACTERS])
    text = re.sub(rf"(?i)@{re.escape(bot_username)}\b", "", _EMOJI_VARIANTS.sub("", text))
    if command := _COMMAND.match(text):
        text = command[1]
    text = values.folded(text.casefold())
    return _only(text, "LMN") or _only(text, "SP")


def clean(written: list[str], bot_username: str) -> list[str]:
    by_key = {}
    for keyword in filter(None, (" ".join(each.split()) for each in written)):
        if len(keyword) > _MOST_CHARACTERS or not key_of(keyword, bot_username):
            raise Refusal(_("A keyword has from 1 to %d characters.") % _MOST_CHARACTERS)
        if (command := _COMMAND.match(keyword)) and command[1].lower() in OWN_COMMANDS:
            raise Refusal(_("The bot answers “%s” itself.") % keyword)
        by_key[key_of(keyword, bot_username)] = keyword
    if not 0 < len(by_key) <= MOST:
        raise Refusal(_("Give from 1 to %d keywords.") % MOST)
    return list(by_key.values())


def _only(text: str, categories: str) -> str:
    return "".join(sign for sign in text if unicodedata.category(sign)[0] in categories)
