"""Updates that another program passes on. Nothing in them is trusted more than its key."""

import sys
import time
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client

from broadcasts.bot import staff_chats, telegram_setup, updates
from broadcasts.models import Reply, Run, Update
from broadcasts.runtime import telegram_client
from broadcasts.runtime.admin_urls import address
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from subscribers import clock, consent
from subscribers.models import Bot, Route
from tests.drills.relay import journey
from tests.harness.api import json_caller
from tests.harness.by_hand import hear
from tests.harness.data import fresh, make_bot, make_staff

CHAT = {"id": 7, "type": "private"}
HUGE = 2**62


@pytest.fixture
def bot(db):
    return make_bot(updates="relay")


@pytest.fixture
def relay(bot):
    call, now = json_caller(bot), int(time.time())

    def relayed(update_id, text="", ago=0, tap=None):
        message = {"message_id": 1, "chat": CHAT, "from": CHAT, "date": now - ago, "text": text}
        query = {"id": f"tap{update_id}", "from": CHAT, "message": message, "data": tap}
        event = {"callback_query": query} if tap else {"message": message}
        answer = call("POST ~/updates", {"update_id": update_id, **event})
        assert answer.status_code == 200, answer.json()
        for update in Update.objects.filter(handled_at=None):
            updates.handle(update.pk)
        return answer.json()["is_new"]

    return relayed


def said():
    return [reply.params.get("text", reply.method) for reply in Reply.objects.order_by("pk")]


@pytest.mark.any_database
def test_a_real_python_telegram_bot_relays_with_the_manuals_lines(install, web, worker):
    findings = list(journey(install, sys.executable, "python_telegram_bot.py", "application."))
    assert len(findings) == 3 and [f.text for f in findings if not f.holds] == []


def test_it_needs_its_right_its_mode_and_telegrams_shape(bot):
    others = [scope for scope in api_keys.SCOPES if scope != "relay"]
    headers = {"Authorization": f"Bearer {api_keys.create('x', [bot], others, OPERATOR)[1]}"}
    path, call = f"/api/v1/bots/{bot.username}/updates", json_caller(bot)
    assert (
        Client().post(path, {"update_id": 1}, "application/json", headers=headers).status_code
        == 403
    )

    for faulty, field in [
        ({"update_id": "1"}, "update_id"),
        ({"update_id": 1, "message": {"chat": CHAT, "date": "2026-01-01"}}, "message.date"),
        ({"update_id": 1, "callback_query": {"id": "1", "from_user": CHAT}}, "callback_query.from"),
        ({"update_id": 1, "poll": float("nan")}, None),
        ({"update_id": 1, "poll": "\ud800"}, None),
    ]:
        answer = call("POST ~/updates", faulty)
        assert (answer.status_code, answer.json()["errors"][0]["field"]) == (422, field)
    for mode in ("off", "poll", "webhook"):
        Bot.objects.update(updates=mode)
        assert call("POST ~/updates", {"update_id": 1}).status_code == 409
    assert not Update.objects.exists()


@pytest.mark.any_database
def test_it_answers_only_what_is_telecasts(bot, relay):
    for update_id, text in enumerate(["/start", "/help", "/basket", "hello"]):
        relay(update_id, text)
    relay(10, tap="basket")
    assert (bot.subscribers.get().status, said()) == ("active", [])

    assert relay(11, tap="telecast:stop") and not relay(11, tap="telecast:stop")
    assert said() == ["answerCallbackQuery", "You are unsubscribed. Send /start to return."]
    Bot.objects.update(welcome_text="And our news")
    relay(12, "/start", ago=-60)
    assert said()[2:] == ["And our news"]


@pytest.mark.any_database
def test_staff_commands_are_ignored_even_if_the_mode_has_changed_since(bot, relay, monkeypatch):
    bot.staff_chats.create(user=make_staff(), chat_id=7)
    code = staff_chats.offer_code(other := make_staff(), bot)
    hear(bot, 7, "/start")
    hear(bot, 7, "/broadcast Hello")
    proposal = Reply.objects.latest("pk").params["reply_markup"]["inline_keyboard"][0][0]
    Reply.objects.all().delete()
    handle = updates.handle

    def handle_after_a_switch(pk):
        Bot.objects.update(updates="poll")
        handle(pk)
        Bot.objects.update(updates="relay")

    monkeypatch.setattr(updates, "handle", handle_after_a_switch)
    relay(1, "/broadcast Everyone")
    relay(2, f"/start {code}")
    relay(3, tap=proposal["callback_data"])

    assert said() == ["answerCallbackQuery"]
    assert not Run.objects.exists() and staff_chats.chat_of(other, bot) is None


@pytest.mark.parametrize(
    ("arrivals", "status"),
    [
        ([(HUGE, "/start", 9), (1, "/stop", 5)], "unsubscribed"),
        ([(HUGE, "/start", 5), (1, "/stop", 5)], "unsubscribed"),
        ([(1, "/stop", 5), (HUGE, "/start", 9)], "unsubscribed"),
        ([(2, "/stop", 5), (1, "/start", 5)], "unsubscribed"),
        ([(1, "/stop", 5), (2, "/start", 5)], "active"),
        ([(HUGE, "/stop", 9), (1, "/start", 5)], "active"),
    ],
)
@pytest.mark.any_database
def test_time_orders_relayed_choices(bot, relay, arrivals, status):
    for arrival in arrivals:
        relay(*arrival)
    assert bot.subscribers.get().status == status


def test_a_relayed_start_outranks_no_later_opt_out_by_another_route(bot, relay):
    relay(HUGE, "/start", ago=-(10**6))
    person = bot.subscribers.get()
    consent.unsubscribe(person, consent.Cause(Route.LINK, clock.now()))
    relay(HUGE + 1, "/start")  # written no later than the opt-out, and relayed after it
    assert not fresh(person).subscribed

    person.events.update(at=clock.now() - timedelta(minutes=1))
    relay(5, "/start", ago=-(10**6))
    assert fresh(person).subscribed
    stop = {"chat": CHAT, "date": int(time.time()), "text": "/stop"}
    updates.store(bot, {"update_id": 5, "message": stop})  # from Telegram itself, with that id
    updates.handle(Update.objects.latest("pk").pk)
    assert not fresh(person).subscribed


@pytest.mark.any_database
def test_the_other_program_keeps_its_webhook_and_menu(db, admin, monkeypatch):
    bot, asked, call_once = make_bot(), [], telegram_client.call_once

    def noted(token, method, params):
        asked.append(method)
        return call_once(token, method, params)

    monkeypatch.setattr(telegram_client, "call_once", noted)
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", bot.token)
    call_command("add_bot", updates="relay")
    for mode in ("off", "relay"):
        admin.post(address(bot, "listen"), {"updates": mode})
        assert fresh(bot).updates == mode
        telegram_setup.look_after_all()
    assert set(asked) <= {"getMe", "getWebhookInfo"}
    assert "chat_id" in admin.get(address(bot, "link_chat")).context["form"].fields

    # What Telecast itself had set goes, or the other program would get nothing.
    telegram_setup.switch_updates(bot, "poll", OPERATOR)
    assert bot.menu and bot.earlier_update_kinds == []
    telegram_setup.switch_updates(bot, "relay", OPERATOR)
    assert (fresh(bot).menu, bot.earlier_update_kinds) == ("", None)
