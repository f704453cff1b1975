"""Telegram gives an uploaded file an id, under which the bot can send it again at no cost."""

from django.db.models import QuerySet

from broadcasts.composing.message import Message
from broadcasts.composing.videos import Shape
from broadcasts.models import UploadedFile
from broadcasts.sending.outgoing import Content
from subscribers import prepared
from subscribers.models import Bot


def known(bot: Bot, message: Message) -> dict[str, str]:
    return {file.key: file.file_id for file in _uploaded(bot, message)}


def shapes(bot: Bot, message: Message) -> dict[str, Shape]:
    return {file.key: file.shape for file in _uploaded(bot, message)}


def remember(bot: Bot, file_ids: dict[str, str], shapes: dict[str, Shape] | None = None) -> None:
    for key, file_id in file_ids.items():
        stored = {"file_id": file_id, "shape": (shapes or {}).get(key, {})}
        UploadedFile.objects.update_or_create(bot=bot, key=key, defaults=stored)


def forget(content: Content) -> bool:
    """Returns False if they were forgotten already, after another request's refusal."""
    refused = UploadedFile.objects.filter(bot=content.bot, file_id__in=content.file_ids.values())
    deleted, _by_model = refused.delete()
    return deleted > 0


def _uploaded(bot: Bot, message: Message) -> list[UploadedFile]:
    keys = tuple(key for each in message.each() for key in each.upload_keys)
    return _with_keys(bot.pk, keys=keys) if keys else []


@prepared.select
def _with_keys(bot_id: int, *, keys: tuple[str, ...]) -> QuerySet[UploadedFile]:
    return UploadedFile.objects.filter(bot=bot_id, key__in=keys)
