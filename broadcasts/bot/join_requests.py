"""What a request to join comes to: a /start, or a group's or channel's adding of the bot."""

import re
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from broadcasts import registry
from broadcasts.bot import chats, connections, preferences, replies
from broadcasts.botapi.json_types import Json
from broadcasts.composing import personalisation
from subscribers import admission, consent, erasure, languages, sign_up_links
from subscribers.errors import Refusal
from subscribers.models import Admission, Bot, ChatType, Reachability, SignUpLink, Subscriber

_CODE = re.compile(r"[\w-]{1,64}", re.ASCII)


class Result(Enum):
    JOINED = auto()
    WAS_SUBSCRIBED = auto()
    WAITING = auto()
    UNINVITED = auto()
    IGNORED = auto()  # they are banned, or are known to have left since


class Arrival(NamedTuple):
    result: Result
    link: SignUpLink | None = None

    @property
    def is_subscribed(self) -> bool:
        return self.result in (Result.JOINED, Result.WAS_SUBSCRIBED)


def arrive(
    subscriber: Subscriber, code: str, cause: consent.Cause, erased_at: datetime | None = None
) -> Arrival:
    """`subscriber` must be locked. `erased_at` is for someone who returns after an erasure."""
    bot, was_subscribed = subscriber.bot, subscriber.subscribed
    if subscriber.admission == Admission.BANNED:
        return Arrival(Result.IGNORED)
    is_free_to_join = not bot.is_closed or admission.is_inside(subscriber, bot)
    removed_at = None
    if not is_free_to_join:
        if consent.is_overtaken(subscriber, "subscribed", cause):
            return Arrival(Result.IGNORED)
        removed_at = erased_at or admission.removed_at(subscriber)
    link, connect_link = None, None
    if connections.is_code(code):
        connect_link = connections.use(subscriber, code, cause, removed_at)
        _say_if_connected(subscriber, code)
    else:
        link = _follow(subscriber, code, cause, removed_at)

    if not (is_free_to_join or (connect_link and connections.admits(connect_link))):
        by_invitation = (
            bot.joining == Bot.Joining.INVITATION and subscriber.chat_type == ChatType.PRIVATE
        )
        if not by_invitation or (subscriber.admission and not link):
            admission.ask(subscriber, cause, link)
            if connect_link:
                connections.give_tags(connect_link, subscriber)
            return Arrival(Result.WAITING)
        if not link:
            return Arrival(Result.UNINVITED)
    admission.stop_waiting(subscriber)
    # Before the tags, which start automations only for a subscriber.
    holds = consent.subscribe(subscriber, cause)
    if link:
        sign_up_links.give_tags(link, subscriber, cause)
    if connect_link:
        connections.give_tags(connect_link, subscriber)
    if not holds:
        return Arrival(Result.IGNORED)
    if link and not was_subscribed:
        sign_up_links.note_joining(link, subscriber, cause)
    return Arrival(Result.WAS_SUBSCRIBED if was_subscribed else Result.JOINED, link)


def _say_if_connected(subscriber: Subscriber, code: str) -> None:
    with languages.speaking(subscriber.language):
        if subscriber.chat_type != ChatType.PRIVATE:
            words = _("This link works only in a private chat. Please open it there.")
        elif connections.has_used(subscriber, code):
            words = _("This chat is connected to your account.")
        else:
            words = _(
                "This link has expired, has been used or is incomplete, so it connected nothing. "
                "Please get a new one where you got this one."
            )
    replies.say_unless_queued(subscriber.bot, subscriber.chat_id, words)


def _follow(
    subscriber: Subscriber, code: str, cause: consent.Cause, removed_at: datetime | None
) -> SignUpLink | None:
    """The link of that code, if it works. A code that is no link's still names their source."""
    if not _CODE.fullmatch(code):
        return None
    link = subscriber.bot.links.filter(code=code).first()
    if link and not sign_up_links.use(link, cause, removed_at):
        return None
    if not chats.has_ever_joined(subscriber):
        subscriber.source = code
        subscriber.save(update_fields=["source"])
    return link


def start(bot: Bot, message: Json, code: str, cause: consent.Cause) -> None:
    """A /start, by a person or in a group."""
    erased_at = erasure.erased_at(bot, message["chat"]["id"]) if bot.is_closed else None
    with transaction.atomic():
        connections.lock_chats(bot, message["chat"]["id"], code)
        if not (subscriber := chats.meet(bot, message, cause, joins=True)):
            return
        subscriber.bot = bot
        consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
        arrival = arrive(subscriber, code, cause, erased_at)
        # Nothing is kept of a stranger, and an erasure is not forgotten.
        transaction.set_rollback(arrival.result is Result.UNINVITED)
    if not arrival.is_subscribed:
        explain(subscriber, arrival.result)
    elif subscriber.chat_type != ChatType.PRIVATE:
        if arrival.result is Result.JOINED:
            _greet_group(subscriber)
    else:
        has_joined = arrival.result is Result.JOINED
        has_reply = call_greeters(subscriber, cause.at, has_joined, arrival.link)
        # A program that relays has greeted them itself, so only words that staff wrote follow.
        greets = cause.relayed_id is None or bot.welcome_text
        if greets and not has_reply:
            _welcome(subscriber)


def explain(subscriber: Subscriber, result: Result) -> None:
    """Tells someone why they are not in."""
    with languages.speaking(subscriber.language):
        if result is Result.UNINVITED:
            words = _("You need a valid invitation link to join. Please ask for a new one.")
        elif result is Result.WAITING:
            words = _("Your request to join is waiting for approval. You will be told here.")
        else:
            return
    replies.say_unless_queued(subscriber.bot, subscriber.chat_id, words)


def greet_accepted(subscriber: Subscriber, asked_at: datetime, link: SignUpLink | None) -> None:
    """What their /start would have brought in an open audience."""
    bot = subscriber.bot
    if subscriber.chat_type == ChatType.GROUP:
        _greet_group(subscriber)
    if subscriber.chat_type != ChatType.PRIVATE:
        return
    with languages.speaking(subscriber.language):
        replies.say(bot, subscriber.chat_id, _("Your request to join was accepted."))
    has_reply = call_greeters(subscriber, asked_at, True, link)
    if not has_reply and bot.receives_updates and (bot.owns_updates or bot.welcome_text):
        _welcome(subscriber)


def notify_declined(subscriber: Subscriber) -> None:
    if subscriber.chat_type == ChatType.PRIVATE:
        with languages.speaking(subscriber.language):
            replies.say(subscriber.bot, subscriber.chat_id, _("Your request to join was declined."))


def call_greeters(
    subscriber: Subscriber, at: datetime, has_joined: bool, link: SignUpLink | None
) -> bool:
    """Every greeter hears of the arrival. Returns whether one is about to reply."""
    have_replied = [greet(subscriber, at, has_joined, link) for greet in registry.added().greeters]
    return any(have_replied)


def _greet_group(group: Subscriber) -> None:
    with languages.speaking(group.language):
        replies.say(group.bot, group.chat_id, _("This group is subscribed."))


def _welcome(subscriber: Subscriber) -> None:
    bot = subscriber.bot
    with languages.speaking(subscriber.language):
        try:
            own = personalisation.render(
                bot.welcome_text, personalisation.values_of(subscriber, bot)
            )
        except Refusal:
            own = ""
        text, buttons = (own, []) if own else preferences.welcome(subscriber)
    replies.say(bot, subscriber.chat_id, text, buttons)
