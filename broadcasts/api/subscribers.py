from django.db import transaction
from ninja import Query
from ninja import Status as HttpStatus

from broadcasts.api.access import Request, find_bot, together
from broadcasts.api.errors import Problem
from broadcasts.api.fields import BotName, responses
from broadcasts.api.people import (
    NOBODY_NAMED,
    ChatId,
    ChatInPath,
    ExternalId,
    chat_of,
    find_person,
)
from broadcasts.api.routing import Router
from broadcasts.api.subscriber_shapes import (
    Code,
    Profile,
    Row,
    Rows,
    Stored,
    SubscriberCursor,
    SubscriberOut,
    SubscriberPage,
    TagChange,
)
from broadcasts.bot import connections, join_requests, upserts
from broadcasts.botapi.json_types import Json
from broadcasts.composing import unsubscribe_button
from broadcasts.maintenance import clock_steps, person_erasure
from broadcasts.models import AuditEntry
from broadcasts.sending import leavers
from broadcasts.team import edits
from subscribers import (
    changed,
    consent,
    erasure,
    external_ids,
    tagging,
    tags,
)
from subscribers.importing import batch_store
from subscribers.importing.batch import Batch, Record
from subscribers.models import Admission, Bot, ChatType, Reachability, Route, Subscriber

router = Router("subscribers", tags=["Subscribers"])
_VIEW, _CHANGE = "subscribers.view_subscriber", "subscribers.change_subscriber"
_ADD = "subscribers.add_subscriber"
_ALL = "/bots/{bot}/subscribers"
_ONE = _ALL + "/{chat_id}"


@router.get(_ALL, response=responses(SubscriberPage))
def list_subscribers(request: Request, bot: BotName, cursor: Query[SubscriberCursor]) -> Json:
    owner = find_bot(request, bot, _VIEW)
    for_copies: Json = {}
    if cursor.changed_since:
        cursor.changed_since = clock_steps.rewound(cursor.changed_since)
    # A later page's time would be too late for those who were passed before they changed.
    if cursor.changed_since and not cursor.after:
        for_copies["next_since"] = changed.settled_until()
        for_copies["erased"] = erasure.erased_since(owner, cursor.changed_since)
    rows = owner.subscribers.filter(cursor.matches(owner)).prefetch_related("tags")
    return cursor.page(rows) | for_copies


@router.post(_ALL, response=responses(Stored))
def store_subscribers(request: Request, bot: BotName, body: Rows) -> Json:
    """Creates or updates up to 1,000, by the rules of an import."""
    owner, batch = find_bot(request, bot, _CHANGE), Batch(is_whole=True)
    chat_ids = _chats_of(owner, body.subscribers)
    for position, (row, chat_id) in enumerate(zip(body.subscribers, chat_ids, strict=True)):
        if chat_id:
            batch.records.setdefault(chat_id, Record(position, set())).absorb(row.record(position))
    request.auth.require(_ADD, owner)
    counts = batch_store.store(owner, batch, [], consent.Cause.now(Route.API))
    stored = {name: counts[name] for name in ("new", "updated", "unchanged")}
    request.auth.audit(AuditEntry.Action.IMPORT, owner, owner, str(stored))
    unnamed = [row for row, chat_id in zip(body.subscribers, chat_ids, strict=True) if not chat_id]
    return stored | {
        "erased": [chat_ids[row.line] for row in batch.rejections],
        "not_connected": [row.external_id for row in unnamed],
    }


@router.get(_ONE, response=responses(SubscriberOut))
def get_subscriber(
    request: Request, bot: BotName, chat_id: ChatInPath, external_id: ExternalId | None = None
) -> Subscriber:
    return find_person(find_bot(request, bot, _VIEW), chat_id, external_id)


@router.put(_ONE, response=responses(SubscriberOut, 200, 201))
def store_subscriber(
    request: Request,
    bot: BotName,
    chat_id: ChatInPath,
    body: Profile,
    external_id: ExternalId | None = None,
) -> HttpStatus[Subscriber]:
    owner = find_bot(request, bot, _CHANGE)
    chat_id = chat_of(owner, chat_id, external_id)
    _require_chat(chat_id, "chat_id")
    record = body.record(0)
    record.profile.pop("external_id", None)
    record.profile.pop("note", None)
    request.auth.require(_ADD, owner)
    upsert = upserts.Upsert(chat_id, record, request.auth, body.note, body.external_id)
    try:
        subscriber, is_new = together(upserts.store, owner, upsert)
    except upserts.Erased as problem:
        raise Problem(409, str(problem), "chat_id") from None
    return HttpStatus(201 if is_new else 200, subscriber)


