"""Builds the request for one claimed delivery, makes it, and reads Telegram's response."""

import asyncio
import logging
import re
from bisect import bisect
from dataclasses import replace
from itertools import accumulate

from django.core.files.storage import default_storage

from broadcasts.botapi.client import Client
from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.botapi.uploads import Upload
from broadcasts.composing import message_rendering, questions
from broadcasts.composing.media import FILE_KINDS
from broadcasts.composing.message import Call, MediaFile, Message
from broadcasts.composing.videos import Shape
from broadcasts.models import Run
from broadcasts.sending import large_albums
from broadcasts.sending.outgoing import Content, Outgoing, Result
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

logger = logging.getLogger(__name__)

# Telegram may file an upload as another kind, such as a silent video as an animation.
_OTHER_KINDS = ("animation", "video", "audio", "voice", "document")
_ABOUT_CONTENT = (Verdict.CONTENT_REJECTED, Verdict.FILE_REFUSED, Verdict.REFUSED)
_NOT_FETCHED = re.compile("http url|web ?page|image_process|photo_invalid|no_media", re.IGNORECASE)
_ONLY_ANONYMOUS = "non-anonymous polls"  # in a channel's refusal
_GENERAL_THREAD = 1  # Telegram refuses this id, and posts there when it is given none


class _UnreadableFile(Exception):
    pass


async def post(client: Client, outgoing: Outgoing) -> Result:
    content, reply = outgoing.content, outgoing.reply
    if reply:
        params = {"chat_id": reply.chat_id} | reply.params
        return Result(outgoing, await client.call(content.token, reply.method, params))
    if not outgoing.chat_id:
        return Result(outgoing, await client.call(content.token, "getMe", {}))
    if content.kind == Run.Kind.RECALL:
        return Result(
            outgoing, await _delete(client, outgoing), message_ids=outgoing.message_ids or []
        )
    if content.message.is_reply:
        return await _send_staff_reply(client, outgoing)
    return await _send_or_edit(client, outgoing)


async def _send_staff_reply(client: Client, outgoing: Outgoing) -> Result:
    """A reply's file has no id to reuse, and its faults must not pause other replies."""
    content = outgoing.content
    if file := (outgoing.data or {}).get("file"):
        content = replace(content, message=replace(content.message, media=[file]))
    result = await _send_or_edit(client, replace(outgoing, content=content))
    if result.outcome and result.outcome.verdict in (Verdict.TOO_LARGE, Verdict.FILE_REFUSED):
        result.outcome = Outcome(Verdict.CONTENT_REJECTED, result.outcome.description)
    return replace(result, outgoing=outgoing, new_file_ids={}, shapes={})


async def _send_or_edit(client: Client, outgoing: Outgoing) -> Result:
    content, ids = outgoing.content, outgoing.message_ids or []
    if content.kind == Run.Kind.CORRECT and content.place.part and content.position >= len(ids):
        # Their post has not got so far, and will go on with the corrected part.
        return Result(outgoing, Outcome(Verdict.NOT_MODIFIED), message_ids=ids)
    # Whatever fails here fails before the request leaves, so it must not end as unknown.
    try:
        files, shapes = await _files(content)
        filled = _fill(outgoing, content.message)
        if content.lacks_pictures:
            filled = _without_data_pictures(outgoing, filled)
        method, params = _build(outgoing, filled, files, shapes)
        shown_text = _shown_text(outgoing, filled)
    except _UnreadableFile as problem:
        return Result(outgoing, Outcome(Verdict.TOO_LARGE, str(problem)))
    except Refusal as problem:
        return Result(outgoing, bad_values=str(problem))
    except Exception as error:
        logger.exception("Delivery %s could not be built", outgoing.delivery_id)
        return Result(outgoing, bad_values=type(error).__name__)

    outcome = await client.call(content.token, method, params | {"chat_id": outgoing.chat_id})
    is_unfetched = outcome.verdict in _ABOUT_CONTENT and _NOT_FETCHED.search(outcome.description)
    bare = _without_data_pictures(outgoing, filled) if is_unfetched else filled
    if lost_pictures := bare != filled:
        filled = bare
        method, params = _build(outgoing, filled, files, shapes)
        outcome = await client.call(content.token, method, params | {"chat_id": outgoing.chat_id})
    if method == "sendPoll" and not outcome.accepted and _ONLY_ANONYMOUS in outcome.description:
        # Telegram is asked, because an imported channel cannot be told from a group by its id.
        anonymous = params | {"chat_id": outgoing.chat_id, "is_anonymous": True}
        outcome = await client.call(content.token, method, anonymous)
    if method == "sendMediaGroup" and outcome.verdict is Verdict.TOO_LARGE:
        outcome = replace(outcome, description=f"{outcome.description}. {large_albums.advice()}")
    result = Result(outgoing, outcome, message_ids=ids, shown_text=shown_text)
    if not outcome.accepted:
        return result
    messages, result.lost_pictures = outcome.objects, lost_pictures
    if content.must_upload:
        holders = content.message.kind.file_holders(messages, filled.text)
        result.new_file_ids = _file_ids_in(holders, content)
        keys = [content.message.upload_keys[item] for item in content.items]
        result.shapes = dict(zip(keys, map(_with_cover_id, shapes, holders), strict=False))
    if content.kind == Run.Kind.SEND:
        result.message_ids = [sent["message_id"] for sent in messages if sent.get("message_id")]
        result.poll_id = next((sent["poll"]["id"] for sent in messages if "poll" in sent), "")
        if content.message.pin and result.message_ids:
            result.pin = await _pin(client, outgoing, result.message_ids[0])
    return result


