"""Stores what a batch of records changes, or only counts it."""

from collections import Counter
from operator import itemgetter

from django.db import IntegrityError, connection, transaction
from django.utils.translation import gettext_lazy

from subscribers import attributes, batches, consent, date_changes, tagging, tags
from subscribers.importing.batch import Batch
from subscribers.importing.record_changes import CHANGEABLE, Comparison, Row
from subscribers.models import Bot, Route, Subscriber
from subscribers.tagging import Origin

COUNTS = {
    "new": gettext_lazy("New"),
    "updated": gettext_lazy("Updated"),
    "unchanged": gettext_lazy("Unchanged"),
    "repeated": gettext_lazy("Repeated, so merged"),
    "skipped": gettext_lazy("Other messengers"),
    "rejected": gettext_lazy("Rejected"),
}


def preview(bot: Bot, batch: Batch, label: list[str]) -> Counter[str]:
    return Comparison(bot, batch, label, consent.Cause.now(Route.IMPORT), lock=False).counts


def store(
    bot: Bot, batch: Batch, label: list[str], cause: consent.Cause, origin: Origin = Origin.LIST
) -> Counter[str]:
    """`label` names tags for every record.

    So that calls made at once cannot deadlock, each locks those who exist by id, then adds the
    others by chat id, and only then makes names.
    """
    while True:
        with transaction.atomic():
            comparison = Comparison(bot, batch, label, cause, lock=True)
            ids = _add([row | {"bot_id": bot.pk} for row in comparison.new])
            if len(ids) == len(comparison.new) and _change(bot, comparison.changed):
                _store_the_rest(bot, batch, comparison, ids | comparison.ids, cause, origin)
                batch.added = ids.keys()
                return comparison.counts
            # Someone has joined, or got an external id, since the comparison. To lock them now
            # would break the order, so let go of everyone and compare again.
            transaction.set_rollback(True)


def _add(rows: list[Row]) -> dict[int, int]:
    """Returns the ids, by chat id, of those who were not there yet."""
    if rows and connection.vendor == "postgresql":
        # Ids are drawn first, so that they follow the file's order and not that of inserting.
        draw = (
            "SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id')::regclass)) "
            "FROM generate_series(1, %s)"
        )
        with connection.cursor() as cursor:
            cursor.execute(draw, [Subscriber._meta.db_table, len(rows)])
            for row, (pk,) in zip(rows, cursor.fetchall(), strict=True):
                row["id"] = pk
        rows = sorted(rows, key=itemgetter("chat_id"))
    return dict(batches.insert(Subscriber, rows, returning="chat_id, id"))


def _change(bot: Bot, rows: list[Row]) -> bool:
    """Returns whether they could be stored. If not, the transaction is lost."""
    changed = [row | {"bot_id": bot.pk} for row in rows]
    overwritten = (*CHANGEABLE, "changed_at")  # which the rows leave to its default, the present
    try:
        batches.insert(Subscriber, changed, unique=("bot_id", "chat_id"), overwrite=overwritten)
    except IntegrityError as error:
        if "external_id" not in str(error):
            raise
        return False
    return True


def _store_the_rest(
    bot: Bot,
    batch: Batch,
    comparison: Comparison,
    ids: dict[int, int],
    cause: consent.Cause,
    origin: Origin,
) -> None:
    joined = [ids[chat_id] for chat_id in comparison.joined]
    consent.notify_listeners(consent.Change(joined, consent.Kind.SUBSCRIBED, cause))
    newcomers = {*joined, *(ids[row["chat_id"]] for row in comparison.new)}
    for (kind, is_change), chat_ids in comparison.events.items():
        gone = [ids[chat_id] for chat_id in chat_ids]
        consent.record_many(gone, kind, cause, is_change, newcomers)
    attributes.register(bot, (name for r in batch.records.values() for name in r.attributes))
    names = [name for _chat, name in comparison.taggings]
    known = tags.ensure(bot, names) if names else {}
    written = [ids[row["chat_id"]] for row in (*comparison.new, *comparison.changed)]
    tagging.change(
        add=[(ids[chat_id], known[name.lower()].pk) for chat_id, name in comparison.taggings],
        marked=written,
        origin=origin,
    )
    date_changes.notify_listeners(bot.pk, written)
