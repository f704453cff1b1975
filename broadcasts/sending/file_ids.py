"""Telegram gives an uploaded file an id, under which the bot can send it again at no cost."""

from broadcasts.composing.message import Message
from broadcasts.models import UploadedFile
from broadcasts.old_names import formerly
from broadcasts.sending.outgoing import Content
from subscribers.models import Bot


def known(bot: Bot, message: Message) -> dict[str, str]:
    if not message.media:
        return {}
    keys = [file["key"] for file in message.media]
    return dict(UploadedFile.objects.filter(bot=bot, key__in=keys).values_list("key", "file_id"))


def remember(bot: Bot, file_ids: dict[str, str]) -> None:
    for key, file_id in file_ids.items():
        UploadedFile.objects.update_or_create(bot=bot, key=key, defaults={"file_id": file_id})


@formerly(consignment="content")
def forget(content: Content) -> bool:
    """Returns False if they were forgotten already, after another request's refusal."""
    refused = UploadedFile.objects.filter(bot=content.bot, file_id__in=content.file_ids.values())
    deleted, _by_model = refused.delete()
    return deleted > 0
