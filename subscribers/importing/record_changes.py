"""Works out what a batch of records changes. What people chose themselves wins over any list."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from subscribers import (
    consent,
    erasure,
    external_ids,
    import_undo,
    phrases,
    prepared,
    tagging,
    tags,
)
from subscribers.importing import whole_names
from subscribers.importing.batch import Batch, Record, Rejection
from subscribers.models import (
    Bot,
    ChatType,
    ConsentEvent,
    Reachability,
    Route,
    Status,
    Subscriber,
)
from subscribers.phrases import gettext as _

Row = dict[str, Any]  # a subscriber's columns
_Kind = ConsentEvent.Kind

OVERRULED = "overruled"  # among a batch's people: given as gone, but they have since come back

_TEXTS = ("username", "first_name", "last_name", "language", "time_zone", "source")
CHANGEABLE = (
    *_TEXTS,
    "external_id",
    "has_given_name",
    "chat_type",
    "topic_id",
    "attributes",
    "subscribed",
    "reachability",
    "joined_at",
    "joined_by",
)


class History:
    """What some subscribers' consent events say, by their ids."""

    def __init__(self, ids: Collection[int], import_id: int | None, now: datetime) -> None:
        self.own_choices: set[tuple[int, str]] = set()  # with each one's subject
        self.undoable: set[tuple[int, str]] = set()  # opt-outs and blocks by other imports
        self.started_at: dict[int, datetime] = {}
        self.opted_out: set[int] = set()
        undoable_since = now - import_undo.POSSIBLE_FOR
        for pk, subject, kind, route, at, changed, job in _events(ids):
            if route == Route.BOT:
                self.own_choices.add((pk, subject))
            if kind in (_Kind.SUBSCRIBED, _Kind.ACCEPTED):
                self.started_at[pk] = at
            if kind in (_Kind.UNSUBSCRIBED, _Kind.DECLINED, _Kind.BANNED):
                self.opted_out.add(pk)
            if changed and job and job != import_id and at > undoable_since:
                self.undoable.add((pk, subject))
            elif not job:  # it stands whichever import is undone
                self.undoable.discard((pk, subject))


@prepared.select
def _events(ids: Collection[int]) -> QuerySet[ConsentEvent, tuple[Any, ...]]:
    events = ConsentEvent.objects.filter(subscriber__in=ids).order_by("at")
    return events.values_list("subscriber", "subject", "kind", "route", "at", "changed", "job")


@prepared.select
def _existing(bot_id: int, chat_ids: Collection[int], *, lock: bool) -> QuerySet[Subscriber, Row]:
    existing = Subscriber.objects.filter(bot=bot_id, chat_id__in=chat_ids)
    if lock:
        existing = existing.order_by("pk").select_for_update(no_key=True)
    return existing.values("pk", "chat_id", "admission", *CHANGEABLE)


