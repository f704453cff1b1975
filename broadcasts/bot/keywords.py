"""Compares what someone wrote with a keyword, whatever its case, spaces and punctuation."""

import re
import unicodedata

from subscribers import values

OWN_COMMANDS = ("start", "stop", "settings", "timezone", "help", "broadcast")
MOST_CHARACTERS = 100
_COMMAND = re.compile(r"\s*/(\w+)")
_EMOJI_VARIANTS = re.compile("[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")


def is_own_command(text: str) -> bool:
    return bool((command := _COMMAND.match(text)) and command[1].lower() in OWN_COMMANDS)


def key_of(text: str, bot_username: str) -> str:
    """A text's letters and digits, or else its signs, so that an emoji can be a keyword too."""
    text = unicodedata.normalize("NFKC", text[: 4 * MOST_CHARACTERS])
    text = re.sub(rf"(?i)@{re.escape(bot_username)}\b", "", _EMOJI_VARIANTS.sub("", text))
    if command := _COMMAND.match(text):
        text = command[1]
    text = values.folded(text.casefold())
    return _only(text, "LMN") or _only(text, "SP")


def _only(text: str, categories: str) -> str:
    return "".join(sign for sign in text if unicodedata.category(sign)[0] in categories)
