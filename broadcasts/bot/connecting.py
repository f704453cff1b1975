"""Connects bots to Telegram: their tokens, and how they get updates."""

from typing import Any

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from broadcasts.botapi import tokens
from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Verdict
from broadcasts.models import AuditEntry
from broadcasts.runtime import telegram_client
from broadcasts.sending import senders
from broadcasts.team.actors import Actor
from subscribers import keys
from subscribers.errors import Refusal
from subscribers.models import Bot

UPDATE_KINDS = ["message", "callback_query", "my_chat_member"]


def ask(token: str, method: str, **params: object) -> Any:
    outcome = telegram_client.call_once(token, method, params)
    if outcome.verdict in (Verdict.NEVER_LEFT, Verdict.UNKNOWN):
        raise Refusal(_("The Telegram API cannot be reached: %s.") % outcome.description)
    if outcome.verdict is Verdict.TOKEN_REVOKED:
        raise Refusal(_("Telegram does not accept this token: copy it again from BotFather."))
    if not outcome.accepted:
        raise Refusal(_("Telegram answered: %s.") % outcome.description)
    return outcome.result


def identify(token: str) -> Json:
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
def save_token(identity: Json, actor: Actor, **fields: object) -> Bot:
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
