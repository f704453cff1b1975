"""Adds a group or channel, and stops posting there."""

from django.db import transaction

from broadcasts.bot import admission_decisions
from broadcasts.bot.telegram_setup import ask
from broadcasts.features.channels import checks, rights
from broadcasts.sending import leavers
from broadcasts.team.actors import Actor
from subscribers import admission, consent, erasure
from subscribers.errors import Refusal
from subscribers.models import Bot, Reachability, Subscriber
from subscribers.phrases import gettext as _


def add(bot: Bot, address: str, topic_id: int | None, actor: Actor) -> Subscriber:
    """Adds a group or channel by its id, @name or t.me address."""
    actor.require("subscribers.add_subscriber", bot)
    name = address.strip().rstrip("/").rpartition("/")[2].removeprefix("@")
    chat = ask(bot.token, "getChat", chat_id=name if name.lstrip("-").isdigit() else f"@{name}")
    if chat["type"] == "private":
        raise Refusal(_("That is a person. People subscribe through the bot, or are imported."))
    member = ask(bot.token, "getChatMember", chat_id=chat["id"], user_id=bot.telegram_id)
    if not rights.may_post(chat, member):
        raise Refusal(_("%s may not post there: add it to the chat with that right.") % bot)
    if topic_id and not chat.get("is_forum"):
        raise Refusal(_("That chat has no topics."))
    fields = rights.profile(chat) | {"topic_id": topic_id}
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
        elif not subscriber.subscribed:
            consent.subscribe(subscriber, cause)
    checks.check(subscriber)
    return subscriber


@transaction.atomic
def stop(chat: Subscriber, actor: Actor) -> None:
    actor.require("subscribers.change_subscriber", chat.bot)
    leavers.unsubscribe(chat, consent.Cause.now(actor.route, actor.user_id))
