"""What the bot does when a person writes a command or taps one of its buttons."""

import re

from django.utils.translation import gettext as _

from broadcasts.bot import chats, preferences, replies, staff_chats, staff_commands
from broadcasts.botapi.json_types import Json
from broadcasts.composing import links, personalising
from broadcasts.models import Update
from broadcasts.sending import leavers
from subscribers import consent, languages
from subscribers.errors import Refusal
from subscribers.models import Bot, Reachability, Subscriber

_COMMAND = re.compile(r"/(\w+)(?:@\w+)?(?:\s+(.*))?", re.DOTALL)
_CODE = re.compile(r"[\w-]{1,64}", re.ASCII)


def said(update: Update, message: Json) -> None:
    if not (written := _COMMAND.fullmatch(message.get("text", "").strip())):
        return
    bot, command, argument = update.bot, written[1].lower(), written[2] or ""
    if command == "broadcast":
        staff_commands.propose(update, message)
    elif command == "start" and argument.startswith(staff_chats.CODE_PREFIX):
        staff_chats.accept_link(bot, message["chat"]["id"], argument)
    elif command in ("start", "stop", "settings", "timezone"):
        cause = chats.cause_of(update, message)
        if subscriber := chats.meet(bot, message, cause, joins=command == "start"):
            with languages.speaking(subscriber.language):
                _obey(subscriber, command, argument, cause)


def tapped(update: Update, query: Json) -> None:
    bot, chat_id = update.bot, query["from"]["id"]
    replies.queue(bot, chat_id, "answerCallbackQuery", callback_query_id=query["id"])
    owner, _colon, choice = query.get("data", "").partition(":")
    if owner != "telecast" or query.get("message", {}).get("chat", {}).get("id") != chat_id:
        return
    if choice.startswith(("send:", "drop:")):
        staff_commands.decide(bot, query, choice)
    elif subscriber := bot.subscribers.filter(chat_id=chat_id).first():
        cause = chats.cause_of(update, query)
        with languages.speaking(subscriber.language):
            if query["data"] == links.UNSUBSCRIBE_CALLBACK:
                _obey(subscriber, "stop", "", cause)
            else:
                preferences.choose(subscriber, choice, query["message"]["message_id"], cause)


def _obey(subscriber: Subscriber, command: str, argument: str, cause: consent.Cause) -> None:
    bot = subscriber.bot
    consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
    if command == "start":
        _apply_code(subscriber, argument)
        if consent.subscribe(subscriber, cause):
            replies.say(bot, subscriber.chat_id, _welcome(bot, subscriber))
    elif command == "stop":
        if leavers.unsubscribe(subscriber, cause):
            replies.say(bot, subscriber.chat_id, _("You are unsubscribed. Send /start to return."))
    elif command == "timezone":
        preferences.type_time_zone(subscriber, argument, cause)
    else:
        preferences.show(subscriber)


def _apply_code(subscriber: Subscriber, code: str) -> None:
    if not _CODE.fullmatch(code):
        return
    if not chats.has_ever_joined(subscriber):
        subscriber.source = code
        subscriber.save(update_fields=["source"])
    if link := subscriber.bot.links.filter(code=code).first():
        subscriber.tags.add(*link.tags.all())


def _welcome(bot: Bot, subscriber: Subscriber) -> str:
    standard = _("You are subscribed. Send /settings to choose what you get, or /stop to leave.")
    try:
        return (
            personalising.render(bot.welcome_text, personalising.values_of(subscriber)) or standard
        )
    except Refusal:
        return standard
