"""What a bot's new campaigns start with in the admin. A program's keep the API's defaults.

They are stored as a hidden campaign whose text is the footer, so they have its log and its writers.
"""

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from broadcasts.botapi import limits
from broadcasts.composing import draft_messages, markup
from broadcasts.models import Campaign
from broadcasts.team import authors, edits
from broadcasts.team.actors import Actor
from subscribers import prepared
from subscribers.models import Bot
from subscribers.phrases import gettext as _

FIELDS = ["track_clicks", "unsubscribe_button", "goal_event", "goal_days", "utm_campaign"]


def of(bot: Bot) -> Campaign:
    """Not yet stored, if nobody has set any."""
    return next(iter(_stored(bot.pk)), None) or Campaign(bot=bot, kept_as=Campaign.Kept.DEFAULTS)


@prepared.select
def _stored(bot_id: int) -> QuerySet[Campaign]:
    return Campaign.with_hidden.filter(bot=bot_id, kept_as=Campaign.Kept.DEFAULTS)


def footer_of(bot: Bot) -> str:
    return of(bot).first_part.text


def impossible(bot: Bot) -> dict[str, str]:
    """The options that would keep a campaign of this bot from being sent, each with the reason."""
    found: dict[str, str] = {}
    if not settings.PUBLIC_URL:
        found["track_clicks"] = _("Counting clicks needs PUBLIC_URL set.")
    if not (settings.PUBLIC_URL or bot.receives_updates):
        reason = _("An unsubscribe button needs the bot's updates on, or PUBLIC_URL set.")
        found["unsubscribe_button"] = reason
    return found


def checked_footer(bot: Bot, typed: str) -> str:
    """A footer must fit under a photo too."""
    return typed and draft_messages.checked_text(bot, typed, limits.CAPTION_LENGTH)


def locked(bot: Bot) -> Campaign:
    return Campaign.with_hidden.select_for_update(no_key=True).get_or_create(
        bot=bot, kept_as=Campaign.Kept.DEFAULTS, defaults={"name": _("Defaults")}
    )[0]


@transaction.atomic
def store(chosen: Campaign, footer: str, actor: Actor) -> None:
    """Takes `FIELDS` from `chosen`."""
    actor.require("broadcasts.change_campaign", chosen.bot)
    kept = locked(chosen.bot)
    before = edits.begin(kept)
    for name in FIELDS:
        setattr(kept, name, getattr(chosen, name))
    kept.save()
    kept.parts.update_or_create(position=0, defaults={"text": markup.normalise(footer)})
    edits.record(kept, before, actor)


def new_campaign(bot: Bot, **fields: object) -> Campaign:
    """A campaign that is not stored yet. Its text begins as `footer_of`."""
    kept, ruled_out = of(bot), impossible(bot)
    copied = {name: getattr(kept, name) for name in FIELDS if name not in ruled_out}
    return Campaign(bot=bot, matching_channels=False, **copied | fields)


def credit_writers(campaign: Campaign) -> None:
    """Call it when a `new_campaign` is first stored, in that transaction."""
    if (kept := of(campaign.bot)).pk:
        authors.inherit(kept, campaign)


@transaction.atomic
def create_campaign(bot: Bot, actor: Actor, **fields: object) -> Campaign:
    campaign = new_campaign(bot, created_by=actor.user, **fields)
    campaign.save()
    campaign.parts.create(text=footer_of(bot))
    edits.record(campaign, {}, actor)
    credit_writers(campaign)
    return campaign
