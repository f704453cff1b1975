"""Connects bots to Telegram: their tokens, and how they get updates."""

import logging
from datetime import datetime
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse

from broadcasts.bot import menu
from broadcasts.botapi import tokens
from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Verdict
from broadcasts.models import AuditEntry, Heartbeat
from broadcasts.runtime import queues, telegram_client
from broadcasts.sending import senders
from broadcasts.team import changes
from broadcasts.team.actors import Actor
from subscribers import clock, keys, phrases
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _

logger = logging.getLogger(__name__)

_FIRST_KINDS = ["message", "callback_query", "my_chat_member"]  # those of the first release
UPDATE_KINDS = [*_FIRST_KINDS, "edited_message", "poll", "poll_answer"]
_LOOK_EVERY_SECONDS = 60
_RECENT_FAILURE_SECONDS = 600  # Telegram tries again at least every two minutes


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


def save_token(identity: Json, actor: Actor, **fields: object) -> Bot:
    """Adds the bot, or replaces its token, which lets its stopped runs go on."""
    with transaction.atomic():
        bot, is_new = Bot.objects.update_or_create(
            telegram_id=identity["telegram_id"], defaults=identity | fields
        )
        if is_new and actor.user and actor.is_limited:
            actor.user.bot_limit.bots.add(bot)
        actor.audit(AuditEntry.Action.TOKEN, bot, bot, changes.assigned(fields, Bot))
        transaction.on_commit(senders.wake)
        if bot.updates == Bot.Updates.WEBHOOK:
            transaction.on_commit(partial(_keep_webhook, bot))
    return bot


def _keep_webhook(bot: Bot) -> None:
    """Telegram keeps a webhook per token, so a new token has none."""
    try:
        if not current_webhook(bot):
            register_for_updates(bot, Bot.Updates.WEBHOOK)
    except Refusal as problem:
        words = _("The token is saved, but its webhook could not be set. %s") % problem
        Bot.objects.filter(pk=bot.pk).update(webhook_problem=words)
        raise Refusal(words) from None
    look_at_webhook(bot)


def why_no_webhook() -> str:
    return "" if settings.PUBLIC_URL else _("A webhook needs PUBLIC_URL set.")


def webhook_address(bot: Bot) -> str:
    return settings.PUBLIC_URL + reverse("webhook", args=[bot.telegram_id])


def current_webhook(bot: Bot) -> str:
    return ask(bot.token, "getWebhookInfo").get("url", "")


def register_for_updates(bot: Bot, mode: str) -> None:
    """Registering sets `earlier_update_kinds` on `bot`, which the caller saves with the mode."""
    if mode == Bot.Updates.WEBHOOK and (problem := why_no_webhook()):
        raise Refusal(problem)
    if mode in Bot.OWNING and not bot.owns_updates:
        kinds = ask(bot.token, "getWebhookInfo").get("allowed_updates", [])
        if not _are_ours(kinds):
            bot.earlier_update_kinds = kinds
    if bot.owns_updates and bot.earlier_update_kinds is None:
        bot.earlier_update_kinds = []  # Telegram's default

    if mode == Bot.Updates.WEBHOOK:
        hook = {"url": webhook_address(bot), "secret_token": bot.webhook_secret}
        ask(bot.token, "setWebhook", allowed_updates=UPDATE_KINDS, **hook)
    elif mode == Bot.Updates.POLL or _has_our_webhook(bot):
        ask(bot.token, "deleteWebhook")


def _has_our_webhook(bot: Bot) -> bool:
    """Send-only must leave alone a webhook that another program has set since."""
    return bot.updates == Bot.Updates.WEBHOOK and current_webhook(bot) == webhook_address(bot)


def switch_updates(bot: Bot, mode: str, actor: Actor) -> None:
    actor.require("subscribers.change_bot", bot)
    register_for_updates(bot, mode)
    bot.updates, bot.lost_updates_at, bot.webhook_problem = mode, None, ""
    bot.save(
        update_fields=["updates", "lost_updates_at", "webhook_problem", "earlier_update_kinds"]
    )
    actor.audit(AuditEntry.Action.BOT, bot, bot, phrases.of(Bot.Updates(mode).label))
    give_back_update_kinds(bot)
    keep_menu(bot)


