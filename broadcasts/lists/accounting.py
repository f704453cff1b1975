"""Puts every row of a list into one group. Pages and the run's start use the same account."""

import heapq
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db import connection
from django.db.models import BigIntegerField, BooleanField, Count, F, Func, QuerySet, Value
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from broadcasts.composing import audience_samples, liquid_syntax
from broadcasts.composing import data as message_data
from broadcasts.composing.message import Message
from broadcasts.lists import matching
from broadcasts.lists.reading import Row
from broadcasts.models import ListRow, RecipientList, Run
from subscribers import batches, selection
from subscribers.audiences import Audience
from subscribers.models import Status, Subscriber

Group = ListRow.Group


class Verdict(NamedTuple):
    group: str
    subscriber_id: int | None = None


class Figure(NamedTuple):
    group: str
    label: str
    rows: int


@dataclass
class Account:
    listed: RecipientList
    verdicts: dict[int, Verdict]  # by line
    changed: dict[int, Verdict]  # by the row's id, where another is stored

    @cached_property
    def recipients(self) -> QuerySet[Subscriber]:
        return _among(self._ready)

    @cached_property
    def sample(self) -> list[int]:
        """The ids of its first recipients."""
        return heapq.nsmallest(audience_samples.SAMPLE_SIZE, self._ready)

    @cached_property
    def _ready(self) -> list[int]:
        ready = Group.READY
        return [person for group, person in self.verdicts.values() if person and group == ready]

    @property
    def figures(self) -> list[Figure]:
        counts = Counter(each.group for each in self.verdicts.values())
        return _figures(self.listed, Counter(self.listed.totals) or counts)

    def store(self) -> None:
        pairs = list(self.changed.items())
        for start in range(0, len(pairs), batches.size()):
            by_group = defaultdict[str, dict[int, int | None]](dict)
            for pk, verdict in pairs[start : start + batches.size()]:
                by_group[verdict.group][pk] = verdict.subscriber_id
            for group, people in by_group.items():
                own = Cast(batches.by_own_id(json.dumps(people), as_text=True), BigIntegerField())
                ListRow.objects.filter(pk__in=people).update(group=group, subscriber=own)


def of(listed: RecipientList, audience: Audience, message: Message | None) -> Account:
    """As things stand now. A list that has been sent keeps the groups that it had then."""
    if listed.run_id:
        fixed = listed.rows.values_list("line", "group", "subscriber")
        return Account(listed, {line: Verdict(group, person) for line, group, person in fixed}, {})
    columns = ("pk", "line", "data", "group", "subscriber")
    stored, rows = {}, []
    for pk, line, data, group, person in listed.rows.order_by("line").values_list(*columns):
        stored[line] = pk, Verdict(group, person)
        rows.append(Row(line, data, group == Group.MALFORMED))
    verdicts = judge(listed, rows, audience, message)
    changed = {pk: verdicts[line] for line, (pk, old) in stored.items() if verdicts[line] != old}
    return Account(listed, verdicts, changed)


def judge(
    listed: RecipientList, rows: Sequence[Row], audience: Audience, message: Message | None
) -> dict[int, Verdict]:
    """Without a message, no row lacks a value."""
    found = matching.people(listed, {row.data.get(listed.key_column, "") for row in rows})
    verdicts, by_person = dict[int, Verdict](), defaultdict(list)
    for row in rows:
        people = found[row.data.get(listed.key_column, "")]
        if len(people) == 1:
            by_person[people[0]].append(row)
        elif row.is_malformed:
            verdicts[row.line] = Verdict(Group.MALFORMED)
        else:
            verdicts[row.line] = Verdict(Group.SEVERAL if people else Group.NO_MATCH)

    named, others = _among(by_person), audience.copy()
    others.pop("list", None)
    languages = dict(named.filter(Status.ACTIVE.condition).values_list("pk", "language"))
    members = set(languages)
    if others:
        inside = selection.recipients(listed.campaign.bot_id, others) & named
        members = set(inside.values_list("pk", flat=True))
    needs = Needs(message)
    for person, (first, *repeats) in by_person.items():
        # Rows that say the same leave no doubt, so the first of them is sent.
        if any(_values(listed, row) != _values(listed, first) for row in repeats):
            group = Group.TWICE
        elif person not in members:
            group = Group.OUTSIDE if person in languages else Group.LEFT
        else:
            group = (
                Group.LACKS_VALUE if needs.lacking(first.data, languages[person]) else Group.READY
            )
        for row, own in [(first, group), *((row, Group.TWICE) for row in repeats)]:
            verdicts[row.line] = Verdict(Group.MALFORMED if row.is_malformed else own, person)
    return verdicts


def stored_figures(listed: RecipientList) -> list[Figure]:
    if listed.totals is not None:
        return _figures(listed, Counter(listed.totals))
    return _figures(listed, Counter(dict(listed.rows.values_list("group").annotate(Count("pk")))))


def figures_of(run: Run) -> list[Figure]:
    """Empty unless the run has sent a list."""
    listed = RecipientList.objects.filter(run=run).first()
    return stored_figures(listed) if listed else []


class Needs:
    """What a message needs of a row. Rows that must fare alike are looked at once."""

    def __init__(self, message: Message | None) -> None:
        self._message = message if message and message.reads_data else None
        self._known: dict[tuple[object, ...], list[str]] = {}
        self._names = sorted(
            {str(name[0]) for name in message_data.names(message)} if message else ()
        )
        self._tested = set(_words_in_conditions(message)) if message else set()

    def lacking(self, data: dict[str, str], language: str) -> list[str]:
        if not self._message:
            return []
        case = language, *(data.get(n) if n in self._tested else n in data for n in self._names)
        if case not in self._known:
            variant = self._message.variant_for(language)
            self._known[case] = message_data.missing_of_whole(self._message, variant, dict(data))
        return self._known[case]


def _words_in_conditions(message: Message) -> Iterator[str]:
    for template in message.templates_in(*message.variants):
        for piece in re.finditer(liquid_syntax.PIECE, template):
            if piece[0].startswith("{%"):
                yield from re.findall(r"\w+", piece[0])


def _values(listed: RecipientList, row: Row) -> object:
    return row.is_malformed, row.data | {listed.key_column: ""}


def _figures(listed: RecipientList, counts: Counter[str]) -> list[Figure]:
    """The figures add up to the rows of the file."""
    counts[Group.ERASED] += listed.size - counts.total()
    labels = {group: str(group.label) for group in Group if counts[group] or group is Group.READY}
    if listed.run_id:
        labels[Group.READY] = _("Became a recipient")
    return [Figure(group.value, label, counts[group]) for group, label in labels.items()]


def _among(ids: Iterable[int]) -> QuerySet[Subscriber]:
    """The ids travel as one parameter, since a database takes only so many."""
    joined = ",".join(map(str, ids))
    if connection.vendor == "sqlite":
        each = RawSQL("SELECT value FROM json_each(%s)", [f"[{joined}]"])
        return Subscriber.objects.filter(pk__in=each)
    # As a subquery, PostgreSQL may go through all the ids again for each subscriber.
    is_one = Func(
        F("pk"),
        Value(f"{{{joined}}}"),
        output_field=BooleanField(),
        template="%(expressions)s::bigint[])",
        arg_joiner=" = ANY(",
    )
    return Subscriber.objects.filter(is_one)
