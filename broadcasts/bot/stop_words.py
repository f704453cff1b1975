"""The words by which people ask to stop, and the button that the bot then offers."""

from django.utils.translation import gettext as _

from broadcasts.bot import keywords, replies
from broadcasts.composing import unsubscribe_button
from subscribers import languages
from subscribers.models import Bot, Subscriber

# Any of them counts for everyone, since an app's language is often not the one that is typed.
_STOP_WORDS = {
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
    keywords.key_of(word, "bot") for listed in _STOP_WORDS.values() for word in listed.split(",")
}


def asks_to_stop(bot: Bot, text: str) -> bool:
    return keywords.key_of(text, bot.username) in _STOP_KEYS


def offer_to_leave(bot: Bot, subscriber: Subscriber) -> None:
    button = unsubscribe_button.make(bot, subscriber.pk, subscriber.language)
    with languages.speaking(subscriber.language):
        words = _("To stop getting these messages, press the button.")
    replies.say_unless_queued(bot, subscriber.chat_id, words, [[button]])
