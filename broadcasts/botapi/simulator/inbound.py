"""What people do in their chats, and how those updates reach the bot."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

import aiohttp.web

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.simulator import downloads, markup, members, polls
from broadcasts.botapi.simulator.content import structured
from broadcasts.botapi.simulator.errors import ApiError
from broadcasts.botapi.simulator.methods import as_message
from broadcasts.botapi.simulator.world import Chat, SimulatedBot

_pushing: dict[int, asyncio.Task[None]] = {}


def act(bot: SimulatedBot, chat: Chat, action: Json) -> Json:
    """Say `text` or `html`, `tap` a button, `vote`, set the bot's `membership`, or `migrate_to`."""
    person_id = chat.id if chat.type == "private" else action.get("member", 1)
    person = {"id": person_id, "is_bot": False, "first_name": chat.name or str(chat.id)}
    person["language_code"] = chat.language
    common = {"chat": chat.as_json(), "from": person, "date": int(time.time())}
    if "tap" in action:
        tap = chat.add({"incoming": True, "hidden": True, "text": "", "on": action["message_id"]})
        message = as_message(bot, chat, chat.messages[action["message_id"] - 1])
        query = {"id": str(time.time_ns()), "from": person, "data": action["tap"]}
        query |= {"message": message, "chat_instance": str(chat.id)}
        bot.taps[query["id"]] = tap
        return push(bot, {"callback_query": query})
    if "vote" in action:
        if "poll" not in (asked := chat.messages[action["message_id"] - 1]):
            raise aiohttp.web.HTTPBadRequest(text="That message is not a poll.")
        updates = polls.vote(asked, person, action["vote"])
        return [push(bot, update) for update in updates][-1]
    if status := action.get("membership"):
        gone = "blocked" if chat.type == "private" else "kicked"
        before = members.described(bot, chat, chat.membership)
        chat.state = gone if status in ("kicked", "left") else "open"
        chat.membership, chat.rights = status, action.get("rights", {})
        after = members.described(bot, chat, status)
        change = {"old_chat_member": before, "new_chat_member": after}
        return push(bot, {"my_chat_member": common | change})
    if new_id := action.get("migrate_to"):
        chat.migrated_to = new_id
        return push(bot, {"message": common | {"message_id": 0, "migrate_to_chat_id": new_id}})
    if contact := action.get("contact"):
        own = {"phone_number": contact, "first_name": person["first_name"], "user_id": person_id}
        shared = contact if isinstance(contact, dict) else own
        action = action | {"text": f"☎ {shared.get('phone_number')}", "other": {"contact": shared}}

    return _write(bot, chat, action, common)


def _write(bot: SimulatedBot, chat: Chat, action: Json, common: Json) -> Json:
    """An action may have a `file`, be a `reply_to`, an `edit`, or hold some `other` content."""
    html = action.get("html", "")
    parsed = markup.parse(html) if html else markup.Parsed(action.get("text", ""))
    kind, written = "message", {"incoming": True, "html": html, **asdict(parsed)}
    if "file" in action:
        written["file"] = downloads.take(bot, action["file"])
    if poll := action.get("other", {}).get("poll"):
        written["poll"] = poll
    if stored := chat.find(action.get("edit")):
        stored |= written | {"edits": stored.get("edits", 0) + 1}
        kind = "edited_message"
        common = common | {"date": int(stored["at"]), "edit_date": common["date"]}
    else:
        stored = chat.add(written)
    message = common | {"message_id": stored["message_id"]}
    if "file" in stored:
        message |= downloads.described(bot, stored["file"])
        message |= {"caption": parsed.text} if parsed.text else {}
    else:
        message |= action.get("other") or asdict(parsed)
    if replied := chat.find(action.get("reply_to")):
        stored["reply_to"] = replied["message_id"]
        message["reply_to_message"] = as_message(bot, chat, replied)
    return push(bot, {kind: message})


