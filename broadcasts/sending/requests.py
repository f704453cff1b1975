"""Builds the request for one claimed delivery, makes it, and reads Telegram's answer."""

import asyncio

from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from broadcasts.botapi.client import Client, Upload
from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.composing import links, personalising
from broadcasts.composing.message import Call, Keyboard, MediaFile
from broadcasts.models import Run
from broadcasts.old_names import formerly
from broadcasts.sending.outgoing import Content, Outgoing, Result
from subscribers.errors import Refusal
from subscribers.models import Subscriber
from subscribers.recipients import Recipient

# Telegram may file an upload as another kind, such as a silent video as an animation.
_OTHER_KINDS = ("animation", "video", "audio", "voice", "document")


@formerly(parcel="outgoing")
async def post(client: Client, outgoing: Outgoing) -> Result:
    content = outgoing.content
    if not outgoing.chat_id:
        return Result(outgoing, await client.call(content.token, "getMe", {}))
    try:
        method, params = await _build(outgoing)
    except Refusal as problem:
        return Result(outgoing, bad_values=str(problem))
    except OSError:
        return Result(outgoing, Outcome(Verdict.TOO_LARGE, _("An attached file cannot be read.")))

    outcome = await client.call(content.token, method, params | {"chat_id": outgoing.chat_id})
    result = Result(outgoing, outcome, message_ids=outgoing.message_ids or [])
    if outcome.accepted and content.kind == Run.Kind.SEND:
        messages = _messages_in(outcome)
        result.message_ids = [sent["message_id"] for sent in messages if sent.get("message_id")]
        if content.must_upload:
            result.new_file_ids = _file_ids_in(messages, content.message.media)
        if content.message.pin and result.message_ids:
            result.pin = await _pin(client, outgoing, result.message_ids[0])
    return result


async def _build(outgoing: Outgoing) -> Call:
    content, subscriber = outgoing.content, outgoing.subscriber
    if content.kind == Run.Kind.RECALL:
        return "deleteMessages", {"message_ids": outgoing.message_ids}

    assert subscriber, "only a recall is claimed without its subscriber"
    text, buttons = _personalise(outgoing, subscriber)
    if content.kind == Run.Kind.CORRECT:
        first_message_id = outgoing.message_ids[0] if outgoing.message_ids else 0
        return content.message.edit_call(text, buttons, first_message_id)

    method, params = content.message.send_call(text, buttons, await _files(content))
    if subscriber.topic_id:
        params["message_thread_id"] = subscriber.topic_id
    if content.paid:
        params["allow_paid_broadcast"] = True
    return method, params


def _personalise(outgoing: Outgoing, subscriber: Recipient | Subscriber) -> tuple[str, Keyboard]:
    content, message = outgoing.content, outgoing.content.message
    text = message.render(outgoing.variant, personalising.values_of(subscriber))
    buttons = message.variants[outgoing.variant]["buttons"]
    if content.link_ids:
        text, buttons = links.tracked(text, buttons, content.link_ids, subscriber.id)
    # A group gets no such button, because one member's tap would unsubscribe all the others.
    is_person = outgoing.chat_id > 0
    if message.unsubscribe_button and is_person:
        unsubscribe = links.unsubscribe_button(
            subscriber.id or 0, subscriber.language, content.bot.receives_updates
        )
        buttons = [*buttons, [unsubscribe]]
    return text, buttons


async def _files(content: Content) -> list[str | Upload]:
    files: list[str | Upload] = []
    for file in content.message.media:
        if file["key"] in content.file_ids:
            files.append(content.file_ids[file["key"]])
        else:
            files.append(await asyncio.to_thread(_read, file))
    return files


def _read(file: MediaFile) -> Upload:
    with default_storage.open(file["path"]) as stored:
        return Upload(file["name"], stored.read())


async def _pin(client: Client, outgoing: Outgoing, message_id: int) -> Outcome:
    params = {"chat_id": outgoing.chat_id, "message_id": message_id, "disable_notification": True}
    return await client.call(outgoing.content.token, "pinChatMessage", params)


def _messages_in(outcome: Outcome) -> list[Json]:
    """An album is answered with a list, and anything else with one message."""
    answered = outcome.result if isinstance(outcome.result, list) else [outcome.result]
    return [message for message in answered if isinstance(message, dict)]


def _file_ids_in(messages: list[Json], media: list[MediaFile]) -> dict[str, str]:
    file_ids = {}
    for file, message in zip(media, messages, strict=False):
        for kind in (file["kind"], *_OTHER_KINDS):
            if described := message.get(kind):
                # A photo comes as a list of sizes, with the largest last.
                largest = described[-1] if isinstance(described, list) else described
                file_ids[file["key"]] = largest["file_id"]
                break
    return file_ids
