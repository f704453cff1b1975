"""Stores what a person wrote, in the transaction of its update, with their subscriber locked."""

from datetime import UTC, datetime, timedelta
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Count, F, Q, Sum

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.features.inbox import message_files, message_parser
from broadcasts.features.inbox.json_values import as_number
from broadcasts.features.inbox.message_parser import Written
from broadcasts.features.webhooks import outbox
from broadcasts.models import Conversation, Delivery, Incoming, Run, Topic, Update
from broadcasts.models.conversation import new_file_path
from broadcasts.runtime import queues
from subscribers.models import Subscriber

# For one chat.
MOST_IN_MINUTE = 30
MOST_IN_DAY = 500
MOST_BYTES_IN_DAY = 200 * 1024 * 1024

_DAY = timedelta(days=1)
_DELIVERIES_SEARCHED = 100
_File = Incoming.FileState


def keep(update: Update, message: Json, subscriber: Subscriber, opens: bool) -> Incoming | None:
    """Returns the message if it is new. Without `opens` it needs nothing from staff."""
    if not (written := message_parser.read(message)):
        return None
    at = _time(update, message.get("date"))
    conversation, _is_new = Conversation.objects.get_or_create(
        subscriber=subscriber, defaults={"bot_id": subscriber.bot_id, "written_at": at}
    )
    conversation.subscriber = subscriber
    same = conversation.incoming.filter(message_id=written.message_id)
    known = same.first() if written.message_id else None
    row = known or Incoming(bot_id=subscriber.bot_id, conversation=conversation, at=at)
    if "edit_date" in message:  # which may overtake its original
        seconds = min(as_number(message["edit_date"]) or 0, limits.LAST_TIME)
        edit = datetime.fromtimestamp(seconds, UTC) if seconds else at, update.update_id
        if row.edited_at and (row.edited_at, row.edit_id) >= edit:
            return None
        row.edited_at, row.edit_id = edit
    elif known:
        return None

    if not (_edit(row, written) if known else _add(row, written)):
        return None
    row.kind, row.text = written.kind, written.text
    row.searched = f"{row.text} {row.file_name}".casefold().strip()
    row.save()
    latest = max(conversation.written_at, update.received_at if known else at)
    changes: dict[str, object] = {"written_at": latest}
    if opens:
        changes |= {"is_open": True, "notice_due": update.bot.inbox_notices}
    Conversation.objects.filter(pk=conversation.pk).update(**changes)
    event = "incoming.edited" if known else "incoming.received"
    news = outbox.News(event, {"incoming": described(row)}, subscriber.pk)
    outbox.announce(subscriber.bot_id, Topic.INCOMING, [news])
    return None if known else row


def described(row: Incoming) -> Json:
    """A message for programs: the same in a webhook's call and in the API."""
    file = {"name": row.file_name, "state": row.file_state} if row.file_state else None
    return {
        "id": row.pk,
        "chat_id": row.conversation.subscriber.chat_id,
        "message_id": row.message_id,
        "kind": row.kind,
        "text": row.text,
        "file": file,
        "run_id": row.run_id,
        "at": row.at.isoformat(),
        "edited_at": row.edited_at and row.edited_at.isoformat(),
    }


def _time(update: Update, date: object) -> datetime:
    """Telegram cuts off the fraction, which could put a reply before its message."""
    seconds = as_number(date)
    if not seconds or seconds + 1 > update.received_at.timestamp():
        return update.received_at
    return datetime.fromtimestamp(seconds + 1, UTC)


def _add(row: Incoming, written: Written) -> bool:
    # By the message's own time, so that what piled up during an outage is no flood.
    recent = row.conversation.incoming.filter(at__gt=row.at - _DAY)
    used = recent.aggregate(
        day=Count("pk"), minute=Count("pk", filter=Q(at__gt=row.at - timedelta(minutes=1)))
    )
    if used["minute"] >= MOST_IN_MINUTE or used["day"] >= MOST_IN_DAY:
        last = recent.order_by("-at", "-pk").values("pk")[:1]
        Incoming.objects.filter(pk__in=last).update(dropped_after=F("dropped_after") + 1)
        return False
    row.message_id, row.quoted = written.message_id, written.quoted
    row.run_id = _run_that_drew(row, written.reply_to)
    if written.file:
        _expect_file(row, written.file)
    return True


def _edit(row: Incoming, written: Written) -> bool:
    has_new_file = written.file and written.file.unique_id != row.file_unique_id
    # A live location is edited every few seconds.
    if written.kind == Incoming.Kind.LOCATION or (written.text == row.text and not has_new_file):
        return False
    row.first_text = row.first_text or row.text
    # Locked and read again, because a fetch may end at any moment.
    fetched = ["file_state", "file_size", "fetch_at", "attempts"]
    row.refresh_from_db(fields=fetched, from_queryset=Incoming.objects.select_for_update())
    if written.file and has_new_file:
        if row.file_path:
            transaction.on_commit(partial(default_storage.delete, row.file_path), robust=True)
        _expect_file(row, written.file)
    return True


def _expect_file(row: Incoming, file: message_files.File) -> None:
    row.file_id, row.file_unique_id, row.file_name = file.id, file.unique_id, file.name
    row.file_size, row.file_path, row.fetch_at, row.attempts = 0, "", None, 0
    recent = row.conversation.incoming.filter(at__gt=row.at - _DAY).exclude(pk=row.pk)
    size = file.size or limits.DOWNLOAD_BYTES  # until it is known
    if size > limits.DOWNLOAD_BYTES:
        row.file_state = _File.TOO_LARGE
    elif size + recent.aggregate(size=Sum("file_size", default=0))["size"] > MOST_BYTES_IN_DAY:
        row.file_state = _File.TOO_MANY
    else:
        row.file_state, row.file_size = _File.WAITING, size
        row.file_path, row.fetch_at = new_file_path(), row.at
        queues.publish_on_commit(queues.FETCH_FILES)


def _run_that_drew(row: Incoming, reply_to: int | None) -> int | None:
    """The run of the message which it quotes, or else of the last one in the day before."""
    sent = Delivery.objects.filter(
        subscriber=row.conversation.subscriber_id,
        state__in=(Delivery.State.SENT, Delivery.State.SENDING, Delivery.State.UNKNOWN),
        run__kind=Run.Kind.SEND,
        at__isnull=False,
    )
    latest = list(sent.order_by("-at").values("run", "at", "message_ids")[:_DELIVERIES_SEARCHED])
    quoted = [each for each in latest if reply_to in (each["message_ids"] or ())]
    before = [each for each in latest if each["at"] and row.at - _DAY < each["at"] <= row.at]
    return next((each["run"] for each in quoted + before), None)