def push(bot: SimulatedBot, update: Json) -> Json:
    bot.last_update_id += 1
    update = {"update_id": bot.last_update_id} | update
    if not bot.allowed_updates or update.keys() & bot.allowed_updates:
        bot.updates.append(update)
        _announce(bot)
    return update


def _choose_kinds(bot: SimulatedBot, params: Json) -> None:
    bot.allowed_updates = structured(params.get("allowed_updates", bot.allowed_updates))


def _announce(bot: SimulatedBot) -> None:
    bot.update_arrived.set()
    bot.update_arrived = asyncio.Event()
    if _has_to_push(bot) and (bot.id not in _pushing or _pushing[bot.id].done()):
        _pushing[bot.id] = asyncio.create_task(_feed_webhook(bot))


def _has_to_push(bot: SimulatedBot) -> bool:
    """A rehearsal must not reach other machines, so only a webhook on loopback is fed."""
    return bool(bot.updates) and urlsplit(bot.webhook).hostname in ("127.0.0.1", "localhost")


async def _feed_webhook(bot: SimulatedBot) -> None:
    while _has_to_push(bot):  # an update may come while the session is being closed
        await _push_in_one_session(bot)


async def _push_in_one_session(bot: SimulatedBot) -> None:
    async with aiohttp.ClientSession() as session:
        while _has_to_push(bot):
            headers = {"X-Telegram-Bot-Api-Secret-Token": bot.webhook_secret}
            try:
                async with session.post(bot.webhook, json=bot.updates[0], headers=headers) as reply:
                    if reply.ok:
                        del bot.updates[0]
                        continue
                    problem = f"Wrong response from the webhook: {reply.status} {reply.reason}"
            except aiohttp.ClientError:
                problem = "Connection refused"
            bot.webhook_error = {"last_error_date": int(time.time()), "last_error_message": problem}
            await asyncio.sleep(1)


async def _get_updates(bot: SimulatedBot, params: Json) -> list[Json]:
    if bot.webhook:
        raise ApiError(
            409,
            "can't use getUpdates method while webhook is active; "
            "use deleteWebhook to delete the webhook first",
        )
    _choose_kinds(bot, params)
    bot.poller = me = object()
    offset = int(params.get("offset", 0))
    bot.updates = [update for update in bot.updates if update["update_id"] >= offset]
    _announce(bot)
    if not bot.updates:
        with suppress(TimeoutError):
            seconds = min(50, float(params.get("timeout", 0)))
            await asyncio.wait_for(bot.update_arrived.wait(), seconds)
    if bot.webhook:
        raise ApiError(409, "terminated by setWebhook request")
    if bot.poller is not me:
        raise ApiError(
            409,
            "terminated by other getUpdates request; "
            "make sure that only one bot instance is running",
        )
    return bot.updates[: int(params.get("limit", 100))]


async def _set_webhook(bot: SimulatedBot, params: Json) -> bool:
    if not re.fullmatch(r"[\w-]{0,256}", params.get("secret_token", ""), re.ASCII):
        raise ApiError(400, "secret token contains unallowed characters")
    _choose_kinds(bot, params)
    bot.webhook = params.get("url", "")
    bot.webhook_error = {}
    bot.webhook_secret = params.get("secret_token", "")
    _announce(bot)
    return True


async def _get_webhook_info(bot: SimulatedBot, params: Json) -> Json:
    info = {"url": bot.webhook, "has_custom_certificate": False, **bot.webhook_error}
    if bot.allowed_updates:
        info["allowed_updates"] = bot.allowed_updates
    return info | {"pending_update_count": len(bot.updates)}


METHODS: dict[str, Callable[[SimulatedBot, Json], Awaitable[Any]]] = {
    "getupdates": _get_updates,
    "setwebhook": _set_webhook,
    "deletewebhook": _set_webhook,
    "getwebhookinfo": _get_webhook_info,
}
