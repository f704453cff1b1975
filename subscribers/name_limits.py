"""What a bot's tags and attribute names share: a limit, and making them one caller at a time."""

from collections.abc import Collection

from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _

MOST_TAGS = 1000
MOST_ATTRIBUTES = 500


def lock(bot: Bot) -> None:
    """Take it after any subscribers. It lets rows that point to the bot be written meanwhile."""
    Bot.objects.select_for_update(no_key=True).values("pk").get(pk=bot.pk)


def check_tags(present: int, new: Collection[str]) -> None:
    """A bot that is already above a limit keeps what it has, and can go on using it."""
    if new and present + len(new) > MOST_TAGS:
        raise Refusal(
            _("A bot can have %(most)d tags, which leaves no room for “%(name)s”.")
            % {"most": MOST_TAGS, "name": list(new)[-1]}
        )


def check_attributes(present: int, new: Collection[str]) -> None:
    if new and present + len(new) > MOST_ATTRIBUTES:
        raise Refusal(
            _("A bot can have %(most)d attribute names, which leaves no room for “%(name)s”.")
            % {"most": MOST_ATTRIBUTES, "name": list(new)[-1]}
        )
