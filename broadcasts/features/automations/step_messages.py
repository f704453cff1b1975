"""A step's message that has not gone out follows its enrolment. Lock the subscriber first."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from django.db.models import F, QuerySet

from broadcasts.botapi.json_types import Json
from broadcasts.models import Delivery, DirectMessage, Enrolment, Reason
from broadcasts.models.delivery import IS_DIRECT
from broadcasts.sending import skipping, timing
from subscribers import clock

_State = Delivery.State


def key_of(enrolment: Enrolment) -> str:
    """The key of the present step's message. No caller's key can hold a line break."""
    return f"step\n{enrolment.pk}:{enrolment.step_id}"


def withdraw(awaited: Iterable[int | None], reason: Reason) -> None:
    """Skips those of these messages that have not gone out."""
    skipping.skip(_deliveries(awaited).filter(state=_State.PENDING), reason, clock.now())


def completed_among(awaited: Iterable[int | None]) -> set[int]:
    """The messages that are closed, and after which their person goes on."""
    closed = _deliveries(awaited).exclude(state__in=Delivery.OPEN)
    return set(closed.exclude(reason__in=Delivery.LEAVING).values_list("direct", flat=True))


def arrival_times(awaited: Iterable[int | None]) -> dict[int | None, datetime]:
    """When each went out, for the messages that may be in their chat."""
    arrived = _deliveries(awaited).filter(timing.MAY_HAVE_ARRIVED).values_list("direct", "at")
    return {pk: at for pk, at in arrived if at}


def is_recalled(enrolment: Enrolment) -> bool:
    """Whether the present step's message has been deleted from their chat."""
    digest = DirectMessage.digest_of(key_of(enrolment))
    message = DirectMessage.objects.filter(bot=enrolment.automation.bot_id, key_digest=digest)
    return any(each.recalled_at for each in _deliveries(message.values_list("pk", flat=True)))


def replace_data(enrolment: Enrolment, data: Json) -> None:
    if _unsent(enrolment).select_for_update().exists():  # so that no sender claims it meanwhile
        DirectMessage.objects.filter(pk=enrolment.awaited or 0).update(data=data)


def shift(enrolment: Enrolment, by: timedelta) -> None:
    """Moves a stored message to the time that the enrolment has been moved to."""
    if _unsent(enrolment).update(due_at=enrolment.since, reason=Reason.LOCAL_TIME):
        message = DirectMessage.objects.filter(pk=enrolment.awaited or 0)
        message.update(expires_at=F("expires_at") + by)


def free_keys(bot_id: int, enrolments: Collection[Enrolment]) -> None:
    """Frees keys, so that a step whose message was withdrawn unsent can be taken again."""
    digests = [DirectMessage.digest_of(key_of(enrolment)) for enrolment in enrolments]
    messages = DirectMessage.objects.filter(bot=bot_id, key_digest__in=digests)
    withdrawn = _deliveries(messages.values_list("pk", flat=True)).filter(
        state=_State.SKIPPED, reason=Reason.LEFT_SERIES, part=0
    )
    for pk in withdrawn.values_list("direct", flat=True):
        messages.filter(pk=pk).update(key_digest=DirectMessage.digest_of(f"withdrawn\n{pk}"))


def _deliveries(message_ids: Iterable[int | None]) -> QuerySet[Delivery]:
    ids = list(filter(None, message_ids))
    return Delivery.objects.filter(
        IS_DIRECT, direct__in=ids, reported_state__gt=""
    )  # and no corrections


def _unsent(enrolment: Enrolment) -> QuerySet[Delivery]:
    """A post that has begun stays as it began."""
    return _deliveries([enrolment.awaited]).filter(state=_State.PENDING, part=0)
