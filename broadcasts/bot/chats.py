"""Finds or makes the subscriber whom an update is about."""

from datetime import UTC, datetime

from broadcasts.botapi.json_types import Json
from broadcasts.models import Update
from subscribers import admission, consent, erasure, languages
from subscribers.models import Bot, ChatType, Route, Subscriber
from subscribers.rows import assign


class OutOfTurn(Exception):
    """What an update means depends on an earlier one, which has not been handled yet."""


def cause_of(update: Update, event: Json) -> consent.Cause:
    at = datetime.fromtimestamp(event["date"], UTC) if "date" in event else update.received_at
    if update.is_relayed:
        # A date in the future would outrank every opt-out until then.
        return consent.Cause(Route.BOT, min(at, update.received_at), relayed_id=update.update_id)
    return consent.Cause(Route.BOT, at, update.update_id)


def meet(bot: Bot, event: Json, cause: consent.Cause, joins: bool) -> Subscriber | None:
    """A new subscriber has not joined yet.

    An erased one returns only by joining again, and an invitation-only bot lists nobody otherwise.
    """
    chat = event["chat"]
    if type(chat["id"]) is not int or not 0 < abs(chat["id"]) < 2**53:
        raise ValueError("not a chat id")
    # Locked before the look at erasures, so that one which is under way is seen.
    locked = Subscriber.objects.select_for_update(no_key=True)
    subscriber = locked.filter(bot=bot, chat_id=chat["id"]).first()
    if not (subscriber or joins) and bot.joining == Bot.Joining.INVITATION:
        return None
    if not subscriber and (erased_at := erasure.erased_at(bot, chat["id"])):
        if not joins or cause.at < erased_at.replace(microsecond=0):
            return None
        if erasure.is_banned(bot, chat["id"]):
            return None
        erasure.forget(bot, chat["id"])
    kind = {"private": ChatType.PRIVATE, "channel": ChatType.CHANNEL}.get(chat["type"])
    profile: dict[str, object] = {
        "chat_type": kind or ChatType.GROUP,
        "first_name": _cut(chat.get("first_name") or chat.get("title", "")),
        "last_name": _cut(chat.get("last_name", "")),
        "username": _cut(chat.get("username", "")),
    }
    first = {"subscribed": False, "joined_at": cause.at, "joined_by": "", "has_given_name": False}
    spoken = ""
    if kind == ChatType.PRIVATE:
        spoken = languages.code(_cut(event.get("from", {}).get("language_code") or ""))
    if not subscriber:
        subscriber, _new = locked.get_or_create(
            bot=bot, chat_id=chat["id"], defaults=profile | first | {"language": spoken}
        )
    profile["language"] = subscriber.language or spoken
    if subscriber.keeps_name:
        profile["first_name"] = subscriber.first_name or profile["first_name"]
        profile["last_name"] = subscriber.last_name
    elif profile["first_name"] != subscriber.first_name:
        profile["has_given_name"] = False
    if changed := [name for name, value in profile.items() if getattr(subscriber, name) != value]:
        assign(subscriber, profile)
        subscriber.save(update_fields=changed)
    return subscriber


def meet_leaver(update: Update, message: Json, cause: consent.Cause) -> Subscriber | None:
    """Nothing would remember a stranger's opt-out, so it must not overtake their /start."""
    bot = update.bot
    earlier = Update.objects.filter(bot=bot, handled_at=None, pk__lt=update.pk)
    theirs = earlier.filter(payload__message__chat__id=message["chat"]["id"])
    # Before the look for the subscriber, whom that update may store at any moment.
    is_early = bot.joining == Bot.Joining.INVITATION and theirs.exists()
    if not (subscriber := meet(bot, message, cause, joins=False)) and is_early:
        raise OutOfTurn
    return subscriber


def meet_insider(bot: Bot, event: Json, cause: consent.Cause) -> Subscriber | None:
    """Nobody if they wait, are banned, or are outside a closed audience."""
    if bot.is_closed and not bot.subscribers.filter(chat_id=event["chat"]["id"]).exists():
        return None
    subscriber = meet(bot, event, cause, joins=False)
    return subscriber if subscriber and admission.is_inside(subscriber, bot) else None


def is_by_banned(bot: Bot, event: Json) -> bool:
    """Whether a banned person acted in a group or channel, which they could make to read along."""
    person_id = event.get("from", {}).get("id")
    return person_id is not None and admission.is_banned(bot, person_id)


def tapped_in(query: Json) -> int:
    """The chat's id. A tap that comes without its message counts as made in the person's own."""
    message: Json = query.get("message") or {}
    return (message.get("chat") or query["from"])["id"]


def tapped_message(query: Json) -> int | None:
    return (query.get("message") or {}).get("message_id")


def has_ever_joined(subscriber: Subscriber) -> bool:
    return bool(subscriber.joined_by)


def _cut(text: str) -> str:
    """Cut and not refused, because the update may be an opt-out."""
    return text[: Subscriber.TEXT_LENGTH]
