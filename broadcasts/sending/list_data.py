"""Reads the rows that a list gives to a run's next recipients."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import F, QuerySet

from broadcasts.botapi.json_types import Json
from broadcasts.models import ListRow, Reason, RecipientList, Run
from subscribers import prepared


class Listed(NamedTuple):
    """What a list says of one recipient."""

    data: Json | None = None
    skip: Reason | None = None


def of(run: Run, people: Collection[int]) -> dict[int, Listed]:
    """By subscriber. It is empty unless the run fills a message in from a list."""
    if not (list_id := run.version.audience.get("list")) or run.kind == Run.Kind.RECALL:
        return {}
    found = dict.fromkeys(people, Listed(skip=Reason.NOT_IN_AUDIENCE))
    for person, data, match, key, external_id in _rows(list_id, people):
        has_moved = match == RecipientList.Match.EXTERNAL_ID and key != external_id
        found[person] = Listed(data, Reason.MOVED if has_moved and not run.parent_id else None)
    return found


@prepared.select
def _rows(
    list_id: int, people: Collection[int]
) -> QuerySet[ListRow, tuple[int, Json, str, str, str | None]]:
    # The sum keeps SQLite from the index by list, with which each tick would read every row.
    theirs = ListRow.objects.alias(of_list=F("recipient_list") + 0).filter(subscriber__in=people)
    rows = theirs.filter(of_list=list_id, group=ListRow.Group.READY)
    return rows.values_list(
        "subscriber", "data", "recipient_list__match", "key", "subscriber__external_id"
    )
