"""Stores calls that each give one subscriber. Unlike a list's rows, these are audited edits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from django.db import transaction

from broadcasts.bot import connections
from broadcasts.team import edits
from broadcasts.team.actors import Actor
from subscribers import batches, consent, tagging, tags
from subscribers.errors import Refusal
from subscribers.importing import batch_store
from subscribers.importing.batch import Batch, Record
from subscribers.models import Bot, Route, Subscriber


class Upsert(NamedTuple):
    chat_id: int
    record: Record
    actor: Actor  # whose rights have been checked
    note: str | None = None
    external_id: str | None = None  # an empty one disconnects them


class Stored(NamedTuple):
    subscriber: Subscriber
    is_new: bool


class Erased(Refusal):
    """Only their own /start brings an erased person back."""


@transaction.atomic
def store(bot: Bot, upserts: Sequence[Upsert]) -> list[Stored | Erased]:
    results: dict[int, Stored | Erased] = {}
    numbered = [replace(each.record, line=line) for line, each in enumerate(upserts)]
    for records in batches.without_repeats(numbered, lambda record: upserts[record.line].chat_id):
        batch = Batch({upserts[record.line].chat_id: record for record in records})
        before = tags.people_with_tags(bot, batch.records)
        cause = replace(consent.Cause.now(Route.API), is_one_by_one=True)
        batch_store.store(bot, batch, [], cause, tagging.Origin.OTHER)
        results |= {row.line: Erased(row.reason) for row in batch.rejections}
        for chat_id, person in tags.people_with_tags(bot, batch.records).items():
            line = batch.records[chat_id].line
            _store_own_fields(person, upserts[line])
            if chat_id in before:
                edits.record_between(before[chat_id], person, upserts[line].actor)
            results[line] = Stored(person, chat_id in batch.added)
    return [results[line] for line in range(len(upserts))]


def _store_own_fields(person: Subscriber, upsert: Upsert) -> None:
    """Stores the fields that no list can change."""
    if upsert.note not in (None, person.note):
        person.note = upsert.note or ""
        person.save(update_fields=["note"])
    if upsert.external_id not in (None, person.external_id or ""):
        connections.assign(person, upsert.external_id or None)
