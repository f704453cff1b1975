"""What the bot does when a person writes a command or taps one of its buttons."""

import re

from django.utils.translation import gettext as _

from broadcasts import registry
from broadcasts.bot import (
    chats,
    join_requests,
    keywords,
    menu,
    preferences,
    replies,
    staff_chats,
    staff_commands,
    stop_words,
)
from broadcasts.botapi import notices
from broadcasts.botapi.json_types import Json
from broadcasts.composing import answer_keyboards, markup, unsubscribe_button
from broadcasts.models import StaffChat, Update
from broadcasts.sending import leavers
from subscribers import activity, admission, consent, erasure, languages
from subscribers.models import Admission, Bot, Reachability, Subscriber

COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)


def handle_message(update: Update, message: Json) -> None:
    written = COMMAND.fullmatch(message.get("text", "").strip())
    if not written or written[1].lower() not in keywords.OWN_COMMANDS:
        _listen(update, message)
        _note_activity(update, message)
        return
    # The /start by which someone joins is no activity, or every newcomer would be active.
    is_known = update.bot.subscribers.filter(chat_id=message["chat"]["id"], admission="").exists()
    _obey(update, message, written[1].lower(), written[3] or "")
    if is_known:
        _note_activity(update, message)


def _obey(update: Update, message: Json, command: str, argument: str) -> None:
    bot = update.bot
    is_link_code = command == "start" and argument.startswith(StaffChat.CODE_PREFIX)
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
        join_requests.start(bot, message, argument, cause)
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


def _listen(update: Update, message: Json) -> None:
    """Handles a message that is none of the bot's own commands."""
    bot, text = update.bot, message.get("text", "")
    responders = [each for find in registry.added().responders if (each := find(bot, text))]
    says_stop = stop_words.asks_to_stop(bot, text)
    takers = []
    if not (responders or says_stop or notices.is_one(message)):
        found = (find(bot, message["chat"]["id"]) for find in registry.added().answer_takers)
        takers = list(filter(None, found))
    if not (responders or says_stop or takers or bot.has_inbox):
        return
    cause = chats.cause_of(update, message)
    if not (subscriber := chats.meet_insider(bot, message, cause)):
        return
    if subscriber.reachability != Reachability.REACHABLE:
        consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
    if any(take(subscriber, message, cause.at) for take in takers):
        return
    has_reply = update.is_relayed and text.startswith("/")
    for respond in responders:
        has_reply |= respond(subscriber, cause.at)
    if responders and not subscriber.subscribed and not update.is_relayed:
        replies.say(bot, subscriber.chat_id, _unsubscribed(subscriber.language))
    if says_stop and subscriber.subscribed:
        stop_words.offer_to_leave(bot, subscriber)
        has_reply = True
    for listener in registry.added().message_listeners:
        listener(update, message, subscriber, has_reply)


def _note_activity(update: Update, message: Json) -> None:
    """Also where the bot has no inbox. What one member writes says nothing of a group."""
    if message["chat"]["type"] == "private" and not notices.is_one(message):
        writer = update.bot.subscribers.filter(chat_id=message["chat"]["id"], admission="")
        activity.note(writer, activity.Kind.MESSAGE, chats.cause_of(update, message).at)


def tapped(update: Update, query: Json) -> None:
    bot, chat_id = update.bot, query["from"]["id"]
    owner, _colon, choice = query.get("data", "").partition(":")
    if update.is_relayed and owner != "telecast":
        return  # a tap can get only one response, and this one is the other program's
    replies.queue(bot, chat_id, "answerCallbackQuery", callback_query_id=query["id"])
    if owner != "telecast" or chats.tapped_in(query) != chat_id:
        return
    if choice.partition(":")[0] in staff_commands.VERBS:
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
    """A stop is stored for a listed outsider too, since it must hold if they are let in later."""
    consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
    if leavers.unsubscribe(subscriber, cause) and subscriber.admission != Admission.BANNED:
        # A question may have left a keyboard. Where updates are relayed, it may be the program's.
        removal = answer_keyboards.REMOVAL if subscriber.bot.owns_updates else None
        words = _unsubscribed(subscriber.language)
        replies.say(subscriber.bot, subscriber.chat_id, words, markup=removal)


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
        lines = [f"/{name} – {markup.escape(words)}" for name, words in menu.commands(bot).items()]
        replies.say(bot, chat_id, "\n".join(lines))
