"""Compares a batch of records with a bot's subscribers, and stores the difference."""

from collections import Counter, defaultdict
from operator import itemgetter
from typing import Any

from django.db import connection, transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from subscribers import attributes, batches, consent, erasure, tags
from subscribers.importing.records import Batch, Record, Rejection
from subscribers.models import (
    Bot,
    ChatType,
    ConsentEvent,
    Reachability,
    Route,
    Status,
    Subscriber,
    Tagging,
)

COUNTS = {
    "new": gettext_lazy("New"),
    "updated": gettext_lazy("Updated"),
    "unchanged": gettext_lazy("Unchanged"),
    "repeated": gettext_lazy("Repeated, so merged"),
    "skipped": gettext_lazy("Other messengers"),
    "rejected": gettext_lazy("Rejected"),
}

_TEXTS = ("username", "first_name", "last_name", "language", "time_zone", "source")
_CHANGEABLE = (*_TEXTS, "chat_type", "topic_id", "attributes", "subscribed", "reachability")
_BLANK: dict[str, Any] = dict.fromkeys(_TEXTS, "") | {
    "topic_id": None,
    "attributes": {},
    "subscribed": True,
}

Row = dict[str, Any]


def preview(bot: Bot, batch: Batch, label: list[str]) -> Counter[str]:
    return _Comparison(bot, batch, label, lock=False).counts


def store(bot: Bot, batch: Batch, label: list[str], cause: consent.Cause) -> Counter[str]:
    """`label` names tags for every record.

    So that calls made at once cannot deadlock, each locks those who exist by id, then adds the
    others by chat id, and only then makes names.
    """
    while True:
        with transaction.atomic():
            comparison = _Comparison(bot, batch, label, lock=True)
            fixed = {"bot_id": bot.pk, "joined_at": cause.at, "joined_by": cause.route.value}
            ids = _add([row | fixed for row in comparison.new])
            if len(ids) == len(comparison.new):
                _store_the_rest(bot, batch, comparison, ids | comparison.ids, fixed, cause)
                return comparison.counts
            # Someone has joined by another route since the comparison. To lock them now would
            # break the order, so let go of everyone and compare again.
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


def _store_the_rest(
    bot: Bot,
    batch: Batch,
    comparison: "_Comparison",
    ids: dict[int, int],
    fixed: Row,
    cause: consent.Cause,
) -> None:
    changed = [row | fixed for row in comparison.changed]
    batches.insert(Subscriber, changed, unique=("bot_id", "chat_id"), overwrite=_CHANGEABLE)
    for kind, chat_ids in comparison.events.items():
        consent.record_many([ids[chat_id] for chat_id in chat_ids], kind, cause)
    attributes.register(bot, (name for r in batch.records.values() for name in r.attributes))
    known = tags.ensure(bot, [name for _chat, name in comparison.taggings])
    taggings = [
        {"subscriber_id": ids[chat_id], "tag_id": known[name.lower()].pk}
        for chat_id, name in comparison.taggings
    ]
    batches.insert(Tagging, taggings)


class _Comparison:
    def __init__(self, bot: Bot, batch: Batch, label: list[str], lock: bool) -> None:
        self.new: list[Row] = []
        self.changed: list[Row] = []
        self.taggings: list[tuple[int, str]] = []
        self.events: dict[ConsentEvent.Kind, list[int]] = defaultdict(list)
        self.counts = batch.counts.copy()

        _reject_erased(bot, batch)
        self.counts["rejected"] = len(batch.rejections)
        existing = bot.subscribers.filter(chat_id__in=list(batch.records))
        if lock:
            existing = existing.order_by("pk").select_for_update(no_key=True)
        stored: dict[int, Row] = {
            row["chat_id"]: dict(row) for row in existing.values("pk", "chat_id", *_CHANGEABLE)
        }
        self.ids = {chat_id: row.pop("pk") for chat_id, row in stored.items()}
        self._load_what_they_have(list(self.ids.values()))
        for chat_id, record in batch.records.items():
            result = self._compare(chat_id, record, stored.get(chat_id), label)
            if chat_id not in batch.met_before:
                self.counts[result] += 1

    def _load_what_they_have(self, ids: list[int]) -> None:
        taggings = Tagging.objects.filter(subscriber__in=ids).values_list("subscriber", "tag__name")
        self._tagged = {(pk, name.lower()) for pk, name in taggings}
        # What people told the bot themselves is fresher than any file.
        own = ConsentEvent.objects.filter(subscriber__in=ids, route=Route.BOT)
        self._own = set(own.values_list("subscriber", "subject"))
        left = own.filter(kind=ConsentEvent.Kind.TOPIC_OFF).values_list("subscriber", "detail")
        self._tagged |= {(pk, name.lower()) for pk, name in left}

    def _compare(self, chat_id: int, record: Record, stored: Row | None, label: list[str]) -> str:
        pk = self.ids.get(chat_id)
        before = stored or _BLANK | {
            "chat_id": chat_id,
            "chat_type": (ChatType.PRIVATE if chat_id > 0 else ChatType.GROUP).value,
            "reachability": Reachability.REACHABLE.value,
        }
        profile = {name: v for name, v in record.profile.items() if (pk, name) not in self._own}
        after = before | profile | {"attributes": before["attributes"] | record.attributes}
        if Status.UNSUBSCRIBED in record.statuses:
            after["subscribed"] = False
        gone = sorted(record.statuses - {Status.UNSUBSCRIBED})
        if gone and (pk, "reachability") not in self._own:
            after["reachability"] = gone[0].value

        if after["subscribed"] != before["subscribed"]:
            self.events[ConsentEvent.Kind.UNSUBSCRIBED].append(chat_id)
        if after["reachability"] != before["reachability"]:
            self.events[ConsentEvent.Kind(after["reachability"])].append(chat_id)
        new_tags = [name for name in record.tags + label if (pk, name.lower()) not in self._tagged]
        self.taggings += [(chat_id, name) for name in new_tags]
        if not stored:
            self.new.append(after)
            return "new"
        if after != before:
            self.changed.append(after)
        return "updated" if new_tags or after != before else "unchanged"


def _reject_erased(bot: Bot, batch: Batch) -> None:
    reason = _("This person was erased. Only their own /start can bring them back.")
    for chat_id in erasure.erased_among(bot, batch.records):
        batch.rejections.append(Rejection(batch.records.pop(chat_id).line, reason, []))
