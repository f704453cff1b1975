"""Closed audiences in the admin, the API, lists and the command."""

import pytest

from broadcasts.bot import admission_decisions
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers.models import Bot, SignUpLink, Subscriber
from tests.harness.api import caller, refusal
from tests.harness.automations import person
from tests.harness.by_hand import hear
from tests.harness.data import fresh, make_bot, new_token
from tests.harness.forms import as_shown, hidden_inputs, words_on

pytestmark = pytest.mark.any_database


def statuses(bot):
    return {each.chat_id: each.status for each in bot.subscribers.order_by("chat_id")}


def test_accepting_everyone_takes_only_those_whom_the_page_showed(admin):
    bot = make_bot(people=1, updates="poll", joining="approval")
    for chat_id in (7, 8):
        hear(bot, chat_id, "/start")
    assert f"Waiting to join {bot}: 2" in words_on(admin.get("/admin/"))
    page = address(Subscriber, "accept", status="waiting")
    form = hidden_inputs(admin.get(page))
    hear(bot, 9, "/start")
    admission_decisions.ban(person(bot, 8), OPERATOR)

    admin.post(page, form)

    assert statuses(bot) == {1: "active", 7: "active", 8: "banned", 9: "waiting"}


def test_closing_a_bot_names_the_links_that_let_people_in(admin):
    bot = make_bot(people=1, updates="poll")
    bot.links.create(code="poster")
    admin.post(address(SignUpLink, "add"), {"single_use": "on"})
    form = as_shown(admin.get(address(bot))) | {"joining": "invitation"}

    page = admin.post(address(bot), form, follow=True).text

    secret = bot.links.get(single_use=True).code
    assert len(secret) == 24 and secret in page and "poster" in page
    assert fresh(bot).closed_at and statuses(bot) == {1: "active"}


def test_erasing_can_also_ban_and_the_bots_page_lifts_that(admin):
    bot = make_bot(people=1, updates="poll")
    admin.post(address(person(bot, 1), "erase"), {"ban": "on"})
    hear(bot, 1, "/start")
    assert statuses(bot) == {}

    admin.post(address(bot, "bans"), {"chat_id": 1, "action": "lift"})
    hear(bot, 1, "/start")

    assert statuses(bot) == {1: "active"}


def test_a_program_that_runs_the_bot_is_held_to_the_same_rules(db):
    bot = make_bot(joining="invitation")
    call = caller(bot)
    link = call("POST ~/sign-up-links", {"single_use": True}).json()
    past = {"expires_at": "2020-01-01T00:00:00Z"}

    assert refusal(call(f"PATCH /sign-up-links/{link['id']}", past)) == (422, "expires_at")
    assert refusal(call("POST ~/subscribers/7/start")) == (409, "code")
    assert call(f"POST ~/subscribers/7/start?code={link['code']}").json()["status"] == "active"
    assert refusal(call(f"POST ~/subscribers/8/start?code={link['code']}")) == (409, "code")
    assert (
        call(f"PATCH /sign-up-links/{link['id']}", {"single_use": False}).json()["state"] == "used"
    )

    Bot.objects.update(joining="approval")
    assert call("PUT ~/subscribers/9/ban").status_code == 204
    assert refusal(call("POST ~/subscribers/9/start")) == (409, "chat_id")
    assert call("POST ~/subscribers/8/start").json()["status"] == "waiting"
    assert caller(bot, ["audience"])("POST ~/subscribers/8/accept").status_code == 403
    assert refusal(call("POST ~/subscribers/9/accept")) == (409, "chat_id")
    for _repeat in range(2):
        assert call("POST ~/subscribers/8/accept").json()["status"] == "active"
    assert statuses(bot) == {7: "active", 8: "active", 9: "banned"}


def test_no_list_lets_in_someone_who_waits_or_is_banned(install, db, tmp_path):
    bot = make_bot(updates="poll", joining="approval")
    hear(bot, 5000007, "/start")
    admission_decisions.set_ban_by_id(bot, 5000008, True, OPERATOR)
    rows = [{"chat_id": 5000000 + n, "first_name": "Sample"} for n in (7, 8, 9)]

    caller(bot)("POST ~/subscribers", {"subscribers": rows})
    (export := tmp_path / "list.csv").write_text(install.command("export_subscribers").stdout)
    other = make_bot()
    for each in (bot, other):
        install.command("import_subscribers", str(export), "--bot", each.username)

    assert list(statuses(bot).values()) == ["waiting", "banned", "active"]
    assert list(statuses(other).values()) == ["unsubscribed", "unsubscribed", "active"]


def test_add_bot_sets_the_joining_and_a_new_token_keeps_it(install, db):
    token = new_token()
    install.command("add_bot", "--joining", "approval", TELEGRAM_BOT_TOKEN=token)
    install.command("add_bot", TELEGRAM_BOT_TOKEN=token)

    assert Bot.objects.get().joining == "approval"
