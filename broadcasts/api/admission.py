"""Requests to join, and bans."""

from collections.abc import Callable

from ninja import Status

from broadcasts.api.access import Request, find, find_bot
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import BotName, responses
from broadcasts.api.routing import Router
from broadcasts.api.subscribers import ChatId, SubscriberOut
from broadcasts.bot import admission_decisions
from broadcasts.team.actors import Actor
from subscribers.models import Subscriber

router = Router("admitting", tags=["Closed audiences"])
_ONE = "/bots/{bot}/subscribers/{chat_id}"


@router.post(_ONE + "/accept", response=responses(SubscriberOut))
def accept_request(request: Request, bot: BotName, chat_id: ChatId) -> Subscriber:
    """For someone whose status is `waiting`. Someone who is subscribed stays as they are."""
    subscriber = _decide(request, bot, chat_id, admission_decisions.accept)
    if not subscriber.subscribed:
        raise Problem(409, "They are not waiting to join.", "chat_id")
    return subscriber


@router.post(_ONE + "/decline", response=responses(SubscriberOut))
def decline_request(request: Request, bot: BotName, chat_id: ChatId) -> Subscriber:
    """They can ask again. Someone who is neither waiting nor subscribed stays as they are."""
    subscriber = _decide(request, bot, chat_id, admission_decisions.decline)
    if subscriber.subscribed:
        raise Problem(409, "They are subscribed already: unsubscribe or ban them.", "chat_id")
    return subscriber


@router.put(_ONE + "/ban", response=responses(None, 204))
def ban(request: Request, bot: BotName, chat_id: ChatId) -> Status[None]:
    """It also works for a chat that was erased, or is not known."""
    return _set_ban(request, bot, chat_id, True)


@router.delete(_ONE + "/ban", response=responses(None, 204))
def lift_ban(request: Request, bot: BotName, chat_id: ChatId) -> Status[None]:
    """It does not subscribe them. It also works for a chat that was erased."""
    return _set_ban(request, bot, chat_id, False)


def _decide(
    request: Request, bot: str, chat_id: int, change: Callable[[Subscriber, Actor], bool]
) -> Subscriber:
    everyone = find_bot(request, bot, admission_decisions.ADMIT).subscribers.all()
    change(find(everyone, "chat_id", chat_id=chat_id), request.auth)
    return find(everyone, "chat_id", chat_id=chat_id)


def _set_ban(request: Request, bot: str, chat_id: int, is_banned: bool) -> Status[None]:
    owner = find_bot(request, bot, admission_decisions.BAN)
    with blaming("chat_id"):
        admission_decisions.set_ban_by_id(owner, chat_id, is_banned, request.auth)
    return Status(204, None)
