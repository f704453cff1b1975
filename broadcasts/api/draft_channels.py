"""A draft's groups and channels, which the API names by their chat ids."""

from broadcasts.api.draft_shapes import MATCHING, Draft
from broadcasts.api.errors import Problem
from broadcasts.models import Campaign
from subscribers.models import IS_CHAT, Subscriber


def read(campaign: Campaign) -> list[int | str]:
    chosen = campaign.channels.order_by("pk").values_list("chat_id", flat=True)
    return [*[MATCHING] * campaign.matching_channels, *chosen]


def assign(draft: Draft, campaign: Campaign) -> list[Subscriber]:
    """Sets the campaign's switches, and returns the chats that it is to have by name."""
    if draft.only_channels is not None:
        campaign.only_channels = draft.only_channels
    if draft.channels is None:
        return list(campaign.channels.all()) if campaign.pk else []
    campaign.matching_channels = MATCHING in draft.channels
    chats, known = campaign.bot.subscribers.filter(IS_CHAT), dict[int | str, Subscriber]()
    for chat in chats if draft.channels else ():
        known |= {chat.chat_id: chat, f"@{chat.username.lower()}": chat}
    chosen = []
    for position, name in enumerate(draft.channels):
        if found := known.get(name.lower() if isinstance(name, str) else name):
            chosen.append(found)
        elif name != MATCHING:
            words = f"{campaign.bot} has no group or channel {name}."
            raise Problem(422, words, f"channels.{position}")
    return chosen
