"""The simulator judges the other tests, so it must be as strict as Telegram."""

import asyncio

import aiohttp
import pytest

from broadcasts.botapi.simulator import inbound
from broadcasts.botapi.simulator.world import World
from broadcasts.botapi.uploads import Upload
from broadcasts.runtime import telegram_client
from tests.harness.data import make_bot

pytestmark = [pytest.mark.any_database, pytest.mark.usefixtures("db")]
HELLO = {"chat_id": 1, "text": "Hello"}


def at_once(bot, method, requests):
    async def call():
        async with telegram_client.client() as api:
            return await asyncio.gather(*(api.call(bot.token, method, r) for r in requests))

    return asyncio.run(call())


@pytest.mark.parametrize(("chat_id", "burst"), [(1, 10), (-1, 20)], ids=["person", "group"])
def test_one_chat_takes_only_a_short_burst(chat_id, burst):
    bot = make_bot(limit=1000)

    answers = at_once(bot, "sendMessage", [HELLO | {"chat_id": chat_id}] * 40)

    assert {answer.verdict for answer in answers} == {"accepted", "throttled"}
    assert burst <= bot.telegram.count() < 30
    assert at_once(bot, "sendMessage", [HELLO | {"chat_id": 2}])[0].accepted


def test_repeating_a_large_upload_is_throttled():
    upload = Upload("a.txt", b"a" * 100_001)
    requests = [{"chat_id": n, "document": upload} for n in range(1, 31)]

    answers = at_once(make_bot(limit=1000), "sendDocument", requests)

    assert {answer.retry_after for answer in answers} == {0, 60}


def test_too_many_open_requests_are_throttled():
    bot = make_bot(latency=2)
    bot.telegram.configure(open_limit=5)

    answers = at_once(bot, "sendMessage", [HELLO] * 7)

    assert sorted(answer.retry_after for answer in answers) == [0] * 5 + [60] * 2


def test_markup_is_checked_before_the_chat_and_the_chat_before_the_length():
    bot = make_bot()
    bot.telegram.configure(chats={1: {"state": "not_found"}, 2: {"state": "blocked"}})
    long = {"text": "a" * 4097}
    requests = [HELLO | {"text": "<p>", "parse_mode": "HTML"}, HELLO | long, {"chat_id": 2} | long]

    markup, chat, length = at_once(bot, "sendMessage", requests)

    assert "can't parse" in markup.description
    assert "chat not found" in chat.description
    assert "too long" in length.description


def test_formatting_and_buttons_are_cut_short_and_long_links_refused():
    bot = make_bot()
    keyboard = {"inline_keyboard": [[{"text": "a", "callback_data": "a"}] * 13] * 30}
    crowded = {"text": "<b>a</b> " * 101, "reply_markup": keyboard}
    linked = {"text": f'<a href="https://example.org/{"a" * 1000}">a</a> ' * 10}
    requests = [HELLO | {"parse_mode": "HTML"} | message for message in (crowded, linked)]

    assert "ENTITIES_TOO_LONG" in at_once(bot, "sendMessage", requests)[1].description
    (received,) = bot.telegram.received()
    assert len(received["entities"]) == 100
    assert [len(row) for row in received["buttons"]] == [12] * 25


def test_a_text_to_copy_and_a_colour_are_checked():
    buttons = [{"copy_text": {"text": "я" * length}} for length in (256, 257, 0)]
    buttons += [{"url": "https://e.org", "style": style} for style in ("danger", "pink")]
    requests = [
        HELLO | {"reply_markup": {"inline_keyboard": [[{"text": "a"} | b]]}} for b in buttons
    ]

    answers = at_once(make_bot(), "sendMessage", requests)

    assert [answer.accepted for answer in answers] == [True, False, False, True, False]


def test_only_the_kinds_of_update_asked_for_arrive():
    bot = make_bot()
    at_once(bot, "getUpdates", [{"allowed_updates": ["my_chat_member"]}])
    bot.telegram.act(1, text="/start")
    bot.telegram.act(1, membership="kicked")

    (answer,) = at_once(bot, "getUpdates", [{}])

    assert [set(update) for update in answer.result] == [{"update_id", "my_chat_member"}]


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("setWebhook", {"url": "http://127.0.0.1:9/", "secret_token": "a:b"}),
        ("answerCallbackQuery", {"callback_query_id": "1", "text": "a" * 201}),
        ("deleteMessages", {"chat_id": 1, "message_ids": []}),
    ],
)
def test_values_out_of_bounds_are_refused(method, params):
    assert at_once(make_bot(), method, [params])[0].description.startswith("Bad Request")


def test_an_update_that_comes_as_the_last_one_is_finished_reaches_the_webhook(server, monkeypatch):
    bot = World(latency=0, limit=0).bot(1)
    bot.webhook, close = server.url, aiohttp.ClientSession.close

    async def close_as_another_comes(session):
        if len(server.calls) == 1:
            inbound.push(bot, {})
        await close(session)

    async def feed():
        inbound.push(bot, {})
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    monkeypatch.setattr(aiohttp.ClientSession, "close", close_as_another_comes)
    asyncio.run(feed())

    assert (len(server.calls), bot.updates) == (2, [])
