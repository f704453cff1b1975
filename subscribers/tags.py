"""Finds and makes tags by name, whatever the letter case."""

import re
from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import QuerySet

from subscribers import name_limits, prepared
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber, Tag, Tagging
from subscribers.phrases import gettext as _

_SEPARATOR = re.compile(f"[{Tag.SEPARATORS}]")


def split(text: str) -> list[str]:
    names = list(filter(None, dict.fromkeys(map(str.strip, _SEPARATOR.split(text)))))
    if any(len(name) > Tag.NAME_LENGTH for name in names):
        raise Refusal(_("A tag is longer than %d characters.") % Tag.NAME_LENGTH)
    return names


def by_name(bot: Bot) -> dict[str, Tag]:
    # SQLite's LOWER knows only ASCII, so names are compared here.
    return {tag.name.lower(): tag for tag in _of_bot(bot.pk)}


@prepared.select
def _of_bot(bot_id: int) -> QuerySet[Tag]:
    return Tag.objects.filter(bot=bot_id)


def people_with_tags(bot: Bot, chat_ids: Collection[int]) -> dict[int, Subscriber]:
    """By chat id. Their `tag_list` needs no further query."""
    people = {person.pk: person for person in _people(bot.pk, chat_ids)}
    for person in people.values():
        person.bot, person.tag_list = bot, []
    for pk, name in held_by(people):
        people[pk].tag_list.append(name)
    return {person.chat_id: person for person in people.values()}


@prepared.select
def _people(bot_id: int, chat_ids: Collection[int]) -> QuerySet[Subscriber]:
    return Subscriber.objects.filter(bot=bot_id, chat_id__in=chat_ids)


@prepared.select
def held_by(ids: Collection[int]) -> QuerySet[Tagging, tuple[int, str]]:
    """Each subscriber's id with the name of each of their tags."""
    held = Tagging.objects.filter(subscriber__in=ids).order_by("tag__name")
    return held.values_list("subscriber", "tag__name")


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
