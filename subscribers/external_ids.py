"""External ids: the names that other programs have for a bot's subscribers."""

import unicodedata
from collections.abc import Collection

from django.db.models import Q, QuerySet

from subscribers import prepared
from subscribers.errors import Refusal
from subscribers.models import ConsentEvent, Subscriber
from subscribers.phrases import gettext_lazy as _

LENGTH = Subscriber.TEXT_LENGTH
NOT_CONNECTED = _("No chat has that external id")


class Disagreement(Refusal):
    """A chat id and an external id name different people."""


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


def losses(bot_id: int, external_id: str) -> QuerySet[ConsentEvent]:
    """The times when a chat lost this id by opening another id's connect link."""
    lost = ConsentEvent.objects.filter(kind=ConsentEvent.Kind.REPLACED, subscriber__bot=bot_id)
    return lost.filter(detail=external_id[: ConsentEvent.DETAIL_LENGTH])


def taken() -> Disagreement:
    return Disagreement(_("Another chat has that external id."))


@prepared.select
def _pairs(
    bot_id: int, chats: Collection[int], external_ids: Collection[str]
) -> QuerySet[Subscriber, tuple[str | None, int]]:
    # Each half names the bot, so that each can use its index.
    named = Q(bot=bot_id, external_id__in=external_ids) | Q(bot=bot_id, chat_id__in=chats)
    return Subscriber.objects.filter(named).values_list("external_id", "chat_id")


class Directory:
    """Who has which external id, among some chats and some ids of one bot."""

    def __init__(self, bot_id: int, chats: Collection[int], external_ids: Collection[str]) -> None:
        self._chats: dict[str, int] = {}
        if external_ids:
            pairs = _pairs(bot_id, chats, external_ids)
            self._chats = {external_id: chat_id for external_id, chat_id in pairs if external_id}
        self._connected = set(self._chats.values())

    def resolve(self, chat_id: int | None, external_id: str | None) -> int | None:
        """The chat that either or both name. None for an external id alone that has no chat."""
        if external_id is None:
            return chat_id
        holder = self._chats.get(external_id)
        if chat_id is None or chat_id == holder:
            return holder
        if holder is not None:
            raise taken()
        if chat_id in self._connected:
            raise Disagreement(_("That chat has another external id."))
        return chat_id

    def has_chat(self, external_id: str) -> bool:
        return external_id in self._chats

    def note(self, chat_id: int, external_id: str) -> None:
        """For a pair that is about to be stored."""
        self._chats[external_id] = chat_id
        self._connected.add(chat_id)


def resolve(bot_id: int, chat_id: int | None, external_id: str | None) -> int | None:
    directory = Directory(
        bot_id, [chat_id] if chat_id else [], [external_id] if external_id else []
    )
    return directory.resolve(chat_id, external_id)
