"""What the bot does when a person writes a command or taps one of its buttons."""

import re

from django.utils.translation import gettext as _

from broadcasts.automations import keywords, triggers
from broadcasts.bot import chats, listening, menu, preferences, replies, staff_chats, staff_commands
from broadcasts.botapi.json_types import Json
from broadcasts.composing import links, personalising
from broadcasts.conversations import keeping
from broadcasts.models import Update
from broadcasts.sending import leavers
from subscribers import consent, languages, tagging
from subscribers.errors import Refusal
from subscribers.models import Bot, Reachability, SignUpLink, Subscriber

_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)
_CODE = re.compile(r"[\w-]{1,64}", re.ASCII)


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
    if command == "broadcast":
        staff_commands.propose(update, message)
    elif is_link_code:
        staff_chats.accept_link(bot, message["chat"]["id"], argument)
    elif command == "help":
        _help(bot, message)
    else:
        cause = chats.cause_of(update, message)
        if subscriber := chats.meet(bot, message, cause, joins=command == "start"):
            with languages.speaking(subscriber.language):
                _obey(subscriber, command, argument, cause)


def edited(update: Update, message: Json) -> None:
    """An edit gives no command and starts nothing."""
    bot, text = update.bot, message.get("text", "").strip()
    if not bot.has_inbox or message["chat"]["type"] != "private" or _COMMAND.fullmatch(text):
        return
    if subscriber := chats.meet(bot, message, chats.cause_of(update, message), joins=False):
        keeping.keep(update, {"edit_date": None} | message, subscriber, opens=True)


def _listen(update: Update, message: Json) -> None:
    """To what is none of the bot's own commands."""
    bot, text = update.bot, message.get("text", "")
    wanting, says_stop = triggers.listening_for(bot, text), listening.asks_to_stop(bot, text)
    if not (wanting or says_stop or bot.has_inbox):
        return
    cause = chats.cause_of(update, message)
    if not (subscriber := chats.meet(bot, message, cause, joins=False)):
        return
    if subscriber.reachability != Reachability.REACHABLE:
        consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
    if wanting:
        triggers.wrote_keyword(subscriber, cause.at, wanting)
        if not subscriber.subscribed and not update.is_relayed:
            with languages.speaking(subscriber.language):
                words = _("You are unsubscribed. Send /start to return.")
                replies.say(bot, subscriber.chat_id, words)
    is_answered = bool(wanting) or (update.is_relayed and text.startswith("/"))
    if says_stop and subscriber.subscribed:
        listening.offer_to_leave(bot, subscriber)
        is_answered = True
    if bot.has_inbox:
        kept = keeping.keep(update, message, subscriber, opens=not is_answered)
        if kept and not is_answered:
            listening.acknowledge(bot, kept)


def said_in_group(update: Update, message: Json) -> None:
    """Only /start counts there, and other bots' commands reach this one too."""
    bot, written = update.bot, _COMMAND.fullmatch(message.get("text", "").strip())
    if not written or written[1].lower() != "start":
        return
    if written[2] and written[2].lower() != bot.username.lower():
        return
    cause = chats.cause_of(update, message)
    if not (group := chats.meet(bot, message, cause, joins=True)):
        return
    was_subscribed = group.subscribed
    consent.set_reachability(group, Reachability.REACHABLE, cause)
    holds, _link = _join(group, written[3] or "", cause)
    if holds and not was_subscribed:
        with languages.speaking(group.language):
            replies.say(bot, group.chat_id, _("This group is subscribed."))


def tapped(update: Update, query: Json) -> None:
    bot, chat_id = update.bot, query["from"]["id"]
    owner, _colon, choice = query.get("data", "").partition(":")
    if update.is_relayed and owner != "telecast":
        return  # a tap can be answered only once, and this one is the other program's
    replies.queue(bot, chat_id, "answerCallbackQuery", callback_query_id=query["id"])
    if owner != "telecast" or query.get("message", {}).get("chat", {}).get("id") != chat_id:
        return
    if choice.startswith(("send:", "drop:")):
        if not update.is_relayed:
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
        _start(subscriber, argument, cause)
    elif command == "stop":
        if leavers.unsubscribe(subscriber, cause):
            replies.say(bot, subscriber.chat_id, _("You are unsubscribed. Send /start to return."))
    elif command == "timezone":
        preferences.type_time_zone(subscriber, argument, cause)
    else:
        preferences.show(subscriber)


def _start(subscriber: Subscriber, code: str, cause: consent.Cause) -> None:
    bot, was_subscribed = subscriber.bot, subscriber.subscribed
    holds, link = _join(subscriber, code, cause)
    if not holds:
        return
    is_answered = triggers.pressed_start(subscriber, cause.at, not was_subscribed, link)
    # A program that relays has greeted them itself, so only words that staff wrote follow.
    greets = cause.relayed_id is None or bot.welcome_text
    if greets and not is_answered:
        replies.say(bot, subscriber.chat_id, _welcome(bot, subscriber))


def _join(
    subscriber: Subscriber, code: str, cause: consent.Cause
) -> tuple[bool, SignUpLink | None]:
    """Returns whether they are subscribed, and the link that they opened."""
    is_code = bool(_CODE.fullmatch(code))
    if is_code and not chats.has_ever_joined(subscriber):
        subscriber.source = code
        subscriber.save(update_fields=["source"])
    # Before the tags, which start automations only for a subscriber.
    holds = consent.subscribe(subscriber, cause)
    link = subscriber.bot.links.filter(code=code).first() if is_code else None
    if link:
        # Opening a topic's link is their own choice, so it can undo their leaving of that topic.
        for topic in link.tags.filter(public=True):
            consent.choose_topic(subscriber, topic, True, cause)
        private = [(subscriber.pk, tag.pk) for tag in link.tags.filter(public=False)]
        tagging.change(add=private, origin=tagging.Origin.OWN)
    return holds, link


def _help(bot: Bot, message: Json) -> None:
    chat_id = message["chat"]["id"]
    known = bot.subscribers.filter(chat_id=chat_id).values_list("language", flat=True).first()
    with languages.speaking(known or message.get("from", {}).get("language_code") or ""):
        lines = [f"/{name} – {words}" for name, words in menu.COMMANDS.items()]
        replies.say(bot, chat_id, "\n".join(lines))


def _welcome(bot: Bot, subscriber: Subscriber) -> str:
    standard = _("You are subscribed. Send /settings to choose what you get, or /stop to leave.")
    try:
        return (
            personalising.render(bot.welcome_text, personalising.values_of(subscriber, bot))
            or standard
        )
    except Refusal:
        return standard
