"""Requests to join, and bans."""

from collections.abc import Callable

from ninja import Status

from broadcasts.api.access import Request, find, find_bot
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import BotName, responses
from broadcasts.api.people import ChatInPath, ExternalId, chat_of, find_person
from broadcasts.api.routing import Router
from broadcasts.api.subscriber_shapes import SubscriberOut
from broadcasts.bot import admission_decisions
from broadcasts.team.actors import Actor
from subscribers.models import Subscriber

router = Router("admitting", tags=["Closed audiences"])
_ONE = "/bots/{bot}/subscribers/{chat_id}"


@router.post(_ONE + "/accept", response=responses(SubscriberOut))
def accept_request(
    request: Request, bot: BotName, chat_id: ChatInPath, external_id: ExternalId | None = None
) -> Subscriber:
    """For someone whose status is `waiting`. Someone who is subscribed stays as they are."""
    subscriber = _decide(request, bot, chat_id, external_id, admission_decisions.accept)
    if not subscriber.subscribed:
        raise Problem(409, "They are not waiting to join.", "chat_id")
    return subscriber


@router.post(_ONE + "/decline", response=responses(SubscriberOut))
def decline_request(
    request: Request, bot: BotName, chat_id: ChatInPath, external_id: ExternalId | None = None
) -> Subscriber:
    """A declined person can ask again. One who is neither waiting nor subscribed is left alone."""
    subscriber = _decide(request, bot, chat_id, external_id, admission_decisions.decline)
    if subscriber.subscribed:
        raise Problem(409, "They are subscribed already: unsubscribe or ban them.", "chat_id")
    return subscriber


@router.put(_ONE + "/ban", response=responses(None, 204))
def ban(
    request: Request, bot: BotName, chat_id: ChatInPath, external_id: ExternalId | None = None
) -> Status[None]:
    """A ban also works for a chat that was erased, or is not known."""
    return _set_ban(request, bot, chat_id, external_id, True)


@router.delete(_ONE + "/ban", response=responses(None, 204))
def lift_ban(
    request: Request, bot: BotName, chat_id: ChatInPath, external_id: ExternalId | None = None
) -> Status[None]:
    """Lifting a ban subscribes nobody. It also works for a chat that was erased."""
    return _set_ban(request, bot, chat_id, external_id, False)


def _decide(
    request: Request,
    bot: str,
    chat_id: int | str,
    external_id: str | None,
    change: Callable[[Subscriber, Actor], bool],
) -> Subscriber:
    owner = find_bot(request, bot, admission_decisions.ADMIT)
    person = find_person(owner, chat_id, external_id)
    change(person, request.auth)
    return find(owner.subscribers.all(), "chat_id", pk=person.pk)


def _set_ban(
    request: Request, bot: str, chat_id: int | str, external_id: str | None, is_banned: bool
) -> Status[None]:
    owner = find_bot(request, bot, admission_decisions.BAN)
    chat = chat_of(owner, chat_id, external_id)
    with blaming("chat_id"):
        admission_decisions.set_ban_by_id(owner, chat, is_banned, request.auth)
    return Status(204, None)
