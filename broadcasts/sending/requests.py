"""Builds the request for one claimed delivery, makes it, and reads Telegram's answer."""

import asyncio
import logging
from dataclasses import replace

from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from broadcasts.botapi.client import Client, Upload
from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.composing import filling, questions, videos
from broadcasts.composing.message import Call, MediaFile, Message
from broadcasts.composing.videos import Shape
from broadcasts.models import Run
from broadcasts.old_names import formerly
from broadcasts.sending.outgoing import Content, Outgoing, Result
from subscribers.errors import Refusal

logger = logging.getLogger(__name__)

# Telegram may file an upload as another kind, such as a silent video as an animation.
_OTHER_KINDS = ("animation", "video", "audio", "voice", "document")
_ONLY_ANONYMOUS = "non-anonymous polls"  # in a channel's refusal
_GENERAL_THREAD = 1  # Telegram refuses this id, and posts there when it is given none


class _UnreadableFile(Exception):
    pass


@formerly(parcel="outgoing")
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
    """Its file is its own: it has no id to reuse, and its faults must not pause other replies."""
    content = outgoing.content
    if file := (outgoing.data or {}).get("file"):
        content = replace(content, message=replace(content.message, media=[file]))
    result = await _send_or_edit(client, replace(outgoing, content=content))
    if result.outcome and result.outcome.verdict in (Verdict.TOO_LARGE, Verdict.FILE_REFUSED):
        result.outcome = Outcome(Verdict.CONTENT_REJECTED, result.outcome.description)
    return replace(result, outgoing=outgoing, new_file_ids={}, shapes={})


async def _send_or_edit(client: Client, outgoing: Outgoing) -> Result:
    content = outgoing.content
    # Whatever fails here fails before the request leaves, so it must not end as unknown.
    try:
        files, shapes = await _files(content)
        filled = _fill(outgoing)
        method, params = _build(outgoing, filled, files, shapes)
    except _UnreadableFile as problem:
        return Result(outgoing, Outcome(Verdict.TOO_LARGE, str(problem)))
    except Refusal as problem:
        return Result(outgoing, bad_values=str(problem))
    except Exception as error:
        logger.exception("Delivery %s could not be built", outgoing.delivery_id)
        return Result(outgoing, bad_values=type(error).__name__)

    outcome = await client.call(content.token, method, params | {"chat_id": outgoing.chat_id})
    if method == "sendPoll" and not outcome.accepted and _ONLY_ANONYMOUS in outcome.description:
        # Telegram is asked, because an imported channel cannot be told from a group by its id.
        anonymous = params | {"chat_id": outgoing.chat_id, "is_anonymous": True}
        outcome = await client.call(content.token, method, anonymous)
    result = Result(outgoing, outcome, message_ids=outgoing.message_ids or [])
    result.shown_text = filled.shown_text
    if outcome.accepted and content.kind == Run.Kind.SEND:
        messages = _messages_in(outcome)
        result.message_ids = [sent["message_id"] for sent in messages if sent.get("message_id")]
        result.poll_id = next((sent["poll"]["id"] for sent in messages if "poll" in sent), "")
        if content.must_upload:
            result.new_file_ids = _file_ids_in(messages, content.message)
            result.shapes = dict(zip(content.message.upload_keys, shapes, strict=True))
        if content.message.pin and result.message_ids:
            result.pin = await _pin(client, outgoing, result.message_ids[0])
    return result


def _build(
    outgoing: Outgoing, filled: filling.Filled, files: list[str | Upload], shapes: list[Shape]
) -> Call:
    content, text = outgoing.content, filled.text
    buttons = questions.addressed(filled.buttons, outgoing.delivery_id)
    if content.kind == Run.Kind.CORRECT:
        first_message_id = outgoing.message_ids[0] if outgoing.message_ids else 0
        return content.message.edit_call(text, buttons, first_message_id)

    method, params = content.message.send_call(text, buttons, files, shapes, outgoing.variant)
    thread = outgoing.subscriber and outgoing.subscriber.topic_id
    if thread and thread != _GENERAL_THREAD:
        params["message_thread_id"] = thread
    if content.paid:
        params["allow_paid_broadcast"] = True
    return method, params


def _fill(outgoing: Outgoing) -> filling.Filled:
    content, subscriber = outgoing.content, outgoing.subscriber
    assert subscriber, "only a recall is claimed without its subscriber"
    return filling.fill(
        content.message,
        outgoing.variant,
        subscriber,
        content.bot,
        outgoing.data or content.data,
        content.link_ids,
        chat_id=outgoing.chat_id,
    )


async def _files(content: Content) -> tuple[list[str | Upload], list[Shape]]:
    """For each file that the request needs, its id or else its content, and its shape."""
    files: list[str | Upload] = []
    shapes: list[Shape] = []
    if content.kind != Run.Kind.SEND:
        return files, shapes
    for key, file in zip(content.message.upload_keys, content.message.media, strict=True):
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
        shape = videos.shape_of(content) if file["kind"] in ("video", "animation") else {}
    except Exception as error:  # each storage has errors of its own
        cause = {"name": file["name"], "cause": getattr(error, "strerror", None) or error}
        raise _UnreadableFile(_("The file “%(name)s” cannot be read: %(cause)s.") % cause) from None
    return Upload(file["name"], content), shape


async def _delete(client: Client, outgoing: Outgoing) -> Outcome:
    """One message at a time, because `deleteMessages` answers True even when it has failed."""
    outcomes = []
    for message_id in outgoing.message_ids or []:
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


def _messages_in(outcome: Outcome) -> list[Json]:
    """An album is answered with a list, and anything else with one message."""
    answered = outcome.result if isinstance(outcome.result, list) else [outcome.result]
    return [message for message in answered if isinstance(message, dict)]


def _file_ids_in(messages: list[Json], message: Message) -> dict[str, str]:
    file_ids = {}
    for key, file, sent in zip(message.upload_keys, message.media, messages, strict=False):
        for kind in (file["kind"], *_OTHER_KINDS):
            if described := sent.get(kind):
                # A photo comes as a list of sizes, with the largest last.
                largest = described[-1] if isinstance(described, list) else described
                file_ids[key] = largest["file_id"]
                break
    return file_ids
