"""Groups and channels as subscribers."""

from django.db import transaction

from broadcasts.bot import admission_decisions
from broadcasts.bot.telegram_setup import ask
from broadcasts.botapi.json_types import Json
from broadcasts.team.actors import Actor
from subscribers import admission, consent, erasure
from subscribers.errors import Refusal
from subscribers.models import Bot, ChatType, Reachability, Subscriber
from subscribers.phrases import gettext as _


def may_post(chat: Json, member: Json) -> bool:
    if chat["type"] == "channel":
        return bool(member.get("can_post_messages"))
    if member["status"] == "restricted":
        return bool(member.get("is_member") and member.get("can_send_messages"))
    if member["status"] == "member":
        return chat.get("permissions", {}).get("can_send_messages", True)
    return member["status"] in ("administrator", "creator")


def add(bot: Bot, address: str, topic_id: int | None, actor: Actor) -> Subscriber:
    """Adds a group or channel by its id, @name or t.me address."""
    actor.require("subscribers.add_subscriber", bot)
    name = address.strip().rstrip("/").rpartition("/")[2].removeprefix("@")
    chat = ask(bot.token, "getChat", chat_id=name if name.lstrip("-").isdigit() else f"@{name}")
    if chat["type"] == "private":
        raise Refusal(_("That is a person. People subscribe through the bot, or are imported."))
    member = ask(bot.token, "getChatMember", chat_id=chat["id"], user_id=bot.telegram_id)
    if not may_post(chat, member):
        raise Refusal(_("%s may not post there: add it to the chat with that right.") % bot)
    if topic_id and not chat.get("is_forum"):
        raise Refusal(_("That chat has no topics."))
    fields = {
        "chat_type": ChatType.CHANNEL if chat["type"] == "channel" else ChatType.GROUP,
        "first_name": chat.get("title", ""),
        "username": chat.get("username", ""),
        "topic_id": topic_id,
    }
    with transaction.atomic():
        if admission.is_banned(bot, chat["id"]):
            raise Refusal(_("That chat is banned. Lift the ban first."))
        erasure.forget(bot, chat["id"])
        subscriber, is_new = bot.subscribers.update_or_create(chat_id=chat["id"], defaults=fields)
        cause = consent.Cause.now(actor.route, actor.user_id)
        consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
        if is_new:
            consent.notify_listeners(
                consent.Change([subscriber.pk], consent.Kind.SUBSCRIBED, cause)
            )
        elif subscriber.admission:
            admission_decisions.accept(subscriber, actor)
        elif not subscriber.joined_by:
            consent.subscribe(subscriber, cause)
    return subscriber
