"""Tells staff, in their linked chats, that people have written."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from broadcasts.bot import replies
from broadcasts.composing import markup
from broadcasts.features.inbox import staff_replies
from broadcasts.models import Conversation
from broadcasts.runtime.admin_urls import address
from subscribers import languages
from subscribers.models import Bot

_BETWEEN_NOTICES = timedelta(minutes=5)


def send_due(now: datetime) -> None:
    """A notice only counts people, so nothing that a stranger wrote reaches a staff chat."""
    due = Conversation.objects.filter(notice_due=True)
    rested = Bot.objects.filter(Q(noticed_at=None) | Q(noticed_at__lt=now - _BETWEEN_NOTICES))
    for bot in rested.filter(pk__in=due.values("bot")):
        with transaction.atomic():
            free = due.filter(bot=bot).select_for_update(skip_locked=True, no_key=True)
            count = due.filter(pk__in=free.values("pk")).update(notice_due=False)
            if not (count and rested.filter(pk=bot.pk).update(noticed_at=now)):
                transaction.set_rollback(True)
            elif bot.inbox_notices:
                _notify(bot, count)


def _notify(bot: Bot, count: int) -> None:
    staff = staff_replies.staff_for(Bot.objects.filter(pk=bot.pk))
    for chat in bot.staff_chats.filter(user__in=staff):
        if chat.chat_id:
            with languages.speaking(chat.language):
                replies.say(bot, chat.chat_id, _text(bot, count))


def _text(bot: Bot, count: int) -> str:
    lines = [_("People who have written to %(bot)s: %(count)d") % {"bot": bot, "count": count}]
    if settings.PUBLIC_URL:
        lines.append(settings.PUBLIC_URL + address(Conversation, bot=bot.pk))
    return markup.escape("\n".join(lines))
