"""What the bot says of its own accord about the inbox: to the person, and to staff."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from broadcasts.automations import keywords
from broadcasts.bot import replies
from broadcasts.composing import links, markup
from broadcasts.conversations import answering
from broadcasts.models import Conversation, Incoming
from broadcasts.runtime.admin_urls import address
from subscribers import languages
from subscribers.models import Bot, Subscriber

_BETWEEN_NOTICES = timedelta(minutes=5)
# Any of them counts for everyone, since an app's language is often not the one that is typed.
_WAYS_TO_SAY_STOP = {
    "en": "stop, unsubscribe",
    "zh": "退订, 取消订阅, 停止, 退訂, 取消訂閱",
    "ru": "стоп, отписаться, отписка",
    "es": "baja, darme de baja, darse de baja, cancelar suscripción, detener",
    "pt": "parar, pare, descadastrar, cancelar inscrição",
    "de": "stopp, abmelden, abbestellen",
    "fr": "arrêter, désabonner, se désabonner, me désabonner, désinscrire",
    "ar": "توقف, إيقاف, إلغاء الاشتراك, الغاء الاشتراك",
    "fa": "لغو اشتراک, لغو عضویت",
    "tr": "dur, durdur, abonelikten çık, ABONELİKTEN ÇIK",
    "id": "berhenti, berhenti berlangganan",
    "uk": "відписатися, відписатись",
}
_STOP_KEYS = {
    keywords.key_of(word, "bot") for ways in _WAYS_TO_SAY_STOP.values() for word in ways.split(",")
}


def asks_to_stop(bot: Bot, text: str) -> bool:
    return keywords.key_of(text, bot.username) in _STOP_KEYS


def offer_to_leave(bot: Bot, subscriber: Subscriber) -> None:
    button = links.unsubscribe_button(subscriber.pk, subscriber.language, True)
    with languages.speaking(subscriber.language):
        words = _("To stop getting these messages, press the button.")
    replies.say(bot, subscriber.chat_id, words, [[button]])


def acknowledge(bot: Bot, row: Incoming) -> None:
    """Not in the middle of a talk with staff."""
    conversation, since = row.conversation, row.at - timedelta(hours=bot.acknowledge_hours)
    heard = filter(None, (conversation.acknowledged_at, conversation.answered_at))
    if not bot.acknowledgement or any(at > since for at in heard):
        return
    Conversation.objects.filter(pk=conversation.pk).update(acknowledged_at=row.at)
    Incoming.objects.filter(pk=row.pk).update(is_acknowledged=True)
    replies.say(bot, conversation.subscriber.chat_id, markup.escape(bot.acknowledgement))


def notify_staff(now: datetime) -> None:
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
    lines = [_("People who have written to %(bot)s: %(count)d") % {"bot": bot, "count": count}]
    if settings.PUBLIC_URL:
        lines.append(settings.PUBLIC_URL + address(Conversation, bot=bot.pk))
    staff = answering.staff_for(Bot.objects.filter(pk=bot.pk))
    for chat_id in bot.staff_chats.filter(user__in=staff).values_list("chat_id", flat=True):
        if chat_id:
            replies.say(bot, chat_id, markup.escape("\n".join(lines)))
