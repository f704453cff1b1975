"""Finds the messages whose conditions name a tag."""

from collections.abc import Iterator

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from broadcasts.composing import tag_conditions
from broadcasts.composing.message import Message
from broadcasts.models import Button, Campaign, Part, Run, Translation, Version
from subscribers import tags
from subscribers.models import Bot, Tag
from subscribers.phrases import gettext as _

_WORD = tag_conditions.WORD


def users_of(tag: Tag) -> list[str]:
    wanted = tag.name.lower()
    return [user for user, text in _texts(tag.bot) if wanted in tag_conditions.names_in(text)]


def why_unsendable(run: Run) -> str:
    """A run that has ended stands in nothing's way, so its message may outlive a tag's name."""
    message = Message.of(run.version)
    if run.kind == Run.Kind.RECALL or not message.tests_tags:
        return ""
    named = set().union(*map(tag_conditions.names_in, message.templates_in(*message.variants)))
    if gone := named.difference(tags.by_name(run.bot)):
        return _("Its message uses “%s”, which has been renamed or deleted.") % min(gone)
    return ""


def _texts(bot: Bot) -> Iterator[tuple[str, str]]:
    """The texts that may yet be sent and may test a tag, each with its owner's name."""
    yield _("The welcome text"), bot.welcome_text
    live = Campaign.with_hidden.filter(bot=bot, archived=False)
    parts = Part.objects.filter(campaign__in=live)
    yield from parts.filter(text__contains=_WORD).values_list("campaign__name", "text")
    for model, column in ((Translation, "text"), (Button, "label"), (Button, "value")):
        rows = model._default_manager.filter(part__in=parts, **{f"{column}__contains": _WORD})
        yield from rows.values_list("part__campaign__name", column)

    sending = Run.objects.filter(bot=bot, ended_at=None).values("version")
    frozen = Version.objects.filter(Q(pk__in=live.values("published")) | Q(pk__in=sending))
    frozen = frozen.alias(text=Cast("message", TextField())).filter(text__contains=_WORD)
    for version in frozen.select_related("campaign"):
        message = Message.of(version)
        for text in message.templates_in(*message.variants):
            yield version.campaign.name, text
