"""When one person entered the audience and left it, worked out from their row and their history.

The audience is the private chats that are active. Entries and exits alternate, and end in the
person's present state, so their sums always add up.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from subscribers.models import ChatType, ConsentEvent, Leaving, Reachability, Route

_Kind = ConsentEvent.Kind
_JOINING = (_Kind.SUBSCRIBED, _Kind.ACCEPTED)
_RESTORING = (*_JOINING, _Kind.REACHABLE, _Kind.UNDONE)
_OWN_ROUTES = (Route.BOT, Route.LINK)

SUBJECTS = ("subscribed", "reachability", "link")


class Person(NamedTuple):
    """Columns of a subscriber."""

    pk: int
    bot_id: int
    chat_type: str
    source: str
    subscribed: bool
    reachability: str
    joined_at: datetime
    joined_by: str


class Change(NamedTuple):
    """Columns of a consent event."""

    subject: str
    kind: str
    route: str
    at: datetime
    detail: str
    on_arrival: bool


class Movement(NamedTuple):
    at: datetime
    leaving: str = ""  # how, or nothing for an entry
    link: str = ""  # by which someone came back


def of(person: Person, history: Sequence[Change]) -> list[Movement]:
    """`history` has the changes in the order in which they took effect."""
    if person.chat_type != ChatType.PRIVATE or not (person.joined_by or person.subscribed):
        return []
    state = {"subscribed": True, "reachability": True}
    earlier = _count_until_joining(person, history)
    for change in history[:earlier]:
        if change.subject in state:
            state[change.subject] = change.kind in _RESTORING
    at = person.joined_at
    found = [Movement(at)] if all(state.values()) else []
    for change in history[earlier:]:
        at = max(at, change.at)  # which an update that came late must not turn back
        if change.kind == _Kind.RETURNED:
            if _is_inside(found):
                found[-1] = found[-1]._replace(link=change.detail)
            continue
        state[change.subject] = change.kind in _RESTORING
        if all(state.values()) != _is_inside(found):
            found.append(Movement(at, _leaving(change)))

    # Where the history has a gap, the row decides.
    is_active = person.subscribed and person.reachability == Reachability.REACHABLE
    if is_active == _is_inside(found):
        return found
    return [*found, Movement(at)] if is_active else found[:-1]


def _is_inside(movements: list[Movement]) -> bool:
    return len(movements) % 2 == 1


def _count_until_joining(person: Person, history: Sequence[Change]) -> int:
    """How many of the changes came before the person first joined, or together with that."""
    if person.joined_by == Route.BOT:
        for number, change in enumerate(history, 1):
            if change.kind in _JOINING:
                return number
            if change.kind == _Kind.UNSUBSCRIBED:
                break
    second = person.joined_at.replace(microsecond=0)  # Telegram gives whole seconds
    earlier = (n for n, change in enumerate(history, 1) if change.on_arrival or change.at < second)
    return max(earlier, default=0)


def _leaving(change: Change) -> str:
    if change.kind in _RESTORING:
        return ""
    if change.kind == _Kind.UNSUBSCRIBED and change.route in _OWN_ROUTES:
        return Leaving.UNSUBSCRIBED.value
    is_named = change.kind in (_Kind.BLOCKED, _Kind.UNREACHABLE, _Kind.BANNED)
    return change.kind if is_named else Leaving.REMOVED.value
