"""Links a staff member to their own chat with a bot, by a one-time link or a code sent there."""

import secrets
from contextlib import AbstractContextManager
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.utils import translation

from broadcasts.bot import replies, telegram_setup
from broadcasts.composing import markup
from broadcasts.models import StaffChat
from broadcasts.team.actors import Actor
from subscribers import clock, keys, languages
from subscribers.errors import Refusal
from subscribers.models import Bot, Route
from subscribers.phrases import gettext as _

_VALID_FOR = timedelta(minutes=15)
_MOST_WRONG_CODES = 5


def chat_of(user: User, bot: Bot) -> int | None:
    return bot.staff_chats.filter(user=user).values_list("chat_id", flat=True).first()


def actor_in(bot: Bot, chat_id: int) -> Actor | None:
    linked = bot.staff_chats.filter(chat_id=chat_id, user__is_active=True).first()
    return Actor.of_user(Route.BOT, linked.user) if linked else None


def note_language(user: User, language: str) -> None:
    StaffChat.objects.filter(user=user).update(language=language)


def speaking_in(bot: Bot, chat_id: int | None) -> AbstractContextManager[None]:
    """Translate into the language of whoever has linked this chat."""
    linked = bot.staff_chats.filter(chat_id=chat_id).first() if chat_id else None
    return languages.speaking(linked.language if linked else "")


def offer_code(user: User, bot: Bot) -> str:
    """What follows /start, to link the chat that sends it."""
    code = StaffChat.CODE_PREFIX + secrets.token_urlsafe(24)
    _expect(user, bot, code, sent_to=None)
    return code


def accept_link(bot: Bot, chat_id: int, code: str) -> None:
    waiting = bot.staff_chats.filter(code=keys.keyed_hash(code), code_expires_at__gt=clock.now())
    if row := waiting.select_for_update().first():
        _link(row, chat_id)
        name = markup.escape(row.user.get_username())
        with languages.speaking(row.language):
            replies.say(bot, chat_id, _("This chat is now linked to %s in Telecast.") % name)
    else:
        with speaking_in(bot, chat_id):
            replies.say(bot, chat_id, _("This link has expired or was used. Make a new one."))


def send_code(user: User, bot: Bot, chat_id: int) -> None:
    code = f"{secrets.randbelow(10**6):06}"
    telegram_setup.ask(
        bot.token, "sendMessage", chat_id=chat_id, text=_("Your Telecast code is %s.") % code
    )
    _expect(user, bot, code, sent_to=chat_id)


def accept_code(user: User, bot: Bot, code: str) -> None:
    waiting = bot.staff_chats.filter(
        user=user, code_expires_at__gt=clock.now(), wrong_codes__lt=_MOST_WRONG_CODES
    )
    if not waiting.update(wrong_codes=F("wrong_codes") + 1):
        raise Refusal(_("The code has expired, or was mistyped too often: ask for a new one."))
    row = bot.staff_chats.get(user=user)
    if not row.code_sent_to or not secrets.compare_digest(row.code, keys.keyed_hash(code.strip())):
        raise Refusal(_("That is not the code that was sent."))
    _link(row, row.code_sent_to)


def _expect(user: User, bot: Bot, code: str, sent_to: int | None) -> None:
    pending = {
        "code": keys.keyed_hash(code),
        "code_expires_at": clock.now() + _VALID_FOR,
        "code_sent_to": sent_to,
        "wrong_codes": 0,
        "language": translation.get_language(),
    }
    StaffChat.objects.update_or_create(user=user, bot=bot, defaults=pending)


@transaction.atomic
def _link(row: StaffChat, chat_id: int) -> None:
    row.bot.staff_chats.filter(chat_id=chat_id).update(chat_id=None)
    row.chat_id, row.code, row.code_expires_at, row.code_sent_to = chat_id, "", None, None
    row.save()
