"""Checks the keywords that staff give an automation."""

from broadcasts.bot.keywords import MOST_CHARACTERS, is_own_command, key_of
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

MOST = 50


def clean(written: list[str], bot_username: str) -> list[str]:
    by_key = {}
    for keyword in filter(None, (" ".join(each.split()) for each in written)):
        if len(keyword) > MOST_CHARACTERS or not key_of(keyword, bot_username):
            raise Refusal(_("A keyword has from 1 to %d characters.") % MOST_CHARACTERS)
        if is_own_command(keyword):
            raise Refusal(_("The bot answers “%s” itself.") % keyword)
        by_key[key_of(keyword, bot_username)] = keyword
    if not 0 < len(by_key) <= MOST:
        raise Refusal(_("Give from 1 to %d keywords.") % MOST)
    return list(by_key.values())
