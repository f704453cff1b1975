"""What the clean-up removes of conversations and their files."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Exists, Model, OuterRef, QuerySet

from broadcasts.models import Conversation, Delivery, DirectMessage, Incoming, StaffReply
from broadcasts.models.delivery import IS_DIRECT
from subscribers.models import Bot


def old_rows(now: datetime) -> Iterator[QuerySet[Model]]:
    waiting = Delivery.objects.filter(IS_DIRECT, direct=OuterRef("direct"), state__in=Delivery.OPEN)
    for bot in Bot.objects.all():
        before = now - timedelta(days=bot.inbox_days)
        yield Incoming.objects.filter(bot=bot, at__lt=before)
        yield StaffReply.objects.filter(~Exists(waiting), conversation__bot=bot, at__lt=before)
        yield Conversation.objects.filter(
            bot=bot, written_at__lt=before, incoming=None, replies=None
        )


def blank_replies(replies: QuerySet[StaffReply]) -> None:
    messages = replies.values("direct")
    DirectMessage.objects.filter(pk__in=messages).update(**DirectMessage.BLANK)
    Delivery.objects.filter(IS_DIRECT, direct__in=messages).update(text="")


def file_paths() -> Iterator[str]:
    for rows in (Incoming.objects.all(), StaffReply.objects.all()):
        yield from rows.exclude(file_path="").values_list("file_path", flat=True)