class Comparison:
    def __init__(
        self, bot: Bot, batch: Batch, label: list[str], cause: consent.Cause, lock: bool
    ) -> None:
        self.new: list[Row] = []
        self.changed: list[Row] = []
        self.joined: list[int] = []  # the chat ids of those whom it subscribes
        self.taggings: list[tuple[int, str]] = []  # chat ids and tags' names
        # Chat ids, by the kind of their event and whether it changes anything.
        self.events: dict[tuple[ConsentEvent.Kind, bool], list[int]] = defaultdict(list)
        self.counts = batch.counts.copy()
        self._batch, self._label, self._cause = batch, label, cause
        self._blank: Row = dict.fromkeys(_TEXTS, "") | {
            "external_id": None,
            "has_given_name": False,
            "topic_id": None,
            "attributes": {},
            "subscribed": True,
            "reachability": Reachability.REACHABLE.value,
            "joined_at": cause.at,
            "joined_by": cause.route.value,
        }

        batch.people.clear()
        _reject_erased(bot, batch)
        stored = {row["chat_id"]: row for row in _existing(bot.pk, batch.records, lock=lock)}
        self.ids = {chat_id: row.pop("pk") for chat_id, row in stored.items()}
        _reject_disagreeing(bot, batch)  # once they are locked
        self.counts["rejected"] = len(batch.rejections)
        self._history = History(list(self.ids.values()), cause.import_id, cause.at)
        has_tags = label or any(record.tags for record in batch.records.values())
        self._settled_tags = _settled_tags(bot, list(self.ids.values()) if has_tags else [])
        for chat_id, record in batch.records.items():
            self.counts[self._compare(chat_id, record, stored.get(chat_id))] += 1

    def _compare(self, chat_id: int, record: Record, stored: Row | None) -> str:
        pk = self.ids.get(chat_id, 0)
        if stored:
            before = stored
            after = before | self._profile_changes(pk, record, stored)
        else:
            chat_type = ChatType.PRIVATE if chat_id > 0 else ChatType.GROUP
            before = self._blank | {"chat_id": chat_id, "chat_type": chat_type.value}
            after = before | record.profile
        after["attributes"] = before["attributes"] | record.attributes
        if record.has_whole_name and after["last_name"]:
            after["first_name"], last_name = whole_names.split(
                after["first_name"], after["last_name"], before["first_name"]
            )
            after["last_name"] = record.profile.get("last_name", last_name)
        if after["first_name"] != before["first_name"] or after["last_name"] != before["last_name"]:
            after["has_given_name"] = True
        if record.statuses:
            after |= self._status_changes(pk, record)
            self._note_events(chat_id, record, before, after)
        self._count_status(record, after)

        if after["subscribed"] and not (stored and stored["subscribed"]):
            self.joined.append(chat_id)

        names = record.tags + self._label
        new_tags = [name for name in names if (pk, name.lower()) not in self._settled_tags]
        self.taggings += [(chat_id, name) for name in new_tags]
        if not stored:
            self.new.append(after)
            return "new"
        if after != before:
            self.changed.append(after)
        return "updated" if new_tags or after != before else "unchanged"

    def _profile_changes(self, pk: int, record: Record, stored: Row) -> Row:
        own = self._history.own_choices
        changes: Row = {name: v for name, v in record.profile.items() if (pk, name) not in own}
        if not stored["joined_by"]:
            # They have only written to the bot, which is no opt-out.
            is_out = stored["admission"] or pk in self._history.opted_out
            if Status.UNSUBSCRIBED not in record.statuses and not is_out:
                joining = {
                    name: self._blank[name] for name in ("subscribed", "joined_at", "joined_by")
                }
                return joining | changes
            changes.pop("joined_at", None)
        came_by_bot = stored["joined_by"] == Route.BOT
        if came_by_bot and stored["source"]:
            changes.pop("source", None)
        if "joined_at" in changes:
            later_by = changes["joined_at"] - stored["joined_at"]
            # An export gives whole seconds. A list can know of an earlier /start, but no later one.
            if abs(later_by) < timedelta(seconds=1) or (came_by_bot and later_by > timedelta()):
                del changes["joined_at"]
        return changes

    def _status_changes(self, pk: int, record: Record) -> Row:
        changes: Row = {}
        if Status.UNSUBSCRIBED in record.statuses and not self._has_come_back(pk, record):
            changes["subscribed"] = False
        gone = sorted(record.statuses - {Status.UNSUBSCRIBED})
        if gone and (pk, "reachability") not in self._history.own_choices:
            changes["reachability"] = gone[0].value
        return changes

    def _has_come_back(self, pk: int, record: Record) -> bool:
        """A file tells of the past, so it beats a /start only with a later date. An API call
        tells of the present."""
        started_at = self._history.started_at.get(pk)
        if not started_at or self._cause.route != Route.IMPORT:
            return False
        return not record.opted_out_at or record.opted_out_at < started_at

    def _count_status(self, record: Record, row: Row) -> None:
        status = Status.of(row["subscribed"], row["reachability"], row.get("admission", ""))
        self._batch.people[status.value] += 1
        if record.statuses and status is Status.ACTIVE:
            self._batch.people[OVERRULED] += 1

    def _note_events(self, chat_id: int, record: Record, before: Row, after: Row) -> None:
        pk = self.ids.get(chat_id, 0)
        kinds = []
        if Status.UNSUBSCRIBED in record.statuses and not after["subscribed"]:
            kinds.append(_Kind.UNSUBSCRIBED)
        if after["reachability"] in record.statuses:
            kinds.append(_Kind(after["reachability"]))
        for kind in kinds:
            subject = consent.subject_of(kind)
            if after[subject] != before[subject]:
                self.events[kind, True].append(chat_id)
                continue
            # A repeat is kept where it matters: it stands if the first is undone, and it keeps
            # a later list from subscribing someone who has never joined.
            is_first = not before["joined_by"] and pk not in self._history.opted_out
            if is_first or (pk, subject) in self._history.undoable:
                self.events[kind, False].append(chat_id)


def _settled_tags(bot: Bot, ids: list[int]) -> set[tuple[int, str]]:
    """The lower-case names of the tags that they have, and of the topics that they left."""
    settled = tags.held_by(ids)
    if left := tagging.left_topics(ids):
        names = dict(bot.tags.values_list("pk", "name"))
        settled += [(pk, names[tag_id]) for pk, tag_id in left if tag_id in names]
    return {(pk, name.lower()) for pk, name in settled}


def _reject_disagreeing(bot: Bot, batch: Batch) -> None:
    """A list never moves or replaces an external id, which a person may have connected."""
    given = {
        chat_id: str(record.profile["external_id"])
        for chat_id, record in batch.records.items()
        if "external_id" in record.profile
    }
    directory = external_ids.Directory(bot.pk, list(given), list(given.values()))
    for chat_id, external_id in given.items():
        try:
            directory.resolve(chat_id, external_id)
            directory.note(chat_id, external_id)
        except external_ids.Disagreement as problem:
            record = batch.records[chat_id]
            if batch.is_whole:
                raise
            # An opt-out counts all the same, and so does a row that keeps it as an attribute.
            if record.statuses or "external_id" in record.attributes:
                del record.profile["external_id"]
            else:
                del batch.records[chat_id]
                reason = phrases.join(" ", [problem])
                batch.rejections.append(Rejection(record.line, reason, record.cells, chat_id))


def _reject_erased(bot: Bot, batch: Batch) -> None:
    """An erased person's cells are not kept, even if the row was rejected for something else."""
    rejected = [row.chat_id for row in batch.rejections if row.chat_id]
    erased = erasure.erased_among(bot, [*batch.records, *rejected])
    if not erased:
        return
    lines = [batch.records.pop(chat_id).line for chat_id in erased if chat_id in batch.records]
    lines += [row.line for row in batch.rejections if row.chat_id in erased]
    reason = _("This person was erased. Only their own /start can bring them back.")
    batch.rejections = [row for row in batch.rejections if row.chat_id not in erased]
    batch.rejections += [Rejection(line, reason, []) for line in sorted(lines)]
