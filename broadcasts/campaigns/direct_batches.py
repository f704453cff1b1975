"""Stores a batch of direct messages, each once under its key."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from broadcasts import registry
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import direct_runs, idempotency, send_checks
from broadcasts.composing import data as message_data
from broadcasts.composing import digests
from broadcasts.composing.message import Message
from broadcasts.models import (
    Campaign,
    DirectMessage,
    Reason,
    Run,
    ServiceTally,
    SpentKey,
    Version,
)
from broadcasts.sending import recipient_lookup, rolling_runs, senders
from broadcasts.sending.rolling_runs import Entry
from broadcasts.team.actors import Actor
from subscribers import clock, external_ids, keys, prepared
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_MOST_TRIES = 5


@dataclass(frozen=True)
class Order:
    key: str
    chat_id: int | None
    data: Json = field(default_factory=dict)
    external_id: str | None = None  # in place of the chat id, or beside it


class Accepted(NamedTuple):
    message_id: int
    is_new: bool


def _external_id(order: Order) -> str | None:
    return None if order.external_id is None else external_ids.clean(order.external_id)


def _addressee(order: Order) -> int | str:
    """Whom the request names. A repeat is the same request, wherever the id has moved since."""
    external_id = _external_id(order)
    if order.chat_id is not None:
        recipient_lookup.check_chat_id(order.chat_id)
        return order.chat_id
    if external_id is None:
        raise Refusal(_("Give a chat id or an external id."))
    return external_id


@prepared.select
def _by_keys(
    bot_id: int, key_digests: Collection[str]
) -> QuerySet[DirectMessage, tuple[str, int, str]]:
    found = DirectMessage.objects.filter(bot=bot_id, key_digest__in=key_digests)
    return found.values_list("key_digest", "pk", "request_hash")


@prepared.select
def _spent(digests: Collection[str]) -> QuerySet[SpentKey, str]:
    return SpentKey.objects.filter(pk__in=digests).values_list("pk", flat=True)


@prepared.select
def _locked_tallies(bot_id: int) -> QuerySet[ServiceTally]:
    return ServiceTally.objects.select_for_update().filter(bot=bot_id)


class Batch:
    def __init__(
        self, campaign: Campaign, version: Version | None, actor: Actor, is_asked_for: bool = False
    ) -> None:
        self._is_asked_for = is_asked_for
        self._campaign, self._version, self._actor = campaign, version, actor
        self._stored: dict[str, tuple[int, str]] = {}  # by key, the id and the request's hash
        self._new_keys: set[str] = set()
        self._refusals: dict[str, Refusal] = {}  # by key

    def send(self, orders: Sequence[Order]) -> list[Accepted | Refusal]:
        hashes = [self._hash(order) for order in orders]
        firsts: dict[str, tuple[Order, str]] = {}
        for order, request_hash in zip(orders, hashes, strict=True):
            if isinstance(request_hash, str):
                firsts.setdefault(order.key, (order, request_hash))
        # A repeat gets its message, whatever has become of the campaign since.
        self._look_up(list(firsts))
        self._refuse_spent([key for key in firsts if key not in self._stored])
        settled = self._stored.keys() | self._refusals.keys()
        if unseen := [first for key, first in firsts.items() if key not in settled]:
            self._store_despite_races(unseen)
            self._look_up([order.key for order, _hash in unseen if order.key not in self._stored])
        return [self._result(*pair) for pair in zip(orders, hashes, strict=True)]

    def _hash(self, order: Order) -> str | Refusal:
        try:
            idempotency.check_key(order.key)
            request = [self._campaign.pk, _addressee(order), message_data.clean(order.data)]
        except Refusal as problem:
            return problem
        # Keyed, because it outlives the person's erasure.
        return keys.keyed_hash(digests.digest(request))

    def _hash_by_chat_id(self, order: Order) -> str | Refusal | None:
        """A program that has changed to external ids may repeat a call that it made by chat id."""
        if order.chat_id is not None:
            return None
        chat_id = external_ids.resolve(self._campaign.bot_id, None, _external_id(order))
        return self._hash(replace(order, chat_id=chat_id))

    def _look_up(self, wanted: list[str]) -> None:
        by_digest = {DirectMessage.digest_of(key): key for key in wanted}
        for digest, pk, request_hash in _by_keys(self._campaign.bot_id, by_digest):
            self._stored[by_digest[digest]] = (pk, request_hash)

    def _refuse_spent(self, new: list[str]) -> None:
        if self._actor.route in SpentKey.ROUTES:
            bot = self._campaign.bot.telegram_id
            by_digest = {SpentKey.of_message(bot, DirectMessage.digest_of(key)): key for key in new}
            for digest in _spent(by_digest):
                self._refusals[by_digest[digest]] = idempotency.key_spent()

    def _result(self, order: Order, request_hash: str | Refusal) -> Accepted | Refusal:
        if isinstance(request_hash, Refusal):
            return request_hash
        if order.key not in self._stored:
            return self._refusals[order.key]
        pk, stored_hash = self._stored[order.key]
        if stored_hash != request_hash and stored_hash != self._hash_by_chat_id(order):
            return idempotency.key_reused(DirectMessage, pk)
        is_new = order.key in self._new_keys
        self._new_keys.discard(order.key)  # it may come again in the same batch
        return Accepted(pk, is_new)

    def _store_despite_races(self, unseen: list[tuple[Order, str]]) -> None:
        for tries_left in reversed(range(_MOST_TRIES)):
            try:
                return self._store(unseen)
            except Refusal as problem:
                self._refusals |= {order.key: problem for order, _hash in unseen}
                return None
            except (rolling_runs.Closed, IntegrityError):  # the latter, if someone was just erased
                if not tries_left:
                    raise
        return None

    def _store(self, unseen: list[tuple[Order, str]]) -> None:
        now = clock.now()
        version = direct_runs.check(self._campaign, self._version, now)
        unseen = self._resolved(unseen)
        lookup = recipient_lookup.RecipientLookup(
            version, [order.chat_id for order, _hash in unseen if order.chat_id]
        )
        entries = self._fit(version, lookup, unseen, send_checks.expiry(version, now))
        if not entries:
            return
        entries = lookup.list_unlisted(entries)
        opted_out = set() if self._is_asked_for else lookup.opted_out()
        mode = Run.Mode.SERVICE if version.rules.get("service") else Run.Mode.ORDINARY
        run = direct_runs.run_for(version, mode, self._actor, now)
        # The inbox waits to hear whether its replies arrive.
        is_awaited = version.campaign.built_in or any(
            awaits(run.bot_id) for awaits in registry.added().awaits_outcomes
        )
        with transaction.atomic():
            tally = self._lock_tally(now) if len(entries) > 1 or opted_out else None
            ids = rolling_runs.store_keys(run, entries, self._actor.name, now)
            new = {ids[entry.key]: entry for entry in entries if entry.key in ids}
            if tally and opted_out:
                self._keep_to_limit(new, opted_out, tally)
            rolling_runs.append(run, new, now, is_awaited)
            transaction.on_commit(lambda: senders.wake_for(run.bot_id, now), robust=True)
        self._stored |= {entry.key: (pk, entry.request_hash) for pk, entry in new.items()}
        self._new_keys |= ids.keys()

    def _resolved(self, unseen: list[tuple[Order, str]]) -> list[tuple[Order, str]]:
        """Gives each order its chat, if it has one, and refuses those whose two ids disagree."""
        named = [(order, _external_id(order), request_hash) for order, request_hash in unseen]
        directory = external_ids.Directory(
            self._campaign.bot_id,
            [order.chat_id for order, given, _hash in named if order.chat_id and given],
            [given for _order, given, _hash in named if given],
        )
        resolved = []
        for order, given, request_hash in named:
            try:
                chat_id = directory.resolve(order.chat_id, given)
            except Refusal as problem:
                self._refusals[order.key] = problem
                continue
            # Beside a chat id, one that nobody has says nothing.
            kept = None if given and chat_id and not directory.has_chat(given) else given
            resolved.append((replace(order, chat_id=chat_id, external_id=kept), request_hash))
        return resolved

    def _fit(
        self,
        version: Version,
        lookup: recipient_lookup.RecipientLookup,
        unseen: list[tuple[Order, str]],
        expires_at: datetime | None,
    ) -> list[Entry]:
        """An entry for each order that has the data which its recipient's text needs."""
        message, entries = Message.of(version), []
        for order, request_hash in unseen:
            chat_id, recipient, skip = lookup.find(order.chat_id)
            variant = message.variant_for(recipient.language if recipient else "")
            try:
                message_data.require_whole(message, variant, order.data or {})
            except Refusal as problem:
                self._refusals[order.key] = problem
                continue
            data = order.data or {}
            entry = Entry(order.key, request_hash, chat_id, data, recipient, skip, expires_at)
            entries.append(entry._replace(external_id=order.external_id))
        return entries

    def _lock_tally(self, now: datetime) -> ServiceTally:
        today = now.astimezone(UTC).date()
        while not (found := _locked_tallies(self._campaign.bot_id)):
            ServiceTally.objects.get_or_create(
                bot_id=self._campaign.bot_id, defaults={"day": today}
            )
        (tally,) = found
        if tally.day < today:
            tally.day, tally.taken = today, 0
        return tally

    def _keep_to_limit(
        self, new: dict[int, Entry], opted_out: set[int], tally: ServiceTally
    ) -> None:
        for pk, entry in new.items():
            if entry.skip or entry.chat_id not in opted_out:
                continue
            if tally.taken < self._campaign.bot.service_per_day:
                tally.taken += 1
            else:
                new[pk] = entry._replace(skip=Reason.SERVICE_LIMIT)
        tally.save()
