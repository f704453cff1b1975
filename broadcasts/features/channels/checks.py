"""Asks Telegram for the bot's rights in groups and channels, and for their member counts."""

from collections.abc import Callable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.features.channels import rights
from broadcasts.models import Campaign, ChannelCheck, Heartbeat, MemberCount, Schedule
from broadcasts.runtime import logs, queues, telegram_client
from broadcasts.sending import leavers, supergroups
from subscribers import clock, consent
from subscribers.models import IS_CHAT, Bot, ChatType, Reachability, Route, Subscriber
from subscribers.phrases import gettext as _

_EVERY_SECONDS = 60
_MOST_AT_ONCE = 30
_SETTLING = timedelta(seconds=30)  # an import may still be filling the row in
_SOON = timedelta(hours=1)
# The age at which an answer is renewed. A bot can be in thousands of groups that nobody chose.
_BEFORE_A_POST, _WHEN_IN_USE = timedelta(seconds=50), timedelta(minutes=15)
_OTHERWISE = timedelta(hours=12)
_GONE = (Verdict.KICKED, Verdict.DEACTIVATED, Verdict.CHAT_NOT_FOUND)


def wake_when_due(now: datetime) -> None:
    if Heartbeat.age("channels") > _EVERY_SECONDS:
        Heartbeat.beat("channels")
        if due(now).exists():
            queues.publish(queues.CHECK_CHANNELS)


def due(now: datetime) -> QuerySet[Subscriber]:
    def older(age: timedelta) -> Q:
        return Q(last_check__asked_at__lt=now - age)

    choices = Campaign.channels.through.objects.filter(subscriber=OuterRef("pk"))
    is_in_use = Q(chat_type=ChatType.CHANNEL) | Q(Exists(choices))
    posting = Schedule.objects.filter(next_start_at__lt=now + _SOON).values("campaign__bot")
    is_stale = older(_WHEN_IN_USE) | (older(_BEFORE_A_POST) & Q(bot__in=posting))
    is_new = Q(last_check__asked_at=None, joined_at__lt=now - _SETTLING)
    chats = Subscriber.objects.filter(
        IS_CHAT, bot__in=Bot.objects.filter(token_revoked=False), subscribed=True
    )
    found = chats.filter(is_new | older(_OTHERWISE) | (is_in_use & is_stale))
    oldest_first = F("last_check__asked_at").asc(nulls_first=True)
    return found.alias(is_in_use=is_in_use).order_by("-is_in_use", oldest_first)


def check_due(should_stop: Callable[[], bool] = bool) -> None:
    """A bot that gets no answer is left alone until the next round."""
    troubled = set()
    for chat in due(clock.now()).select_related("bot")[:_MOST_AT_ONCE]:
        if chat.bot_id not in troubled and not should_stop():
            with logs.survived(f"The check of chat #{chat.pk}"):
                if check(chat):
                    troubled.add(chat.bot_id)


def check(chat: Subscriber) -> str:
    """Stores what Telegram says. Returns why it said nothing, if so."""
    bot, cause, results = chat.bot, consent.Cause.now(Route.DELIVERY), []
    asked: dict[str, Json] = {
        "getChat": {},
        "getChatMember": {"user_id": bot.telegram_id},
        "getChatMemberCount": {},
    }
    for method, params in asked.items():
        outcome = telegram_client.call_once(bot.token, method, {"chat_id": chat.chat_id, **params})
        if not outcome.accepted:
            break
        results.append(outcome.result)
    if outcome.new_chat_id and outcome.new_chat_id != chat.chat_id:
        supergroups.migrate(bot, chat.chat_id, outcome.new_chat_id)
        chat.chat_id = outcome.new_chat_id
        return check(chat)
    with transaction.atomic():
        same = Subscriber.objects.select_for_update(no_key=True).filter(pk=chat.pk)
        current = same.filter(chat_id=chat.chat_id).first()
        return _store(current, results, outcome, cause) if current else ""


def _store(chat: Subscriber, results: list[Json], last: Outcome, cause: consent.Cause) -> str:
    problem = ""
    if len(results) > 1:
        _store_profile(chat, results[0])
        _follow(chat, rights.note(chat, results[0], results[1], cause.at), cause)
    elif last.verdict in _GONE or "list is inaccessible" in last.description:
        _follow(
            chat, rights.note(chat, {"type": chat.chat_type}, {"status": "left"}, cause.at), cause
        )
    else:
        problem = _("Telegram gave no answer about this chat: %s.") % last.description
    if last.accepted:
        day = cause.at.astimezone(ZoneInfo(chat.bot.time_zone)).date()
        MemberCount.objects.update_or_create(chat=chat, day=day, defaults={"members": last.result})
    asked = {"asked_at": cause.at, "problem": problem}
    ChannelCheck.objects.update_or_create(chat=chat, defaults=asked)
    return problem


def _store_profile(chat: Subscriber, described: Json) -> None:
    profile = rights.profile(described)
    Subscriber.objects.filter(pk=chat.pk).exclude(**profile).update(**profile)


def _follow(chat: Subscriber, reachability: Reachability, cause: consent.Cause) -> None:
    """Only a change is recorded, or it would outrank an update of the same second."""
    if (reachability == Reachability.REACHABLE) != (chat.reachability == Reachability.REACHABLE):
        leavers.lose(chat, reachability, cause)