def keep_menu(bot: Bot) -> None:
    """A bot has Telecast's menu only while Telecast runs it. `look_after_all` tries again."""
    wanted = menu.MARK if bot.owns_updates else ""
    row = Bot.objects.filter(pk=bot.pk)
    if (before := row.values_list("menu", flat=True).first()) == wanted:
        return
    try:
        for method, params in menu.calls(bot):
            ask(bot.token, method, **params)
    except Refusal as problem:
        logger.warning("The command menu of %s is not yet up to date: %s", bot, problem)
        return
    if row.filter(menu=before).update(menu=wanted):
        bot.menu = wanted
    else:  # its commands changed meanwhile, and these may have been the last to arrive
        menu.renew(bot)


def give_back_update_kinds(bot: Bot) -> None:
    """Telegram goes on discarding the kinds that Telecast left out, even for the next program.

    If Telegram cannot be reached now, `look_after_all` tries again.
    """
    if bot.owns_updates or bot.earlier_update_kinds is None:
        return
    try:
        info = ask(bot.token, "getWebhookInfo")
        # With another program's webhook in place, only that program can change the kinds.
        if _are_ours(info.get("allowed_updates", [])) and not info.get("url"):
            # Without an offset, this takes no update away from the next program.
            ask(bot.token, "getUpdates", allowed_updates=bot.earlier_update_kinds, limit=1)
    except Refusal as problem:
        logger.warning("The kinds of update of %s are not yet restored: %s", bot, problem)
        return
    Bot.objects.filter(pk=bot.pk).exclude(updates__in=Bot.OWNING).update(earlier_update_kinds=None)


def look_at_webhook(bot: Bot) -> None:
    """Notes on the bot why its updates do not arrive. Telegram drops them after a day."""
    try:
        info = ask(bot.token, "getWebhookInfo")
    except Refusal:
        return  # other checks name a bad token or an outage
    failed_ago = clock.now().timestamp() - info.get("last_error_date", 0)
    problem = ""
    if info.get("url") != webhook_address(bot):
        problem = _(
            "Its webhook points elsewhere. Check PUBLIC_URL, then save its Updates page again."
        )
    # Telegram also keeps reporting its last error after the updates have gone through.
    elif info.get("pending_update_count") and failed_ago < _RECENT_FAILURE_SECONDS:
        problem = _(
            "Telegram cannot deliver its updates, and drops them after a day, opt-outs too. "
            "It says: %s"
        ) % info.get("last_error_message", "")
    if info.get("url") == webhook_address(bot):
        _ask_for_new_kinds(bot, info.get("allowed_updates", []))
    if problem != bot.webhook_problem:
        bot.webhook_problem = problem
        Bot.objects.filter(pk=bot.pk, updates=Bot.Updates.WEBHOOK).update(webhook_problem=problem)


def _ask_for_new_kinds(bot: Bot, kinds: list[str]) -> None:
    """A webhook keeps the kinds of the release that set it. With none named, it gets them all."""
    if not kinds or set(UPDATE_KINDS) <= set(kinds):
        return
    try:
        # Read again, because staff may have switched its updates while Telegram was asked.
        if current := Bot.objects.filter(pk=bot.pk, updates=Bot.Updates.WEBHOOK).first():
            register_for_updates(current, Bot.Updates.WEBHOOK)
    except Refusal as problem:
        logger.warning("The webhook of %s does not yet get every kind: %s", bot, problem)


def look_after_all() -> None:
    for bot in _needing_a_look():
        if bot.updates == Bot.Updates.WEBHOOK:
            look_at_webhook(bot)
        give_back_update_kinds(bot)
        keep_menu(bot)


def wake_when_due(now: datetime) -> None:
    if _needing_a_look().exists() and Heartbeat.age("connections") > _LOOK_EVERY_SECONDS:
        Heartbeat.beat("connections")
        queues.publish(queues.CHECK_BOTS)


def _needing_a_look() -> QuerySet[Bot]:
    is_off = ~Q(updates__in=Bot.OWNING)
    owes_kinds = is_off & Q(earlier_update_kinds__isnull=False)
    has_wrong_menu = (is_off & ~Q(menu="")) | (~is_off & ~Q(menu=menu.MARK))
    needs_look = Q(updates=Bot.Updates.WEBHOOK) | owes_kinds | has_wrong_menu
    return Bot.objects.filter(needs_look, token_revoked=False)


def _are_ours(kinds: list[str]) -> bool:
    return set(kinds) in (set(UPDATE_KINDS), set(_FIRST_KINDS))
