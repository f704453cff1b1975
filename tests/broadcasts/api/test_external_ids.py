from io import StringIO
from urllib.parse import quote

import pytest
from django.core.management import call_command

from broadcasts.composing import digests
from broadcasts.models import DirectMessage
from subscribers import keys
from tests.harness.api import caller, refusal
from tests.harness.at_once import at_once
from tests.harness.data import make_bot
from tests.harness.direct import outcome, published

CONFLICT = (409, "external_id")


@pytest.fixture
def bot(db):
    bot = make_bot(people=3)
    for chat_id, external_id in {1: "ann", 2: "gid://shop/Customer/2"}.items():
        bot.subscribers.filter(chat_id=chat_id).update(external_id=external_id)
    return bot


def test_messages(bot):
    call, campaign = caller(bot), published(bot, "Hello")
    path = f"POST /campaigns/{campaign.pk}/messages"

    sent = call(path, {"external_id": "ann"}, "a").json()
    nobody = call(path, {"external_id": "Ann"}, "b").json()
    assert (sent["chat_id"], sent["external_id"], sent["state"]) == (1, "ann", "pending")
    assert (nobody["state"], nobody["reason"], nobody["key"]) == ("skipped", "not_connected", "b")
    assert refusal(call(path, {"external_id": "ann", "chat_id": 3}, "c")) == CONFLICT
    assert refusal(call(path, {"external_id": "bo", "chat_id": 1}, "c")) == CONFLICT
    assert refusal(call(path, {}, "c")) == (422, "chat_id")

    given = [{"external_id": "ann", "chat_id": n} for n in (1, 2)] + [{"external_id": ""}, {}]
    messages = [each | {"key": f"k{n}"} for n, each in enumerate([*given, {"external_id": 9}])]
    items = call(f"{path}/batch", {"messages": messages}).json()["items"]
    assert [item["status"] for item in items] == [201, 409, 422, 422, 201]

    output = StringIO()
    call_command("message", str(campaign.pk), "--external-id", "ann", stdout=output)
    assert outcome(int(output.getvalue())) == "pending"


@pytest.mark.any_database
def test_a_key_that_was_used_with_a_chat_id_still_matches(bot):
    call, campaign = caller(bot), published(bot, "Hello")
    released = keys.keyed_hash(digests.digest([campaign.pk, 1, {}]))

    for path, body in {
        f"POST /campaigns/{campaign.pk}/messages": {},
        "POST ~/events": {"name": "purchase"},
    }.items():
        assert call(path, body | {"chat_id": 1}, "a").status_code == 201
        assert call(path, body | {"chat_id": 1, "external_id": "ann"}, "a").status_code == 200
        assert call(path, body | {"external_id": "ann"}, "a").status_code == 200
        assert call(path, body | {"external_id": "gid://shop/Customer/2"}, "a").status_code == 409
    assert DirectMessage.objects.get().request_hash == released


@pytest.mark.any_database
def test_events(bot):
    call, body = caller(bot), {"name": "purchase", "external_id": "ann"}

    assert call("POST ~/events", body, "a").json()["chat_id"] == 1
    assert refusal(call("POST ~/events", body | {"chat_id": 2}, "b")) == CONFLICT
    assert refusal(call("POST ~/events", body | {"external_id": "x"}, "b")) == (404, "external_id")
    assert call("GET ~/events?external_id=ann").json()["items"][0]["external_id"] == "ann"
    assert call("GET ~/events?external_id=x").json()["items"] == []
    call("PUT ~/subscribers/1", {"external_id": ""})
    assert call("POST ~/events", body, "a").json()["chat_id"] == 1
    assert call("POST ~/events", body | {"value": 1}, "a").status_code == 404
    call("PUT ~/subscribers/3", {"external_id": "ann"})
    assert call("POST ~/events", body, "a").status_code == 200


def test_subscribers(bot):
    call, second = caller(bot), f"?external_id={quote('gid://shop/Customer/2')}"

    assert call(f"GET ~/subscribers/-{second}").json()["chat_id"] == 2
    assert [item["chat_id"] for item in call(f"GET ~/subscribers{second}").json()["items"]] == [2]
    assert refusal(call(f"GET ~/subscribers/1{second}")) == CONFLICT
    assert refusal(call("GET ~/subscribers/-")) == (422, "chat_id")
    assert call(f"POST ~/subscribers/-/tags{second}", {"add": ["vip"]}).json()["tags"] == ["vip"]
    assert call(f"POST ~/subscribers/-/unsubscribe{second}").json()["status"] == "unsubscribed"
    assert call(f"PUT ~/subscribers/-/ban{second}").status_code == 204
    assert call(f"PUT ~/subscribers/-{second}", {"source": "x"}).json()["status"] == "banned"
    assert refusal(call("PUT ~/subscribers/4", {"external_id": "ann"})) == CONFLICT
    assert not bot.subscribers.filter(chat_id=4).exists()

    rows = [
        {"external_id": "ann", "attributes": {"external_id": "an attribute"}},
        {"external_id": 33, "chat_id": 3},
        {"external_id": "new", "chat_id": 4},
        {"external_id": "nobody"},
    ]
    stored = call("POST ~/subscribers", {"subscribers": rows}).json()
    assert (stored["new"], stored["updated"], stored["not_connected"]) == (1, 2, ["nobody"])
    assert call("GET ~/subscribers/3").json()["external_id"] == "33"
    assert call("GET ~/subscribers/1").json()["attributes"] == {"external_id": "an attribute"}
    twice = [{"external_id": "same", "chat_id": n} for n in (5, 6)]
    response = call("POST ~/subscribers", {"subscribers": twice})
    assert refusal(response) == (409, "subscribers.1.external_id")


def test_of_calls_that_give_one_id_at_once_one_succeeds(db):
    call = caller(make_bot(people=2))

    def give(chat_id):
        body = {"subscribers": [{"chat_id": chat_id, "external_id": "same"}]}
        return lambda: call("POST ~/subscribers", body).status_code

    assert sorted(at_once(*map(give, (1, 2, 3)))) == [200, 409, 409]
