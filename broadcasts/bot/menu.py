"""The commands that people can give the bot, for /help and for Telegram's menu."""

from collections.abc import Iterator

from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from broadcasts.botapi.json_types import Json
from subscribers import languages

COMMANDS = {
    "start": _("Subscribe"),
    "settings": _("Choose your language, time zone and topics"),
    "stop": _("Stop getting messages"),
    "help": _("Show these commands"),
}
# Kept on a bot once its menu is set, so that a change of commands or languages sets it again.
MARK = " ".join([*COMMANDS, *languages.BOT_ONLY])


def calls(is_wanted: bool) -> Iterator[tuple[str, Json]]:
    """What sets the menu in each of Telecast's languages, or takes it away."""
    for language in ("", *(code for code, _name in settings.LANGUAGES), *languages.BOT_ONLY):
        # In this scope it hides a menu made with BotFather, and does not replace it.
        params: Json = {"scope": {"type": "all_private_chats"}, "language_code": language[:2]}
        if not is_wanted:
            yield "deleteMyCommands", params
            continue
        with translation.override(language or settings.LANGUAGE_CODE):
            commands = [
                {"command": name, "description": str(words)} for name, words in COMMANDS.items()
            ]
        yield "setMyCommands", params | {"commands": commands}
