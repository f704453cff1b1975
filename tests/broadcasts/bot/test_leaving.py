"""The Unsubscribe button in each of its forms, and strangers who leave without having come."""

from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from broadcasts.bot import updates
from broadcasts.campaigns import tags_and_links
from broadcasts.models import Enrolment, Reply, Update
from subscribers.errors import Refusal
from subscribers.models import SignUpLink
from tests.harness.api import caller
from tests.harness.automations import automation, person
from tests.harness.by_hand import drained, hear
from tests.harness.data import add_people, fresh, make_bot, send

GONE = "You are unsubscribed. Send /start to return."
CODE = "telecast-stop"


def said():
    replies = Reply.objects.filter(method="sendMessage").order_by("pk")
    return [(reply.chat_id, reply.params["text"]) for reply in replies]


def subscribed(bot):
    return set(bot.subscribers.filter(subscribed=True).values_list("chat_id", flat=True))


@pytest.mark.parametrize("joining", ["open", "approval", "invitation"])
@pytest.mark.any_database
def test_the_button_is_a_message_that_outlasts_an_outage_and_only_unsubscribes(db, joining):
    bot = make_bot(people=2, updates="poll", joining=joining)
    add_people(bot, [-5], chat_type="group")
    automation(bot, "Welcome")
    run = drained(send(bot, unsubscribe_button=True))
    link = urlsplit(bot.telegram.chat(1)[0]["buttons"][0][0]["url"])
    assert (link.netloc, link.path) == ("t.me", f"/{bot.username}")

    for chat_id in (1, 7, -5, -6):
        text = f"/start {parse_qs(link.query)['start'][0]}"
        hear(bot, chat_id, text, ago=timedelta(hours=23), **{"from": {"id": abs(chat_id)}})

    assert subscribed(bot) == {2, -5} and fresh(run).unsubscribes == 1
    assert said() == [(1, GONE), (7, GONE)]
    assert not bot.subscribers.exclude(source="", admission="").exists()
    assert not Enrolment.objects.exists()


@pytest.mark.any_database
def test_a_button_works_after_the_bots_updates_have_moved(db):
    bot = make_bot(people=4, updates="relay")
    drained(send(bot, unsubscribe_button=True))
    tap = bot.telegram.chat(1)[0]["buttons"][0][0]["callback_data"]
    call = caller(bot)

    hear(bot, 1, kind="callback_query", id="1", data=tap, **{"from": {"id": 1}})
    call("POST ~/updates", bot.telegram.act(2, text=f"/start {CODE}"))
    updates.handle(Update.objects.latest("pk").pk)
    answers = [call(f"POST ~/subscribers/{n}/start?code={CODE}").status_code for n in (3, 7)]

    assert (subscribed(bot), answers) == ({4}, [200, 404])
    with pytest.raises(Refusal, match="taken"):
        tags_and_links.check_code(SignUpLink(bot=bot), CODE)


def test_an_invitation_only_bot_stores_no_stranger(db):
    bot = make_bot(updates="poll", joining="invitation")

    for text in ("/stop", "/stop", "/start", "/start guess", "/settings", "Hello"):
        hear(bot, 7, text)
    for chat_id, status in ((7, "kicked"), (7, "member"), (-5, "left")):
        hear(bot, chat_id, kind="my_chat_member", new_chat_member={"status": status})

    assert not bot.subscribers.exists()
    assert not Update.objects.filter(payload__isnull=False).exists()
    assert said().count((7, GONE)) == 1


def test_a_stop_that_is_handled_before_the_invitation_which_came_first_still_holds(db):
    bot = make_bot(updates="poll", joining="invitation")
    bot.links.create(code="door")
    for chat_id, code in ((7, "door"), (8, "guess")):
        hear(bot, chat_id, f"/start {code}", is_handled=False)
    for chat_id in (7, 8):
        hear(bot, chat_id, "/stop")

    updates.handle(Update.objects.earliest("pk").pk)

    assert not Update.objects.filter(handled_at=None).exists()
    assert (bot.subscribers.count(), person(bot, 7).status) == (1, "unsubscribed")


@pytest.mark.any_database
def test_a_tap_without_its_message_still_changes_a_setting(db):
    bot = make_bot(people=1, updates="relay")
    tap = {"id": "1", "from": {"id": 1}, "data": "telecast:zone:UTC", "inline_message_id": "a"}

    caller(bot)("POST ~/updates", {"update_id": 1, "callback_query": tap | {"message": None}})
    updates.handle(Update.objects.get().pk)

    assert person(bot, 1).time_zone == "UTC" and "Time zone: UTC" in said()[0][1]
