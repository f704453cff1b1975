"""External ids that no chat has, but that something stored still names."""

from collections.abc import Iterable
from typing import NamedTuple

from broadcasts.models import DirectMessage, ListRow, RecipientList
from subscribers import external_ids
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber


class UnconnectedId(NamedTuple):
    bot: Bot
    external_id: str
    former_holder: Subscriber | None  # who lost it by opening another id's link


def find(bots: Iterable[Bot], search: str) -> list[UnconnectedId]:
    try:
        external_id = external_ids.clean(search)
    except Refusal:
        return []
    return [found for bot in bots if (found := _of_bot(bot, external_id))]


def _of_bot(bot: Bot, external_id: str) -> UnconnectedId | None:
    if external_ids.chat_ids(bot.pk, [external_id]):
        return None
    loss = external_ids.losses(bot.pk, external_id).order_by("pk").last()
    by_id = RecipientList.objects.filter(campaign__bot=bot, match=RecipientList.Match.EXTERNAL_ID)
    mentions = (
        bot.connect_links.filter(external_id=external_id),
        DirectMessage.objects.filter(bot=bot, external_id=external_id),
        ListRow.objects.filter(key=external_id, recipient_list__in=by_id),
    )
    if loss or any(rows.exists() for rows in mentions):
        return UnconnectedId(bot, external_id, loss.subscriber if loss else None)
    return None
