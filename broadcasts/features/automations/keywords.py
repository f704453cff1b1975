"""Checks the keywords that staff give an automation, and lists those for the bot's menu."""

import re

from broadcasts.bot.keywords import MOST_CHARACTERS, is_own_command, key_of
from broadcasts.models import Automation
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _

MOST = 50
MOST_IN_MENU = 30  # so that /help fits one message
_MENU_COMMAND = re.compile("/[a-z0-9_]{1,32}")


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


def command_of(automation: Automation) -> str:
    """The first keyword that Telegram's menu can hold, without its slash."""
    commands = filter(_MENU_COMMAND.fullmatch, map(str.lower, automation.keywords))
    return next(commands, "")[1:]


def check_menu(automation: Automation) -> None:
    if not command_of(automation):
        raise Refusal(
            _("For the menu, give a keyword such as /prices: up to 32 Latin letters, digits or _.")
        )
    others = automation.bot.automations.filter(deleted=False).exclude(pk=automation.pk)
    if others.exclude(menu="").count() >= MOST_IN_MENU:
        raise Refusal(_("A bot's menu can have %d commands of your own.") % MOST_IN_MENU)


def menu_commands(bot: Bot) -> list[tuple[str, str]]:
    listed = bot.automations.filter(active=True).exclude(menu="").order_by("pk")
    return [(command_of(automation), automation.menu) for automation in listed]
