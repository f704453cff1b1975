"""Finds the subscribers whom direct messages name by chat id, and says who must be skipped."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from broadcasts.models import Reason, Run, Version
from broadcasts.sending import control_groups, policy
from broadcasts.sending.rolling_runs import Entry
from subscribers import clock, erasure, prepared, recipients, selection
from subscribers.errors import Refusal
from subscribers.models import HAS_JOINED, ChatType, ConsentEvent, Subscriber
from subscribers.phrases import gettext as _
from subscribers.recipients import Recipient


class Found(NamedTuple):
    chat_id: int | None
    recipient: Recipient | None
    skip: Reason | None


def check_chat_id(chat_id: int) -> None:
    if not 0 < abs(chat_id) < 2**53:
        raise Refusal(_("%d is not a chat id.") % chat_id)


class RecipientLookup:
    """Looks up many chats at once, for one version."""

    def __init__(
        self, version: Version, chat_ids: Collection[int], known: Iterable[Recipient] = ()
    ) -> None:
        """`known` are subscribers whom the caller has just read."""
        self._bot = bot = version.campaign.bot
        self._is_service = version.rules.get("service", False)
        self._policy = policy.of(Run(mode=Run.Mode.SERVICE if self._is_service else ""))
        self._listed = {recipient.chat_id: recipient for recipient in known}
        self._listed |= recipients.by_chat_id(bot.pk, set(chat_ids) - self._listed.keys())
        self._erased: set[int] = set()
        if unlisted := set(chat_ids) - self._listed.keys():
            self._erased = erasure.erased_among(bot, unlisted)
        self._opted_out = self._find_opted_out()
        self._members = {recipient.id for recipient in self._listed.values()}
        if version.audience:
            members = selection.recipients(bot.pk, version.audience).filter(pk__in=self._members)
            self._members = set(members.values_list("pk", flat=True))
        self._held_out = self._find_held_out(version)

    def find(self, chat_id: int | None) -> Found:
        """None stands for an external id that has no chat."""
        if chat_id is None:
            return Found(None, None, Reason.NOT_CONNECTED)
        if chat_id in self._erased:
            return Found(None, None, Reason.ERASED)
        if not (recipient := self._listed.get(chat_id)):
            return Found(chat_id, None, None if self._is_service else Reason.NOT_IN_AUDIENCE)
        skip = self._policy.reason_to_skip(
            recipient.subscribed, recipient.reachability, recipient.admission
        )
        has_never_joined = skip is Reason.UNSUBSCRIBED and chat_id not in self._opted_out
        if has_never_joined or (not skip and recipient.id not in self._members):
            skip = Reason.NOT_IN_AUDIENCE
        if not skip and recipient.id in self._held_out:
            skip = Reason.CONTROL
        return Found(chat_id, recipient, skip)

    def opted_out(self) -> set[int]:
        """The chats that are written to although they have unsubscribed."""
        return self._opted_out if self._is_service else set()

    def list_unlisted(self, entries: Sequence[Entry]) -> list[Entry]:
        """Gives each chat that is to be written to a subscriber, so that erasure can find it."""
        wanted = {entry.chat_id for entry in entries if not entry.recipient and not entry.skip}
        chat_ids = sorted(filter(None, wanted))
        if not chat_ids:
            return list(entries)
        Subscriber.objects.bulk_create(map(self._stranger, chat_ids), ignore_conflicts=True)
        made = recipients.by_chat_id(self._bot.pk, chat_ids)
        return [
            entry._replace(recipient=made[entry.chat_id]) if entry.chat_id in made else entry
            for entry in entries
        ]

    def _stranger(self, chat_id: int) -> Subscriber:
        kind = ChatType.PRIVATE if chat_id > 0 else ChatType.GROUP
        return Subscriber(
            bot=self._bot, chat_id=chat_id, chat_type=kind, subscribed=False, joined_by=""
        )

    def _find_held_out(self, version: Version) -> set[int]:
        """The people whom a broadcast of the campaign is comparing, whatever its share now."""
        if self._is_service:
            return set()
        if not (compared := control_groups.being_compared_in(version.campaign_id, clock.now())):
            return set()
        return set(control_groups.members(compared).filter(subscriber__in=self._members))

    def _find_opted_out(self) -> set[int]:
        """Never having joined is no opt-out, unless the person has also said stop."""
        ids = [recipient.id for recipient in self._listed.values() if not recipient.subscribed]
        return set(_chats_that_left(ids))


@prepared.select
def _chats_that_left(unsubscribed_ids: Collection[int]) -> QuerySet[Subscriber, int]:
    stops = ConsentEvent.objects.filter(
        subscriber=OuterRef("pk"), kind=ConsentEvent.Kind.UNSUBSCRIBED
    )
    found = Subscriber.objects.filter(HAS_JOINED | Q(Exists(stops)), pk__in=unsubscribed_ids)
    return found.values_list("chat_id", flat=True)
