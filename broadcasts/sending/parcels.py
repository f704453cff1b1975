"""One claimed delivery, with all that is needed to send it without the database."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from broadcasts.botapi.client import Client, Upload
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.composing import links, personalising
from broadcasts.composing.message import Call, Json, Message
from broadcasts.models import Run, UploadedFile
from subscribers.errors import Refusal
from subscribers.models import Bot


@dataclass(frozen=True)
class Consignment:
    """What the parcels of one run have in common."""

    bot: Bot
    token: str = field(repr=False)
    message: Message
    kind: str = Run.Kind.SEND
    run_id: int = 0
    version_id: int = 0
    paid: bool = False
    file_ids: dict[str, str] = field(default_factory=dict)
    link_ids: dict[str, int] = field(default_factory=dict)

    @property
    def must_upload(self) -> bool:
        keys = {item["key"] for item in self.message.media}
        return self.kind == Run.Kind.SEND and bool(keys - self.file_ids.keys())


@dataclass(slots=True)
class Parcel:
    consignment: Consignment
    chat_id: int = 0
    subscriber: Any = None  # a model, or a row with the same attributes
    variant: str = ""
    delivery_id: int = 0  # none for a getMe probe
    message_ids: list[int] | None = None
    send_at: float = 0  # on the monotonic clock
    may_be_late: bool = False
    is_probe: bool = False


@dataclass(slots=True)
class Result:
    parcel: Parcel
    outcome: Outcome | None = None  # none if no request was made
    bad_values: str = ""
    message_ids: list[int] = field(default_factory=list)
    new_file_ids: dict[str, str] = field(default_factory=dict)
    pin: Outcome | None = None
    seconds: float = 0


def known_file_ids(bot: Bot, message: Message) -> dict[str, str]:
    if not (keys := [item["key"] for item in message.media]):
        return {}
    return dict(UploadedFile.objects.filter(bot=bot, key__in=keys).values_list("key", "file_id"))


def remember_file_ids(bot: Bot, file_ids: dict[str, str]) -> None:
    for key, file_id in file_ids.items():
        UploadedFile.objects.update_or_create(bot=bot, key=key, defaults={"file_id": file_id})


def forget_file_ids(consignment: Consignment) -> bool:
    refused = UploadedFile.objects.filter(file_id__in=consignment.file_ids.values())
    return bool(refused.filter(bot=consignment.bot).delete()[0])


async def post(client: Client, parcel: Parcel) -> Result:
    consignment = parcel.consignment
    if not parcel.chat_id:
        return Result(parcel, await client.call(consignment.token, "getMe", {}))
    try:
        method, params = await _call(parcel)
    except Refusal as problem:
        return Result(parcel, bad_values=str(problem))
    except OSError:
        return Result(parcel, Outcome(Verdict.TOO_LARGE, _("An attached file cannot be read.")))
    to = {"chat_id": parcel.chat_id}
    outcome = await client.call(consignment.token, method, params | to)
    result = Result(parcel, outcome, message_ids=parcel.message_ids or [])
    if outcome.accepted and consignment.kind == Run.Kind.SEND:
        _read_receipt(result, outcome.result)
        if consignment.message.pin and result.message_ids:
            pin = {"message_id": result.message_ids[0], "disable_notification": True}
            result.pin = await client.call(consignment.token, "pinChatMessage", pin | to)
    return result


async def _call(parcel: Parcel) -> Call:
    consignment, subscriber = parcel.consignment, parcel.subscriber
    message = consignment.message
    if consignment.kind == Run.Kind.RECALL:
        return "deleteMessages", {"message_ids": parcel.message_ids}

    text = message.render(parcel.variant, personalising.values_of(subscriber))
    buttons = message.variants[parcel.variant]["buttons"]
    if consignment.link_ids:
        text, buttons = links.tracked(text, buttons, consignment.link_ids, subscriber.id)
    if message.unsubscribe_button:
        # In a group, one member's tap must not unsubscribe the others.
        stop = links.unsubscribe_button(
            subscriber.id or 0, subscriber.language, consignment.bot.receives_updates
        )
        buttons = [*buttons, [stop]] if parcel.chat_id > 0 else buttons
    if consignment.kind == Run.Kind.CORRECT:
        return message.edit_call(text, buttons, (parcel.message_ids or [0])[0])

    files = [
        consignment.file_ids.get(item["key"]) or await asyncio.to_thread(_load, item)
        for item in message.media
    ]
    method, params = message.send_call(text, buttons, files)
    if subscriber.topic_id:
        params["message_thread_id"] = subscriber.topic_id
    if consignment.paid:
        params["allow_paid_broadcast"] = True
    return method, params


def _load(item: Json) -> Upload:
    with default_storage.open(item["path"]) as file:
        return Upload(item["name"], file.read())


def _read_receipt(result: Result, receipt: Any) -> None:
    sent = [m for m in (receipt if isinstance(receipt, list) else [receipt]) if isinstance(m, dict)]
    result.message_ids = [message["message_id"] for message in sent if message.get("message_id")]
    if not result.parcel.consignment.must_upload:
        return
    for item, message in zip(result.parcel.consignment.message.media, sent, strict=False):
        # Telegram may file it as another kind, such as a silent video as an animation.
        kinds = (item["kind"], "animation", "video", "audio", "voice", "document")
        if file := next(filter(None, map(message.get, kinds)), None):
            largest = file[-1] if isinstance(file, list) else file
            result.new_file_ids[item["key"]] = largest["file_id"]
