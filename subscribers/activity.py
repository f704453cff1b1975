"""When a person last clicked, answered or wrote. It is kept on them, to outlive clean-up."""

from collections.abc import Collection
from datetime import datetime, timedelta
from enum import StrEnum

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce, Greatest

from subscribers import prepared
from subscribers.models import Subscriber

RECENT = timedelta(days=30)
# So that a burst of clicks or taps writes to a person once.
_PRECISION = timedelta(minutes=1)


class Kind(StrEnum):
    ANY = "any"
    CLICK = "click"
    ANSWER = "answer"
    MESSAGE = "message"


_COLUMNS = {
    Kind.ANY: "active_at",
    Kind.CLICK: "clicked_at",
    Kind.ANSWER: "answered_at",
    Kind.MESSAGE: "wrote_at",
}


def since(moment: datetime, kind: Kind = Kind.ANY) -> Q:
    return Q(**{f"{_COLUMNS[kind]}__gte": moment})


def note(people: QuerySet[Subscriber], kind: Kind, at: datetime) -> int:
    """Returns to how many it wrote. A late update moves no time back.

    It is no change that a copy of the list must fetch, so it leaves `changed_at` alone.
    """
    rows, columns = _change(people, kind, at, at - _PRECISION)
    return rows.update(**columns)


def note_by_id(ids: Collection[int], kind: Kind, at: datetime) -> None:
    _note_by_id(ids, at, at - _PRECISION, kind=kind)


@prepared.update
def _note_by_id(
    ids: Collection[int], at: datetime, lately: datetime, *, kind: Kind
) -> prepared.Change:
    return _change(Subscriber.objects.filter(pk__in=ids), kind, at, lately)


def _change(
    people: QuerySet[Subscriber], kind: Kind, at: datetime, lately: datetime
) -> prepared.Change:
    return people.exclude(since(lately, kind)), {
        _COLUMNS[kind]: at,
        "active_at": Greatest(Coalesce("active_at", at), at),
        "changed_at": F("changed_at"),
    }
