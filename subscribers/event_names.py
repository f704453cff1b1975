"""The names of a bot's events. They are kept in lower case, so `Purchase` is `purchase`."""

import re
import unicodedata

from django.db import transaction
from django.db.models import QuerySet

from subscribers import name_limits, prepared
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
    if _known(bot.pk, name):
        return
    with transaction.atomic():
        name_limits.lock(bot)
        if bot.event_names.exclude(name=name).count() >= MOST:
            raise Refusal(
                _("A bot can have %(most)d names of events, which leaves no room for “%(name)s”.")
                % {"most": MOST, "name": name}
            )
        bot.event_names.get_or_create(name=name)


@prepared.select
def _known(bot_id: int, name: str) -> QuerySet[EventName, int]:
    return EventName.objects.filter(bot=bot_id, name=name).values_list("pk", flat=True)
