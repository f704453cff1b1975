"""The names of a bot's events. They are kept in lower case, so `Purchase` is `purchase`."""

import re
import unicodedata

from django.db import transaction

from subscribers import name_limits
from subscribers.errors import Refusal
from subscribers.models import Bot, EventName
from subscribers.phrases import gettext as _

MOST = 500


def tidy(written: str) -> str:
    name = " ".join(unicodedata.normalize("NFKC", written).lower().split())
    if not re.fullmatch(rf"\w[\w .:/-]{{0,{EventName.LENGTH - 1}}}", name):
        raise Refusal(
            _("An event's name has up to %d letters, digits, spaces and the signs _ . : / -")
            % EventName.LENGTH
        )
    return name


def of(bot: Bot) -> list[str]:
    return list(bot.event_names.values_list("name", flat=True))


def register(bot: Bot, name: str) -> None:
    if bot.event_names.filter(name=name).exists():
        return
    with transaction.atomic():
        name_limits.lock(bot)
        if bot.event_names.exclude(name=name).count() >= MOST:
            raise Refusal(
                _("A bot can have %(most)d names of events, which leaves no room for “%(name)s”.")
                % {"most": MOST, "name": name}
            )
        bot.event_names.get_or_create(name=name)
