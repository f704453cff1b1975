"""Keeps a group chosen when its row is merged into another."""

from broadcasts.composing import versions
from broadcasts.models import Campaign, Version
from subscribers.models import Subscriber


def move(twin: Subscriber, group: Subscriber) -> None:
    """The twin and the group are the same chat, so what was approved for one still holds."""
    for campaign in Campaign.with_hidden.filter(channels=twin):
        campaign.channels.add(group)
    naming = Version.objects.filter(campaign__bot=group.bot_id, audience__has_key="chats")
    for version in naming.select_related("campaign"):
        if twin.pk in (chats := set(version.audience["chats"])):
            version.audience["chats"] = sorted(chats - {twin.pk} | {group.pk})
            version.digest = versions.digest_for(version)
            version.save(update_fields=["audience", "digest"])
