"""External ids: the names that other programs have for a bot's subscribers."""

import unicodedata
from collections.abc import Collection

from subscribers.errors import Refusal
from subscribers.models import Subscriber
from subscribers.phrases import gettext as _

LENGTH = Subscriber.TEXT_LENGTH


def clean(text: str) -> str:
    """The id as it is stored and compared. Its case and its leading zeros count."""
    external_id = unicodedata.normalize("NFC", text).strip()
    if not (0 < len(external_id) <= LENGTH and external_id.isprintable()):
        raise Refusal(_("An external id must have from 1 to %d printable characters.") % LENGTH)
    return external_id


def chat_ids(bot_id: int, external_ids: Collection[str]) -> dict[str, int]:
    """The chat of each of these clean ids that has one."""
    holders = Subscriber.objects.filter(bot=bot_id, external_id__in=external_ids)
    return dict(holders.values_list("external_id", "chat_id"))  # type: ignore[arg-type]
