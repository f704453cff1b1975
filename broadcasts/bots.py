"""Connects bots to Telegram: their tokens, how they get updates, and the chats they post in."""

from typing import Any

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from broadcasts import gateway
from broadcasts.actors import Actor
from broadcasts.botapi import tokens
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.models import AuditEntry, Delivery, Reason
from broadcasts.sending import senders
from subscribers import batches, clock, consent, erasure, keys
from subscribers.errors import Refusal
from subscribers.models import Bot, ChatType, Reachability, Subscriber

UPDATE_KINDS = ["message", "callback_query", "my_chat_member"]


def call(token: str, method: str, **params: Any) -> Outcome:
    outcome = gateway.call_once(token, method, params)
    if outcome.verdict in (Verdict.NEVER_LEFT, Verdict.UNKNOWN):
        raise Refusal(_("The Telegram API cannot be reached: %s.") % outcome.description)
    if outcome.verdict is Verdict.TOKEN_REVOKED:
        raise Refusal(_("Telegram does not accept this token: copy it again from BotFather."))
    return outcome


def ask(token: str, method: str, **params: Any) -> Any:
    outcome = call(token, method, **params)
    if not outcome.accepted:
        raise Refusal(_("Telegram answered: %s.") % outcome.description)
    return outcome.result


def identify(token: str) -> dict[str, Any]:
    """Checks a token with Telegram, and returns the fields of the bot that it belongs to."""
    token = token.strip()
    if not tokens.looks_like_token(token):
        raise Refusal(_("That is not a bot token, which looks like 123456:ABC-DEF…"))
    me = ask(token, "getMe")
    return {
        "telegram_id": me["id"],
        "username": me["username"],
        "name": me["first_name"],
        "encrypted_token": keys.encrypt(token),
        "token_revoked": False,
    }


@transaction.atomic
def save_token(identity: dict[str, Any], actor: Actor, **fields: Any) -> Bot:
    """Adds the bot, or replaces its token, which lets its stopped runs go on."""
    bot, is_new = Bot.objects.update_or_create(
        telegram_id=identity["telegram_id"], defaults=identity | fields
    )
    if is_new and actor.user and actor.is_limited:
        actor.user.bot_limit.bots.add(bot)
    actor.audit(AuditEntry.Action.TOKEN, bot, bot)
    transaction.on_commit(senders.wake)
    return bot


def why_no_webhook() -> str:
    return "" if settings.PUBLIC_URL else _("A webhook needs PUBLIC_URL set.")


def webhook_address(bot: Bot) -> str:
    return settings.PUBLIC_URL + reverse("webhook", args=[bot.telegram_id])


def current_webhook(bot: Bot) -> str:
    return ask(bot.token, "getWebhookInfo").get("url", "")


def tell_telegram_of_updates(bot: Bot, mode: str) -> None:
    if mode == Bot.Updates.WEBHOOK:
        if problem := why_no_webhook():
            raise Refusal(problem)
        hook = {"url": webhook_address(bot), "secret_token": bot.webhook_secret}
        ask(bot.token, "setWebhook", allowed_updates=UPDATE_KINDS, **hook)
    # Send-only leaves alone a webhook that another program has set since.
    elif mode == Bot.Updates.POLL or (
        bot.updates == Bot.Updates.WEBHOOK and current_webhook(bot) == webhook_address(bot)
    ):
        ask(bot.token, "deleteWebhook")


def switch_updates(bot: Bot, mode: str, actor: Actor) -> None:
    actor.require("subscribers.change_bot", bot)
    tell_telegram_of_updates(bot, mode)
    bot.updates, bot.lost_updates_at = mode, None
    bot.save(update_fields=["updates", "lost_updates_at"])
    actor.audit(AuditEntry.Action.BOT, bot, bot, bot.get_updates_display())


def reconsider_waiting(bot: Bot) -> None:
    """After quiet hours change, have the senders judge each waiting delivery again."""
    for run in bot.runs.filter(ended_at=None):
        waiting = run.deliveries.filter(state=Delivery.State.PENDING).exclude(reason="")
        for ids in batches.of_ids(waiting.filter(reason=Reason.QUIET_HOURS)):
            waiting.filter(pk__in=ids).update(due_at=clock.now(), reason="")
            batches.let_others_write()


def may_post(chat: dict[str, Any], member: dict[str, Any]) -> bool:
    if chat["type"] == "channel":
        return bool(member.get("can_post_messages"))
    if member["status"] == "restricted":
        return bool(member.get("is_member") and member.get("can_send_messages"))
    if member["status"] == "member":
        return chat.get("permissions", {}).get("can_send_messages", True)
    return member["status"] in ("administrator", "creator")


def add_chat(bot: Bot, address: str, topic_id: int | None, actor: Actor) -> Subscriber:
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
        erasure.forget(bot, chat["id"])
        subscriber, _new = bot.subscribers.update_or_create(chat_id=chat["id"], defaults=fields)
        cause = consent.Cause.now(actor.route, actor.user_id)
        consent.set_reachability(subscriber, Reachability.REACHABLE, cause)
    return subscriber
