"""Custom attributes: text values under names that a message can use as variables."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import QuerySet

from subscribers import name_limits, prepared
from subscribers.errors import Refusal
from subscribers.models import Attribute, AttributeChange, Bot
from subscribers.phrases import gettext as _

NAME_LENGTH = 80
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
    name = "_".join(words)[:NAME_LENGTH].rstrip("_")
    if not name or name[0].isdigit() or name in _TAKEN:
        return f"column_{name}".rstrip("_")
    return name


def checked_name(written: str) -> str:
    """For a name that someone types. Unlike a file's heading, it can be refused."""
    name = name_for(written)
    if not name.startswith("column") or written.strip().lower().startswith("column"):
        return name
    if (plain := name.removeprefix("column_")) in _TAKEN:
        raise Refusal(_("Every subscriber has “%s” already: choose another name.") % plain)
    raise Refusal(_("An attribute's name begins with a letter."))


def new_name_of(attribute: Attribute) -> str:
    """Empty unless it is being renamed."""
    return attribute.renaming.name if hasattr(attribute, "renaming") else ""


def names(bot: Bot) -> list[str]:
    return _names(bot.pk)


@prepared.select
def _names(bot_id: int) -> QuerySet[Attribute, str]:
    return Attribute.objects.filter(bot=bot_id).values_list("name", flat=True)


@prepared.select
def changes_under_way(bot_id: int) -> QuerySet[AttributeChange]:
    return AttributeChange.objects.filter(bot=bot_id)


def register(bot: Bot, used: Iterable[str]) -> None:
    """Call it in the transaction that stores the values: no renaming can then end in between."""
    wanted = dict.fromkeys(used)
    if not wanted or (not changes_under_way(bot.pk) and wanted.keys() <= set(names(bot))):
        return
    with transaction.atomic():
        name_limits.lock(bot)
        known = set(names(bot))
        new = [name for name in wanted if name not in known]
        require_free(bot, new)
        name_limits.check_attributes(len(known), new)
        Attribute.objects.bulk_create(Attribute(bot=bot, name=name) for name in new)


def hold_names(bot: Bot) -> None:
    """Keeps a renaming from ending during this transaction. Lock any subscribers first."""
    if changes_under_way(bot.pk):
        name_limits.lock(bot)


def require_free(bot: Bot, new: Collection[str]) -> None:
    if busy := bot.attribute_changes.filter(name__in=new).first():
        words = _("The attribute “%s” is being renamed or deleted. Try again in a few minutes.")
        raise Refusal(words % busy.name)