@router.post(_ONE + "/tags", response=responses(SubscriberOut))
@transaction.atomic
def change_tags(
    request: Request,
    bot: BotName,
    chat_id: ChatInPath,
    body: TagChange,
    external_id: ExternalId | None = None,
) -> Subscriber:
    """A topic that the person has left is not added. The answer lists the tags that they have."""
    owner = find_bot(request, bot, _CHANGE)
    subscriber = find_person(owner, chat_id, external_id)
    before = edits.begin(subscriber)
    known = tags.ensure(owner, body.add)

    def pairs(names: list[str]) -> list[tagging.Pair]:
        return [(subscriber.pk, known[name.lower()].pk) for name in names if name.lower() in known]

    tagging.change(add=pairs(body.add), remove=pairs(body.remove))
    edits.record(subscriber, before, request.auth)
    return subscriber


@router.post(_ONE + "/unsubscribe", response=responses(SubscriberOut))
def unsubscribe(
    request: Request, bot: BotName, chat_id: ChatInPath, external_id: ExternalId | None = None
) -> Subscriber:
    subscriber = find_person(find_bot(request, bot, _CHANGE), chat_id, external_id)
    leavers.unsubscribe(subscriber, consent.Cause.now(Route.API))
    return subscriber


@router.post(_ONE + "/start", response=responses(SubscriberOut))
@transaction.atomic
def relay_start(request: Request, bot: BotName, chat_id: ChatId, code: Code = "") -> Subscriber:
    """Only for a person's own /start, seen by the program that has the bot's updates.

    It alone undoes an opt-out, a block or an erasure. `code` is what followed /start. In a closed
    audience their status may become `waiting`. Someone who is banned or uninvited gets 409.
    """
    _require_chat(chat_id, "chat_id")
    owner = find_bot(request, bot, _ADD)
    cause = consent.Cause.now(Route.API)
    if owner.owns_updates:
        raise Problem(409, "Telecast has this bot's updates, so it sees each /start itself.", "bot")
    if code == unsubscribe_button.START_CODE:  # sent while Telecast had the updates
        subscriber = find_person(owner, chat_id)
        if chat_id > 0:
            leavers.unsubscribe(subscriber, cause)
        return subscriber
    connections.lock_chats(owner, chat_id, code)
    erased_at = erasure.erased_at(owner, chat_id)
    erasure.forget(owner, chat_id)
    kind = ChatType.PRIVATE if chat_id > 0 else ChatType.GROUP
    subscriber, _is_new = Subscriber.objects.select_for_update(no_key=True).get_or_create(
        bot=owner,
        chat_id=chat_id,
        defaults={"chat_type": kind, "subscribed": False, "joined_by": ""},
    )
    if subscriber.admission == Admission.BANNED or erasure.is_banned(owner, chat_id):
        raise Problem(409, "They are banned.", "chat_id")
    consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
    arrival = join_requests.arrive(subscriber, code, cause, erased_at)
    if arrival.result is join_requests.Result.UNINVITED:
        raise Problem(409, "Only a sign-up link that works lets them in.", "code")
    if arrival.is_subscribed:
        has_joined = arrival.result is join_requests.Result.JOINED
        join_requests.call_greeters(subscriber, cause.at, has_joined, arrival.link)
    return subscriber


@router.delete(_ONE, response=responses(None, 204))
def erase(
    request: Request, bot: BotName, chat_id: ChatInPath, external_id: ExternalId | None = None
) -> HttpStatus[None]:
    """For an external id that has no chat, it erases the connect link and the skipped messages."""
    owner = find_bot(request, bot, "subscribers.erase_subscriber")
    only_id = external_id if chat_id == "-" else None
    if not (only_id and person_erasure.erase_unconnected(owner, only_id, request.auth)):
        person_erasure.erase(find_person(owner, chat_id, external_id), request.auth)
    return HttpStatus(204, None)


def _chats_of(bot: Bot, rows: list[Row]) -> list[int | None]:
    """Each row's chat, if it has one. A row whose ids disagree refuses the whole call."""
    directory = external_ids.Directory(
        bot.pk,
        [row.chat_id for row in rows if row.chat_id],
        [row.external_id for row in rows if row.external_id],
    )
    chat_ids = []
    for position, row in enumerate(rows):
        field = f"subscribers.{position}"
        if row.chat_id is not None:
            _require_chat(row.chat_id, f"{field}.chat_id")
        elif row.external_id is None:
            raise Problem(422, NOBODY_NAMED, f"{field}.chat_id")
        try:
            chat_ids.append(chat_id := directory.resolve(row.chat_id, row.external_id))
        except external_ids.Disagreement as problem:
            raise Problem(409, str(problem), f"{field}.external_id") from None
        if chat_id and row.external_id:
            directory.note(chat_id, row.external_id)
    return chat_ids


def _require_chat(chat_id: int, field: str) -> None:
    if not chat_id:
        raise Problem(422, "Zero is not a chat id.", field)
