import re
from datetime import timedelta

import pytest

from broadcasts.bot import admission_decisions, updates
from broadcasts.features.webhooks import attempts
from broadcasts.maintenance import cleanup, restored_backups
from broadcasts.models import ApiKey, ConnectLink, Delivery, Reply, Update, WebhookCall
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.api import caller, refusal
from tests.harness.at_once import at_once
from tests.harness.automations import automation
from tests.harness.by_hand import Hand, hear
from tests.harness.data import make_bot
from tests.harness.direct import outcome, published, send_all
from tests.harness.dumps import dump
from tests.harness.webhooks import subscribed_to

CONNECTED, DEAD = "This chat is connected", "This link has expired"


@pytest.fixture
def bot(db):
    return make_bot(updates="poll")


def link(call, external_id="customer-17", **more):
    response = call("POST ~/connect-links", {"external_id": external_id, **more})
    assert response.status_code == 201, response.json()
    return response.json()["code"]


def opened(bot, chat_id, code, **fields):
    """What the bot replies."""
    Reply.objects.all().delete()
    hear(bot, chat_id, f"/start {code}", **fields)
    return " ".join(reply.params["text"] for reply in Reply.objects.order_by("pk"))


def holders(bot):
    return dict(bot.subscribers.exclude(external_id=None).values_list("external_id", "chat_id"))


def test_a_link_connects_the_first_chat_and_no_other(bot, install):
    body = {"external_id": 17, "tags": ["Shop"], "attributes": {"Plan": "gold"}, "hours": 2}
    made = caller(bot)("POST ~/connect-links", body).json()
    code = made["code"]

    assert made["url"] == f"https://t.me/{bot.username}?start={code}"
    assert re.fullmatch(r"[\w-]{40,64}", code)
    assert made["qr_code"].startswith("data:image/png")
    assert code[-20:] not in dump(install)
    assert "only in a private chat" in opened(bot, -5, code)
    assert DEAD in opened(bot, 1, code[:-1])
    assert CONNECTED in opened(bot, 2, code)
    assert DEAD in opened(bot, 3, code)
    assert CONNECTED in opened(bot, 2, code)
    person = bot.subscribers.get(chat_id=2)
    assert holders(bot) == {"17": 2}
    assert (person.status, person.attributes) == ("active", {"plan": "gold"})
    assert [tag.name for tag in person.tags.all()] == ["Shop"]
    assert set(bot.subscribers.values_list("source", flat=True)) == {""}


def test_what_voids_a_link(bot):
    call = caller(bot)
    replaced, latest = link(call), link(call)
    assert DEAD in opened(bot, 1, replaced)
    assert DEAD in opened(make_bot(updates="poll"), 1, latest)
    assert "abgelaufen" in opened(bot, 9, replaced, **{"from": {"id": 9, "language_code": "de"}})

    ConnectLink.objects.update(expires_at=clock.now() - timedelta(minutes=1))
    assert DEAD in opened(bot, 1, latest)
    assert CONNECTED in opened(bot, 1, latest, ago=timedelta(minutes=5))  # it waited out an outage

    for_erased, for_unknown, for_restored = link(call), link(call, "b"), link(call, "c")
    assert call("DELETE ~/subscribers/1").status_code == 204
    assert call("DELETE ~/subscribers/-?external_id=b").status_code == 204
    assert refusal(call("DELETE ~/subscribers/-?external_id=b")) == (404, "external_id")
    assert DEAD in opened(bot, 2, for_erased)
    assert DEAD in opened(bot, 2, for_unknown)
    restored_backups.make_safe()
    assert DEAD in opened(bot, 2, for_restored)
    assert holders(bot) == {}

    link(call, "old")
    ConnectLink.objects.update(expires_at=clock.now() - timedelta(days=8))
    link(call, "new")
    cleanup.clean_up(lambda: False)
    assert ConnectLink.objects.get().external_id == "new"


def test_of_chats_that_race_one_wins(bot):
    call = caller(bot)
    opened(bot, 1, link(call))
    code = link(call)
    for chat_id in (1, 2, 3, 4):
        hear(bot, chat_id, f"/start {code}", is_handled=False)
    waiting = Update.objects.filter(handled_at=None)
    waiting.update(lapses=1)  # so that each is handled alone
    Reply.objects.all().delete()

    at_once(*(lambda pk=update.pk: updates.handle(pk) for update in waiting))

    (winner,) = Reply.objects.filter(params__text__startswith=CONNECTED)
    assert holders(bot) == {"customer-17": winner.chat_id}
    assert Reply.objects.filter(params__text__startswith=DEAD).count() == 3


