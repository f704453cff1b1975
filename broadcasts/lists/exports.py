"""A list's rows for people and programs, each with its group and what became of it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from broadcasts.lists.accounting import Account, Group
from broadcasts.models import Delivery, Reason
from subscribers import batches
from subscribers.models import Subscriber
from subscribers.spreadsheets import Amount, Row


class Entry(NamedTuple):
    line: int
    group: Group
    data: dict[str, str]
    person: Subscriber | None
    delivery: Delivery | None


def lines_in(account: Account, group: str = "") -> list[int]:
    return sorted(line for line, each in account.verdicts.items() if group in ("", each.group))


def entries(account: Account, lines: Sequence[int]) -> Iterator[Entry]:
    listed = account.listed
    for start in range(0, len(lines), batches.size()):
        some = lines[start : start + batches.size()]
        ids = [account.verdicts[line].subscriber_id for line in some]
        people = Subscriber.objects.in_bulk(list(filter(None, ids)))
        deliveries = listed.run.deliveries.filter(subscriber__in=people) if listed.run else []
        by_person = {delivery.subscriber_id: delivery for delivery in deliveries}
        rows = listed.rows.filter(line__in=some).order_by("line")
        for line, data in rows.values_list("line", "data"):
            group, person = account.verdicts[line]
            delivery = by_person.get(person) if group == Group.READY else None
            yield Entry(line, Group(group), data, people.get(person), delivery)


def table(account: Account, group: str = "") -> Iterator[Row]:
    """The list's own columns come first, so that staff can mend the file and upload it again."""
    headings = account.listed.headings
    yield (*headings.values(), "list_line", "list_group", "result", "explanation")
    for entry in entries(account, lines_in(account, group)):
        sent = entry.delivery
        yield (
            *(entry.data.get(name) for name in headings),
            Amount(entry.line),
            entry.group.value,
            sent.get_state_display() if sent else str(entry.group.label),
            str(Reason(sent.reason).label) if sent and sent.reason else None,
        )
