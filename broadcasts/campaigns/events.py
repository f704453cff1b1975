"""Records what a program says that a subscriber did."""

from collections.abc import Callable
from decimal import Decimal

from django.db import transaction

from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import idempotency
from broadcasts.composing import data as message_data
from broadcasts.composing import digests
from broadcasts.team.actors import Actor
from subscribers import clock, event_names, keys
from subscribers.errors import Refusal
from subscribers.models import Event, Subscriber
from subscribers.phrases import gettext as _

# Each hears of every new event, inside its transaction and with its subscriber locked.
listeners: set[Callable[[Event], None]] = set()

_LARGEST_VALUE = 10**11
_SMALLEST_STEP = Decimal("0.0001")


def record(
    subscriber: Subscriber,
    name: str,
    key: str,
    actor: Actor,
    data: Json | None = None,
    value: Decimal | None = None,
    external_id: str | None = None,
) -> tuple[Event, bool]:
    """Returns the event and whether it is new: the same key and request give the same event.

    With `external_id`, a repeat is the same request even if that id has moved to another chat.
    """
    bot = subscriber.bot
    actor.require("subscribers.add_event", bot)
    idempotency.check_key(key)
    name, data, value = event_names.tidy(name), message_data.clean(data or {}), _rounded(value)
    request_hash = digests.digest([subscriber.pk, name, data, value])
    event_names.register(bot, name)
    fields = {"subscriber": subscriber, "name": name, "data": data, "value": value}
    identity = {"bot": bot, "key_digest": keys.keyed_hash(key)}
    # Unless the first call named their chat.
    if external_id and not Event.objects.filter(**identity, request_hash=request_hash).exists():
        request_hash = digests.digest([external_id, name, data, value])

    @transaction.atomic
    def create() -> Event:
        if not Subscriber.objects.select_for_update(no_key=True).filter(pk=subscriber.pk).first():
            raise Refusal(_("The subscriber was erased"))
        event = Event.objects.create(
            at=clock.now(), request_hash=request_hash, **identity, **fields
        )
        for listener in listeners:
            listener(event)
        return event

    return idempotency.once(Event.objects.filter(**identity), request_hash, create)


def _rounded(value: Decimal | None) -> Decimal | None:
    if value is None:
        return None
    if not (value.is_finite() and abs(value) < _LARGEST_VALUE - 1):
        raise Refusal(_("An event's value must be a number below %s.") % f"{_LARGEST_VALUE - 1:,}")
    return value.quantize(_SMALLEST_STEP)
