"""Direct messages and events, as a shop's program and staff meet them."""

import io
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command

from broadcasts.campaigns.runs import retry
from broadcasts.maintenance import cleanup, sweep
from broadcasts.models import Campaign, Delivery, Run, Webhook, WebhookCall
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock, segments, selection
from subscribers.errors import Refusal
from subscribers.models import Event
from tests.harness.api import json_caller
from tests.harness.by_hand import Hand
from tests.harness.direct import many, message, published, send_all


def test_a_shop_publishes_a_receipt_and_sends_it(bot):
    call = json_caller(bot)
    draft = {"text": "Order {{ data.order }}", "service": True}
    path = f"/campaigns/{call('POST ~/campaigns', draft).json()['id']}"
    assert call(f"POST {path}/publish", {}).status_code == 200
    body = {"chat_id": 1, "data": {"order": "<b>{{ 7 }}"}}

    first, again = call(f"POST {path}/messages", body), call(f"POST {path}/messages", body)
    other = call(f"POST {path}/messages", body | {"chat_id": 2})
    lacking = call(f"POST {path}/messages", {"chat_id": 1}, key="new")
    send_all(Hand(bot))

    assert [a.status_code for a in (first, again, other, lacking)] == [201, 200, 409, 422]
    assert (first.json()["state"], again.json()["id"]) == ("pending", first.json()["id"])
    assert "data.order" in lacking.json()["errors"][0]["message"]
    assert call(f"GET /messages/{first.json()['id']}", None).json()["state"] == "sent"
    assert bot.telegram.texts() == {1: "Order <b>{{ 7 }}"}
    assert call(f"POST {path}/send", {}).status_code == 422


def test_each_message_of_a_batch_has_its_own_result(bot):
    call, campaign = json_caller(bot), published(bot)
    good = {"key": "a", "chat_id": 1, "data": {"order": 1}}
    batch = [
        good,
        good,
        good | {"chat_id": 2},
        good | {"key": "b", "data": {}},
        good | {"key": "c", "data": {"order": "\0"}},
        good | {"key": "d", "data": [1]},
        good | {"key": "e", "chat_id": 2**70},
        good | {"key": ""},
        good | {"key": "f", "chat_id": 99},
    ]

    items = call(f"POST /campaigns/{campaign.pk}/messages/batch", {"messages": batch}).json()[
        "items"
    ]

    assert [item["status"] for item in items] == [201, 200, 409, 422, 422, 422, 422, 422, 201]
    assert (items[-1]["state"], items[-1]["reason"]) == ("skipped", "not_in_audience")
    report = call(f"POST /campaigns/{campaign.pk}/messages/pause", {}).json()
    assert (report["paused"], report["total"], report["days"][0]["pending"]) == (True, 2, 1)


def test_a_webhook_hears_of_every_outcome_once(bot):
    Webhook.objects.create(bot=bot, url="http://127.0.0.1:9", topics=["messages"])
    bot.telegram.fail(chat_id=2, times=1, status=400, description="Bad Request: odd")
    campaign, hand = published(bot), Hand(bot)
    many(campaign, [1, 2, 99])

    for _round in range(2):
        send_all(hand)
        sweep.sweep()
        sweep.sweep()
        retry(Run.objects.get(), OPERATOR)

    heard = [
        (call.event, call.body["message"]["chat_id"]) for call in WebhookCall.objects.order_by("pk")
    ]
    assert heard == [
        ("message.sent", 1),
        ("message.failed", 2),
        ("message.skipped", 99),
        ("message.sent", 2),
    ]


@pytest.mark.any_database
def test_the_command(bot):
    campaign, said = published(bot), io.StringIO()

    for name in (str(campaign.pk), "News"):
        call_command("message", name, "1", "--data", '{"order": 5}', "--key", "k", stdout=said)

    assert len(set(said.getvalue().split())) == Delivery.objects.count() == 1
    with pytest.raises(CommandError, match="not JSON"):
        call_command("message", "News", "1", "--data", "{order}")


def test_staff_find_a_message_by_person_or_key_with_the_text_that_was_sent(bot, admin):
    campaign = published(bot, "{{ first_name }}: {{ data.order }}")
    message(campaign, 1, "order-1042", order="<i>A")
    message(campaign, 4242, order="B")
    send_all(Hand(bot))
    person = bot.subscribers.get(chat_id=1)
    bot.subscribers.update(first_name="Renamed")

    def found(search):
        listed = admin.get(address(Delivery, direct=campaign.pk, q=search)).context["cl"]
        return [row.chat_id for row in listed.result_list]

    assert [found(text) for text in ("order-1042", "renamed", "4242", "x")] == [
        [1],
        [1],
        [4242],
        [],
    ]
    for page in (address(person), address(person.deliveries.get())):
        assert "Bo: &lt;i&gt;A" in admin.get(page).text
    assert not admin.get(address(Run)).context["cl"].result_list
    assert "1 of 2 sent" in admin.get(address(Campaign)).text
    assert "not in the campaign" in admin.get(address(campaign, "direct")).text
    assert "Taking messages" in admin.get(address(Run.objects.get())).text


def test_events_are_recorded_once_and_select_people(bot, admin):
    def members(operator, days):
        condition = {"field": "event", "name": "purchase", "operator": operator, "value": days}
        rule = {"match": "all", "conditions": segments.clean(bot, [condition])}
        found = selection.recipients(bot.pk, {"segments": [rule]})
        return sorted(found.values_list("chat_id", flat=True))

    call = json_caller(bot)
    event = {"chat_id": 1, "name": "Purchase", "value": 0.1 + 0.2, "data": {"items": "<b>"}}
    answers = [
        call("POST ~/events", event),
        call("POST ~/events", event),
        call("POST ~/events", event | {"value": 5}),
        call("POST ~/events", event | {"chat_id": 2}, key="old"),
        call("POST ~/events", event | {"chat_id": 99}, key="unknown"),
        call("POST ~/events", event | {"name": "<>"}, key="bad"),
        call("POST ~/events", event | {"value": 1e30}, key="large"),
    ]
    Event.objects.filter(subscriber__chat_id=2).update(at=clock.now() - timedelta(days=401))

    assert [answer.status_code for answer in answers] == [201, 200, 409, 201, 404, 422, 422]
    assert (members("did", "30"), members("did_not", "30")) == ([1], [2, 3])
    with pytest.raises(Refusal, match="kept for 400 days"):
        members("did", "401")
    assert "items: &lt;b&gt;" in admin.get(address(bot.subscribers.get(chat_id=1))).text
    cleanup.clean_up(lambda: False)
    assert [item["value"] for item in call("GET ~/events", None).json()["items"]] == [0.3]
