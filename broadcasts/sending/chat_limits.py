"""Telegram's limits for one chat: about a message a second to a person, 20 a minute to a group.

The pace row maps each chat that was written to lately to the Unix time until which its allowance
is used up. A chat may run a little ahead of that, so that a few messages can go together.
"""

import math
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from broadcasts.models import Pace


class _Limit(NamedTuple):
    seconds_per_message: float
    seconds_ahead: float


_MOMENT = timedelta(seconds=0.05)
_PERSON = _Limit(1, 3)
_GROUP = _Limit(3.5, 7)  # three at once, and then no more than twenty in any minute


def busy_until(pace: Pace, chat_id: int, now: datetime) -> datetime | None:
    """When the chat is free again, or None if it may be written to now."""
    free_at = pace.chats.get(str(chat_id), 0) - _limit_of(chat_id).seconds_ahead
    if free_at <= now.timestamp():
        return None
    return datetime.fromtimestamp(free_at, UTC)


def wait_behind(messages: int) -> timedelta:
    """When to look again at a message that has at least so many before it in its chat.

    Never later than it could go. In powers of two, so that a long line is put off in few steps.
    """
    paced = messages - int(_PERSON.seconds_ahead) - 1
    if paced < 1:
        return _MOMENT
    return timedelta(seconds=_PERSON.seconds_per_message * 2 ** int(math.log2(paced)))


def spend(pace: Pace, chat_id: int, messages: int, now: datetime) -> None:
    used_until = max(pace.chats.get(str(chat_id), 0), now.timestamp())
    pace.chats[str(chat_id)] = used_until + messages * _limit_of(chat_id).seconds_per_message


def hold(pace: Pace, chat_id: int, until: datetime) -> None:
    used_until = until.timestamp() + _limit_of(chat_id).seconds_ahead
    pace.chats[str(chat_id)] = max(used_until, pace.chats.get(str(chat_id), 0))


def move_back(pace: Pace, step: timedelta) -> None:
    pace.chats = {chat: until - step.total_seconds() for chat, until in pace.chats.items()}


def forget_rested(pace: Pace, now: datetime) -> None:
    moment = now.timestamp()
    pace.chats = {chat: until for chat, until in pace.chats.items() if until > moment}


def forget(pace: Pace, chat_id: int) -> None:
    pace.chats.pop(str(chat_id), None)
    pace.throttled_chats = [chat for chat in pace.throttled_chats if chat != chat_id]


def _limit_of(chat_id: int) -> _Limit:
    return _PERSON if chat_id > 0 else _GROUP