def test_an_id_moves_and_what_waits_for_its_old_chat_is_skipped(bot, install):
    call, campaign = caller(bot), published(bot)
    subscribed_to(bot, "https://shop.invalid/", ["consent"])

    def send(key, **who):
        body = {"data": {"order": key}, **who}
        return call(f"POST /campaigns/{campaign.pk}/messages", body, key).json()["id"]

    opened(bot, 7100000001, link(call))
    by_id, by_chat = send("a", external_id="customer-17"), send("b", chat_id=7100000001)
    opened(bot, 2, link(call))

    assert holders(bot) == {"customer-17": 2}
    assert outcome(by_id) == outcome(by_chat) == "skipped moved"
    assert send("a", external_id="customer-17") == by_id
    Delivery.objects.filter(direct=by_id).update(state="pending", reason="")  # as after a 429
    send("c", external_id="customer-17")
    Reply.objects.all().delete()
    send_all(Hand(bot))
    assert (outcome(by_id), bot.telegram.texts()) == ("skipped moved", {2: "Order c"})

    def news():
        calls = WebhookCall.objects.exclude(event="subscriber.subscribed").order_by("pk")
        fields = ("event", "external_id", "chat_id", "previous_chat_id")
        return [tuple(map(each.body.get, fields)) for each in attempts._filled_in(list(calls))]

    assert news() == [
        ("subscriber.connected", "customer-17", 7100000001, None),
        ("subscriber.connected", "customer-17", 2, 7100000001),
        ("subscriber.moved", "customer-17", 2, 7100000001),
    ]
    call("DELETE ~/subscribers/-?external_id=customer-17")
    assert news()[-1] == ("subscriber.erased", "customer-17", 2, None)
    WebhookCall.objects.filter(event="subscriber.erased").delete()
    assert "customer-17" not in dump(install)


@pytest.mark.any_database
def test_closed_audiences_and_bans(db):
    bot = make_bot(updates="poll", joining="invitation")
    call = caller(bot, ["audience"])
    assert "valid invitation" in opened(bot, 1, link(call) + "0")
    assert not bot.subscribers.exists()
    admission_decisions.set_ban_by_id(bot, 5, True, OPERATOR)
    code = link(call)
    assert opened(bot, 5, code) == ""
    assert CONNECTED in opened(bot, 1, code)
    from_before = link(call, "other")
    call("POST ~/subscribers/1/unsubscribe")
    assert "valid invitation" in opened(bot, 1, from_before, ago=timedelta(seconds=-2))

    bot.joining = "approval"
    bot.save()
    series = automation(bot, "Hi", kind="tag", tag=bot.tags.create(name="class"))
    assert "waiting for approval" in opened(bot, 2, link(call, "b", tags=["class"]))
    admitting = caller(bot, ["audience", "admit"])
    opened(bot, 3, link(admitting, "c"))
    code = link(admitting, "d")
    ApiKey.objects.update(revoked_at=clock.now())
    opened(bot, 4, code)
    statuses = [person.status for person in bot.subscribers.order_by("chat_id")]
    assert statuses == ["unsubscribed", "waiting", "active", "waiting", "banned"]
    assert holders(bot) == {"customer-17": 1, "b": 2, "c": 3, "d": 4}
    admission_decisions.accept(waiting := bot.subscribers.get(chat_id=2), OPERATOR)
    assert waiting.enrolments.get().automation == series


@pytest.mark.any_database
def test_a_program_that_has_the_updates_passes_a_link_on(db):
    bot = make_bot(updates="relay")
    call = caller(bot)
    message = {"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private"}}

    def relay(number, code):
        payload = {"update_id": number, "message": message | {"text": f"/start {code}"}}
        updates.store_relayed(bot, payload)
        updates.handle(Update.objects.last().pk)

    expired = link(call, "late")
    ConnectLink.objects.update(expires_at=clock.now())
    relay(1, expired)  # whose date is no proof that it came in time
    assert holders(bot) == {}
    relay(2, link(call, "a"))
    answer = call(f"POST ~/subscribers/2/start?code={link(call, 'b')}").json()

    assert (answer["external_id"], answer["source"]) == ("b", "")
    assert holders(bot) == {"a": 1, "b": 2}
