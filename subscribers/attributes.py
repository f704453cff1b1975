"""Custom attributes: text values under names that a message can use as variables."""

import re
import unicodedata
from collections.abc import Iterable

from django.db import transaction

from subscribers import name_limits
from subscribers.models import Attribute, Bot

_TAKEN = {
    "chat_id",
    "username",
    "first_name",
    "last_name",
    "language",
    "time_zone",
    "status",
    "tags",
    "source",
    "chat_type",
    "topic_id",
}


def name_for(heading: str) -> str:
    """`Loyalty level` becomes `loyalty_level`. The result is its own name."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", heading).lower())
    name = "_".join(words)[:80].rstrip("_")
    if not name or name[0].isdigit() or name in _TAKEN:
        return f"column_{name}".rstrip("_")
    return name


def names(bot: Bot) -> list[str]:
    return list(bot.attributes.values_list("name", flat=True))


def register(bot: Bot, used: Iterable[str]) -> None:
    wanted = dict.fromkeys(used)
    if wanted.keys() <= set(names(bot)):
        return
    with transaction.atomic():
        name_limits.lock(bot)
        known = set(names(bot))
        new = [name for name in wanted if name not in known]
        name_limits.check_attributes(len(known), new)
        Attribute.objects.bulk_create(Attribute(bot=bot, name=name) for name in new)
