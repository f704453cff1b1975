"""What the bot does when a person writes a command or taps one of its buttons."""

import re

from django.utils.translation import gettext as _

from broadcasts.bot import (
    chats,
    joining,
    listening,
    menu,
    preferences,
    replies,
    staff_chats,
    staff_commands,
)
from broadcasts.botapi.json_types import Json
from broadcasts.composing import unsubscribe_button
from broadcasts.features.automations import keywords, triggers
from broadcasts.features.inbox import message_store
from broadcasts.models import Update
from broadcasts.sending import leavers
from subscribers import admission, consent, erasure, languages
from subscribers.models import Admission, Bot, Reachability, Subscriber

_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)


def said(update: Update, message: Json) -> None:
    written = _COMMAND.fullmatch(message.get("text", "").strip())
    if not written or written[1].lower() not in keywords.OWN_COMMANDS:
        _listen(update, message)
        return
    bot, command, argument = update.bot, written[1].lower(), written[3] or ""
    is_link_code = command == "start" and argument.startswith(staff_chats.CODE_PREFIX)
    # Whoever relays could pose as staff, and their program has a /help of its own.
    if update.is_relayed and (is_link_code or command in ("broadcast", "help")):
        return
    cause = chats.cause_of(update, message)
    if command == "stop" or (command, argument) == ("start", unsubscribe_button.START_CODE):
        if subscriber := chats.meet_leaver(update, message, cause):
            _stop(subscriber, cause)
        elif not erasure.erased_at(bot, message["chat"]["id"]):
            words = _unsubscribed(message.get("from", {}).get("language_code") or "")
            replies.say_unless_queued(bot, message["chat"]["id"], words)
    elif command == "start" and not is_link_code:
        joining.start(bot, message, argument, cause)
    elif admission.is_banned(bot, message["chat"]["id"]):
        return
    elif command == "broadcast":
        staff_commands.propose(update, message)
    elif is_link_code:
        staff_chats.accept_link(bot, message["chat"]["id"], argument)
    elif command == "help":
        _help(bot, message)
    elif subscriber := chats.meet_insider(bot, message, cause):
        _offer_settings(subscriber, command, argument, cause)


def edited(update: Update, message: Json) -> None:
    """An edit gives no command and starts nothing."""
    bot, text = update.bot, message.get("text", "").strip()
    if not bot.has_inbox or message["chat"]["type"] != "private" or _COMMAND.fullmatch(text):
        return
    if subscriber := chats.meet_insider(bot, message, chats.cause_of(update, message)):
        message_store.keep(update, {"edit_date": None} | message, subscriber, opens=True)


def _listen(update: Update, message: Json) -> None:
    """To what is none of the bot's own commands."""
    bot, text = update.bot, message.get("text", "")
    wanting, says_stop = triggers.listening_for(bot, text), listening.asks_to_stop(bot, text)
    if not (wanting or says_stop or bot.has_inbox):
        return
    cause = chats.cause_of(update, message)
    if not (subscriber := chats.meet_insider(bot, message, cause)):
        return
    if subscriber.reachability != Reachability.REACHABLE:
        consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
    is_answered = update.is_relayed and text.startswith("/")
    if wanting:
        is_answered |= triggers.wrote_keyword(subscriber, cause.at, wanting)
        if not subscriber.subscribed and not update.is_relayed:
            replies.say(bot, subscriber.chat_id, _unsubscribed(subscriber.language))
    if says_stop and subscriber.subscribed:
        listening.offer_to_leave(bot, subscriber)
        is_answered = True
    if bot.has_inbox:
        kept = message_store.keep(update, message, subscriber, opens=not is_answered)
        if kept and not is_answered:
            listening.acknowledge(bot, kept)


def said_in_group(update: Update, message: Json) -> None:
    """Only /start counts there, and other bots' commands reach this one too."""
    bot, written = update.bot, _COMMAND.fullmatch(message.get("text", "").strip())
    if not written or written[1].lower() != "start" or written[3] == unsubscribe_button.START_CODE:
        return
    if written[2] and written[2].lower() != bot.username.lower():
        return
    if not chats.is_by_banned(bot, message):
        joining.start(bot, message, written[3] or "", chats.cause_of(update, message))


def tapped(update: Update, query: Json) -> None:
    bot, chat_id = update.bot, query["from"]["id"]
    owner, _colon, choice = query.get("data", "").partition(":")
    if update.is_relayed and owner != "telecast":
        return  # a tap can be answered only once, and this one is the other program's
    replies.queue(bot, chat_id, "answerCallbackQuery", callback_query_id=query["id"])
    if owner != "telecast" or chats.tapped_in(query) != chat_id:
        return
    if choice.startswith(("send:", "drop:")):
        if not update.is_relayed and not admission.is_banned(bot, chat_id):
            staff_commands.decide(bot, query, choice)
    elif subscriber := bot.subscribers.filter(chat_id=chat_id).first():
        cause = chats.cause_of(update, query)
        with languages.speaking(subscriber.language):
            if query["data"] == unsubscribe_button.CALLBACK:
                _stop(subscriber, cause)
            elif admission.is_inside(subscriber, bot):
                preferences.choose(subscriber, choice, chats.tapped_message(query), cause)


def _stop(subscriber: Subscriber, cause: consent.Cause) -> None:
    """It is stored for a listed outsider too, since it must hold if they are let in later."""
    consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
    if leavers.unsubscribe(subscriber, cause) and subscriber.admission != Admission.BANNED:
        replies.say(subscriber.bot, subscriber.chat_id, _unsubscribed(subscriber.language))


def _unsubscribed(language: str) -> str:
    with languages.speaking(language):
        return _("You are unsubscribed. Send /start to return.")


def _offer_settings(
    subscriber: Subscriber, command: str, argument: str, cause: consent.Cause
) -> None:
    consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
    with languages.speaking(subscriber.language):
        if command == "timezone":
            preferences.type_time_zone(subscriber, argument, cause)
        else:
            preferences.show(subscriber)


def _help(bot: Bot, message: Json) -> None:
    chat_id = message["chat"]["id"]
    known = bot.subscribers.filter(chat_id=chat_id).first()
    is_inside = admission.is_inside(known, bot) if known else not bot.is_closed
    if not is_inside:
        return
    chosen = known.language if known else ""
    with languages.speaking(chosen or message.get("from", {}).get("language_code") or ""):
        lines = [f"/{name} – {words}" for name, words in menu.COMMANDS.items()]
        replies.say(bot, chat_id, "\n".join(lines))
