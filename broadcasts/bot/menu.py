"""The commands that people can give the bot, for /help and for Telegram's menu."""

from collections.abc import Iterator
from uuid import uuid4

from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from broadcasts import registry
from broadcasts.botapi.json_types import Json
from broadcasts.runtime import queues
from subscribers import languages
from subscribers.models import Bot

COMMANDS = {
    "start": _("Subscribe"),
    "settings": _("Choose your language, time zone and topics"),
    "stop": _("Stop getting messages"),
    "help": _("Show these commands"),
}
# Kept on a bot once its menu is set, so that a change of commands or languages sets it again.
MARK = " ".join([*COMMANDS, *languages.BOT_ONLY])


def commands(bot: Bot) -> dict[str, str]:
    """Each command's description, in the present language. The bot's own follow /start."""
    first, *others = ((name, str(words)) for name, words in COMMANDS.items())
    own = [command for find in registry.added().menu_commands for command in find(bot)]
    return dict([first, *own, *others])


def renew(bot: Bot) -> None:
    """Has the menu set again. The mark is new each time, so a task that is at it notices."""
    if Bot.objects.filter(pk=bot.pk, updates__in=Bot.OWNING).update(menu=uuid4().hex):
        queues.publish_on_commit(queues.CHECK_BOTS)


def calls(bot: Bot) -> Iterator[tuple[str, Json]]:
    """What sets the menu in each of Telecast's languages, or takes it away."""
    for language in ("", *(code for code, _name in settings.LANGUAGES), *languages.BOT_ONLY):
        # In this scope it hides a menu made with BotFather, and does not replace it.
        params: Json = {"scope": {"type": "all_private_chats"}, "language_code": language[:2]}
        if not bot.owns_updates:
            yield "deleteMyCommands", params
            continue
        with translation.override(language or settings.LANGUAGE_CODE):
            listed = [{"command": n, "description": words} for n, words in commands(bot).items()]
        yield "setMyCommands", params | {"commands": listed}