def _without_data_pictures(
    outgoing: Outgoing, filled: message_rendering.Filled
) -> message_rendering.Filled:
    """A feed's picture that Telegram cannot fetch must not hold up the words."""
    kind = outgoing.content.message.kind
    return filled._replace(text=kind.without_data_pictures(filled.text, outgoing.variant))


def _build(
    outgoing: Outgoing,
    filled: message_rendering.Filled,
    files: list[str | Upload],
    shapes: list[Shape],
) -> Call:
    content, text = outgoing.content, filled.text
    buttons = questions.addressed(filled.buttons, outgoing.delivery_id, content.place.part)
    if content.asking:
        buttons = content.asking.with_skip(outgoing.language, buttons)
    picture = content.message.kind.picture_params(outgoing.data or content.data)
    if content.kind == Run.Kind.CORRECT:
        ids = outgoing.message_ids or []
        message_id = ids[content.position] if content.position < len(ids) else 0
        if not content.edit.replaces_file:
            method, params = content.message.kind.edit_call(
                text, buttons, message_id, files, shapes
            )
            return method, params | picture
        method, params = content.message.kind.file_edit_call(
            content.edit.item, files[0], shapes[0], text, buttons
        )
        return method, params | {"message_id": message_id}

    method, params = content.message.kind.send_call(text, buttons, files, shapes, outgoing.variant)
    if content.asking and content.asking.wants_phone:
        params["reply_markup"] = content.asking.markup(outgoing.language)
    thread = outgoing.subscriber and outgoing.subscriber.topic_id
    if thread and thread != _GENERAL_THREAD:
        params["message_thread_id"] = thread
    if content.paid:
        params["allow_paid_broadcast"] = True
    return method, params | picture


def _shown_text(outgoing: Outgoing, filled: message_rendering.Filled) -> str:
    """All that a direct message says in the chat once this request is accepted."""
    content = outgoing.content
    if not outgoing.is_direct or len(content.post) < 2:
        return filled.shown_text
    sizes = list(accumulate(each.size for each in content.post))
    count = max(content.place.part + 1, bisect(sizes, len(outgoing.message_ids or [])))
    return "\n\n".join(_fill(outgoing, each).shown_text for each in content.post[:count])


def _fill(outgoing: Outgoing, message: Message) -> message_rendering.Filled:
    content, subscriber = outgoing.content, outgoing.subscriber
    assert subscriber, "only a recall is claimed without its subscriber"
    return message_rendering.fill(
        message,
        outgoing.variant,
        subscriber,
        content.bot,
        outgoing.data or content.data,
        content.link_ids,
        chat_id=outgoing.chat_id,
        shared=None if outgoing.data else content.shared,
    )


async def _files(content: Content) -> tuple[list[str | Upload], list[Shape]]:
    """For each file that the request needs, its id or else its content, and its shape."""
    files: list[str | Upload] = []
    shapes: list[Shape] = []
    for item in content.items:
        key, file = content.message.upload_keys[item], content.message.media[item]
        if key in content.file_ids:
            files.append(content.file_ids[key])
            shapes.append(content.shapes.get(key, {}))
        else:
            upload, shape = await asyncio.to_thread(_read, file)
            files.append(upload)
            shapes.append(shape)
    return files, shapes


def _read(file: MediaFile) -> tuple[Upload, Shape]:
    try:
        with default_storage.open(file["path"]) as stored:
            content = stored.read()
        shape = FILE_KINDS[file["kind"]].shape_of(content)
    except Exception as error:  # each storage has errors of its own
        cause = {"name": file["name"], "cause": getattr(error, "strerror", None) or error}
        raise _UnreadableFile(_("The file “%(name)s” cannot be read: %(cause)s.") % cause) from None
    if "cover" in file:
        shape["cover"] = _read(file["cover"])[0]
    return Upload(file["name"], content), shape


def _with_cover_id(shape: Shape, sent: Json) -> Shape:
    """The shape for further requests, in which an id takes the place of a cover's upload."""
    kept: Shape = {name: value for name, value in shape.items() if not isinstance(value, Upload)}
    if "cover" in shape and (sizes := sent.get("video", {}).get("cover")):
        kept["cover"] = sizes[-1]["file_id"]
    return kept


async def _delete(client: Client, outgoing: Outgoing) -> Outcome:
    """One message at a time, because `deleteMessages` returns True even when it has failed."""
    outcomes = []
    for message_id in filter(None, outgoing.message_ids or []):
        params = {"chat_id": outgoing.chat_id, "message_id": message_id}
        outcome = await client.call(outgoing.content.token, "deleteMessage", params)
        # An earlier try may have deleted the first files of an album.
        if not outcome.accepted and outcome.verdict is not Verdict.MESSAGE_GONE:
            return outcome
        outcomes.append(outcome)
    if not outcomes:
        return Outcome(Verdict.MESSAGE_FIXED, _("Telegram did not give this message an id."))
    return next((outcome for outcome in outcomes if outcome.accepted), outcomes[0])


async def _pin(client: Client, outgoing: Outgoing, message_id: int) -> Outcome:
    params = {"chat_id": outgoing.chat_id, "message_id": message_id, "disable_notification": True}
    return await client.call(outgoing.content.token, "pinChatMessage", params)


def _file_ids_in(messages: list[Json], content: Content) -> dict[str, str]:
    file_ids = {}
    for item, sent in zip(content.items, messages, strict=False):
        key, file = content.message.upload_keys[item], content.message.media[item]
        for kind in (file["kind"], *_OTHER_KINDS):
            if described := sent.get(kind):
                # A photo comes as a list of sizes, with the largest last.
                largest = described[-1] if isinstance(described, list) else described
                file_ids[key] = largest["file_id"]
                break
    return file_ids
