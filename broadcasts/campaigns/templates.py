"""Templates: hidden copies of campaigns, from which new ones start."""

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from broadcasts.campaigns import campaigns
from broadcasts.models import Campaign
from broadcasts.team import edits
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _


def of(bot: Bot) -> QuerySet[Campaign]:
    return Campaign.with_hidden.filter(bot=bot, kept_as=Campaign.Kept.TEMPLATE).order_by("name")


@transaction.atomic
def keep(campaign: Campaign, name: str, actor: Actor, replaces: bool = False) -> Campaign:
    """A template leaves out what fits only one sending, and what can name a person."""
    bot, older = campaign.bot, of(campaign.bot).filter(name=name).first()
    if older and replaces:
        delete(older, actor)
    left_out: dict[str, object] = {"expires_at": None, "selection": {}, "example_data": {}}
    try:
        template, _missing = campaigns.duplicate(
            campaign, bot, actor, name=name, kept_as=Campaign.Kept.TEMPLATE, **left_out
        )
    except IntegrityError:
        words = _("There is a template called “%s” already. Choose another name, or replace it.")
        raise Refusal(words % name) from None
    return template


@transaction.atomic
def start_from(template: Campaign, actor: Actor) -> Campaign:
    """The bot's defaults are not added, since the template has its own."""
    edits.begin(template)  # so that nobody deletes its files meanwhile
    return campaigns.duplicate(template, template.bot, actor, name=template.name)[0]


@transaction.atomic
def delete(template: Campaign, actor: Actor) -> None:
    actor.require("broadcasts.delete_campaign", template.bot)
    edits.record_deletion(template, actor)
    template.delete()
