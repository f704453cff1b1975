"""Finds and makes tags by name, whatever the letter case."""

import re
from collections.abc import Iterable

from django.db import transaction

from subscribers import name_limits
from subscribers.errors import Refusal
from subscribers.models import Bot, Tag
from subscribers.phrases import gettext as _

_SEPARATOR = re.compile(f"[{Tag.SEPARATORS}]")


def split(text: str) -> list[str]:
    names = list(filter(None, dict.fromkeys(map(str.strip, _SEPARATOR.split(text)))))
    if any(len(name) > Tag.NAME_LENGTH for name in names):
        raise Refusal(_("A tag is longer than %d characters.") % Tag.NAME_LENGTH)
    return names


def by_name(bot: Bot) -> dict[str, Tag]:
    # SQLite's LOWER knows only ASCII, so names are compared here.
    return {tag.name.lower(): tag for tag in bot.tags.all()}


def find(bot: Bot, names: Iterable[str]) -> list[Tag]:
    known = by_name(bot)
    try:
        return [known[name.strip().lower()] for name in names]
    except KeyError as missing:
        raise Refusal(
            _("%(bot)s has no tag “%(name)s”.") % {"bot": bot, "name": missing.args[0]}
        ) from None


def ensure(bot: Bot, names: Iterable[str]) -> dict[str, Tag]:
    """All the bot's tags by lower-case name, after making the missing ones of these."""
    wanted: dict[str, str] = {}
    for name in names:
        wanted.setdefault(name.lower(), name)
    known = by_name(bot)
    if wanted.keys() <= known.keys():
        return known
    with transaction.atomic():
        name_limits.lock(bot)
        known = by_name(bot)
        new = [name for key, name in wanted.items() if key not in known]
        name_limits.check_tags(len(known), new)
        Tag.objects.bulk_create([Tag(bot=bot, name=name) for name in new], ignore_conflicts=True)
    return by_name(bot)
