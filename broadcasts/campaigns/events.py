"""Records what a program says that a subscriber did."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db import transaction
from django.db.models import QuerySet

from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import idempotency
from broadcasts.composing import data as message_data
from broadcasts.composing import digests
from broadcasts.sending import recipient_lookup
from broadcasts.team.actors import Actor
from subscribers import batches, clock, event_names, extensions, external_ids, keys, locks, prepared
from subscribers.errors import Refusal
from subscribers.models import Bot, Event, Subscriber
from subscribers.phrases import gettext as _

MOST_IN_BATCH = 1000
RIGHT = "subscribers.add_event"

# In turn, each hears of one bot's new events, inside their transaction and with their subscribers
# locked. Each event is later than the one before it, and a person may have several.
listeners: list[Callable[[Sequence[Event]], None]] = []

_LARGEST_VALUE = 10**11
_SMALLEST_STEP = Decimal("0.0001")
_STORED = [field.attname for field in Event._meta.fields if not field.primary_key]


class NewEvent(NamedTuple):
    """An event as a program tells of it."""

    key: str
    name: str
    chat_id: int | None
    external_id: str | None = None  # in place of the chat id, or beside it
    data: Json | None = None
    value: Decimal | None = None


class Recorded(NamedTuple):
    event: Event
    is_new: bool


class UnknownPerson(Refusal):
    """No subscriber has the chat id or the external id."""


def record(
    subscriber: Subscriber,
    name: str,
    key: str,
    actor: Actor,
    data: Json | None = None,
    value: Decimal | None = None,
) -> Recorded:
    actor.require(RIGHT, subscriber.bot)
    given = NewEvent(key, name, subscriber.chat_id, data=data, value=value)
    (result,) = record_many(subscriber.bot, [given])
    if isinstance(result, Refusal):
        raise result
    return result


def record_many(bot: Bot, given: Sequence[NewEvent]) -> list[Recorded | Refusal]:
    """For a caller who has `RIGHT`. The same key and request give the same event."""
    results: list[Recorded | Refusal] = []
    for start in range(0, len(given), size := batches.size()):
        if start:
            batches.let_others_write()
        results += _record_batch(bot, given[start : start + size])
    return results


@dataclass(slots=True)
class _Candidate:
    event: Event  # which has an id once it is stored
    person: Subscriber

    def is_same_request(self, stored: Event) -> bool:
        """The first call may have named their chat, and the repeat their external id."""
        by_chat = _request_hash(self.person.pk, self.event)
        return stored.request_hash in (self.event.request_hash, by_chat)


def _record_batch(bot: Bot, given: Sequence[NewEvent]) -> list[Recorded | Refusal]:
    cleaned = list(map(_cleaned, given))
    candidates = _with_names(bot, _candidates(bot, cleaned))
    firsts: dict[str, Event] = {}
    for each in candidates:
        if isinstance(each, _Candidate):
            firsts.setdefault(each.event.key_digest, each.event)
    stored = {event.key_digest: event for event in _store(firsts.values())} if firsts else {}
    stored |= {event.key_digest: event for event in _by_keys(bot.pk, firsts.keys() - stored.keys())}
    results = [c if isinstance(c, Refusal) else _result(c, stored) for c in candidates]
    unknown = {
        place: each
        for place, each in enumerate(cleaned)
        if isinstance(each, NewEvent) and isinstance(results[place], UnknownPerson)
    }
    for place, event in _repeated(bot, unknown):
        results[place] = Recorded(event, False)
    return results


def _repeated(bot: Bot, unknown: dict[int, NewEvent]) -> Iterator[tuple[int, Event]]:
    """The events that were stored while their external id still had a chat, by their place."""
    key_digests = {place: keys.keyed_hash(each.key) for place, each in unknown.items()}
    found = _by_keys(bot.pk, set(key_digests.values())) if unknown else ()
    stored = {event.key_digest: event for event in found}
    for place, each in unknown.items():
        event = stored.get(key_digests[place])
        if event and event.request_hash == _request_hash(each.external_id, each):
            yield place, event


def _cleaned(given: NewEvent) -> NewEvent | Refusal:
    key, name, chat_id, external_id, data, value = given
    try:
        idempotency.check_key(key)
        if external_id is not None:
            external_id = external_ids.clean(external_id)
        if chat_id is not None:
            recipient_lookup.check_chat_id(chat_id)
        elif external_id is None:
            raise Refusal(_("Give a chat id or an external id."))
        name, data, value = event_names.tidy(name), message_data.clean(data), _rounded(value)
    except Refusal as problem:
        return problem
    return NewEvent(key, name, chat_id, external_id, data, value)


def _candidates(bot: Bot, cleaned: list[NewEvent | Refusal]) -> list[_Candidate | Refusal]:
    valid = [each for each in cleaned if isinstance(each, NewEvent)]
    chat_ids = {each.chat_id for each in valid if each.chat_id}
    named = {each.external_id for each in valid if each.external_id}
    directory = external_ids.Directory(bot.pk, chat_ids, named)
    chat_ids.update(filter(None, (directory.resolve(None, each) for each in named)))
    people = {person.chat_id: person for person in _people(bot.pk, chat_ids)}

    def candidate(given: NewEvent) -> _Candidate | Refusal:
        try:
            chat_id = directory.resolve(given.chat_id, given.external_id)
        except Refusal as problem:
            return problem
        if chat_id is None:
            return UnknownPerson(str(external_ids.NOT_CONNECTED))
        if not (person := people.get(chat_id)):
            return UnknownPerson(_("There is no such subscriber."))
        event = Event(bot_id=bot.pk, subscriber=person, name=given.name, data=given.data)
        event.value, event.key_digest = given.value, keys.keyed_hash(given.key)
        # A repeat by external id is the same request, even if that id has moved to another chat.
        event.request_hash = _request_hash(person.pk if given.chat_id else given.external_id, event)
        return _Candidate(event, person)

    return [each if isinstance(each, Refusal) else candidate(each) for each in cleaned]


def _request_hash(whose: int | str | None, event: Event | NewEvent) -> str:
    return digests.digest([whose, event.name, event.data, event.value])


def _with_names(bot: Bot, candidates: list[_Candidate | Refusal]) -> list[_Candidate | Refusal]:
    """Registers their names, and refuses those for whose name there is no room."""
    refusals: dict[str, Refusal] = {}
    for name in dict.fromkeys(c.event.name for c in candidates if isinstance(c, _Candidate)):
        try:
            event_names.register(bot, name)
        except Refusal as problem:
            refusals[name] = problem
    return [refusals.get(c.event.name, c) if isinstance(c, _Candidate) else c for c in candidates]


@transaction.atomic
def _store(events: Collection[Event]) -> list[Event]:
    """Returns those that it stored. A unique constraint on the key leaves out the repeats."""
    present = set(locks.lock({event.subscriber_id for event in events}))
    events, now = [event for event in events if event.subscriber_id in present], clock.now()
    for place, event in enumerate(events):
        event.at = now + timedelta(microseconds=place)
    rows = [{name: getattr(event, name) for name in _STORED} for event in events]
    ids = dict(batches.insert(Event, rows, returning="key_digest, id"))
    for event in (new := [event for event in events if event.key_digest in ids]):
        event.pk = ids[event.key_digest]
    extensions.load()
    for listener in listeners if new else ():
        listener(new)
    return new


def _result(candidate: _Candidate, stored: dict[str, Event]) -> Recorded | Refusal:
    if not (event := stored.get(candidate.event.key_digest)):
        return UnknownPerson(_("The subscriber was erased"))
    if event is candidate.event:
        return Recorded(event, True)
    if candidate.is_same_request(event):
        return Recorded(event, False)
    return idempotency.key_reused(Event, event.pk)


@prepared.select
def _people(bot_id: int, chat_ids: Collection[int]) -> QuerySet[Subscriber]:
    people = Subscriber.objects.filter(bot=bot_id, chat_id__in=chat_ids)
    return people.only("chat_id", "external_id", "time_zone")


@prepared.select
def _by_keys(bot_id: int, key_digests: Collection[str]) -> QuerySet[Event]:
    return Event.objects.filter(bot=bot_id, key_digest__in=key_digests)


def _rounded(value: Decimal | None) -> Decimal | None:
    if value is None:
        return None
    if not (value.is_finite() and abs(value) < _LARGEST_VALUE - 1):
        raise Refusal(
            _("An event's value must be a number below %s.") % intcomma(_LARGEST_VALUE - 1)
        )
    return value.quantize(_SMALLEST_STEP)
