"""What a receiver can rely on: standard signatures, its pauses, and a true count of attempts."""

import base64
from datetime import timedelta

import pytest
from django.utils.http import http_date
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from broadcasts.campaigns import runs
from broadcasts.features.webhooks import actions, attempts, caller, outbox, protocol
from broadcasts.models import Topic, Webhook, WebhookCall
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.api import json_caller
from tests.harness.data import fresh, send
from tests.harness.webhooks import SECRET, bodies, subscribed_to

NEWS = outbox.News("message.sent", {"note": "é"})


def tell(bot):
    outbox.announce(bot.pk, Topic.MESSAGES, [NEWS])
    caller.work(stay_seconds=0)


def try_again():
    WebhookCall.objects.update(due_at=clock.now())
    caller.work(stay_seconds=0)


def verified(call, secret):
    news = Verifier(secret).verify(call.body, dict(call.headers))
    return news["id"] == call.headers["webhook-id"]


@pytest.mark.any_database
def test_a_stock_library_verifies_a_call_with_a_new_secret_or_any_other(bot, server, settings):
    webhook = subscribed_to(bot, server.url, [Topic.MESSAGES])
    tell(bot)
    secret = actions.replace_secret(webhook, OPERATOR)
    tell(bot)
    settings.TELECAST_WEBHOOK_URL, settings.TELECAST_WEBHOOK_SECRET = server.url, "whsec_é"
    runs.pause(send(bot), OPERATOR)
    caller.work(stay_seconds=0)

    old, new, operators = server.calls
    assert verified(old, "whsec_" + base64.b64encode(SECRET.encode()).decode())
    assert verified(new, secret) and verified(operators, "whsec_é".encode())
    with pytest.raises(WebhookVerificationError):
        verified(old, secret)


@pytest.mark.any_database
def test_retry_after_is_seconds_or_a_date_and_at_most_a_day():
    in_an_hour = http_date((clock.now() + timedelta(hours=1)).timestamp())
    assert protocol.asked_wait({"Retry-After": in_an_hour}).seconds == pytest.approx(3600, abs=60)
    for value, seconds in (("120", 120), ("9" * 5000, 86400), ("-5", 0), ("soon", 0), ("nan", 0)):
        assert protocol.asked_wait({"Retry-After": value}) == timedelta(seconds=seconds)


def test_a_receiver_that_asks_for_a_pause_gets_no_call_during_it(bot, admin, server):
    webhook = subscribed_to(bot, server.url)
    server.status, server.headers = 429, {"Retry-After": "3600"}
    tell(bot)
    tell(bot)
    try_again()

    assert len(server.calls) == 1
    assert not attempts.webhooks_with_work(clock.now() + timedelta(minutes=59))
    assert attempts.webhooks_with_work(clock.now() + timedelta(minutes=61))
    assert "asked for a pause" in admin.get(address(webhook)).text

    server.status = 200
    admin.post(address(webhook, "retry"))
    caller.work(stay_seconds=0)
    assert set(webhook.calls.values_list("state", flat=True)) == {"accepted"}
    assert Webhook.objects.get().held_until is None


def test_the_operators_address_gets_its_pause_too(bot, server, settings):
    settings.TELECAST_WEBHOOK_URL = server.url
    server.status, server.headers = 503, {"Retry-After": "3600"}
    runs.pause(send(bot), OPERATOR)
    runs.pause(send(bot), OPERATOR)
    caller.work(stay_seconds=0)
    runs.pause(send(bot), OPERATOR)
    caller.work(stay_seconds=0)

    assert len(server.calls) == 1
    assert not attempts.webhooks_with_work(clock.now() + timedelta(minutes=59))
    (operators,) = attempts.webhooks_with_work(clock.now() + timedelta(minutes=61))
    assert operators.calls.filter(state="waiting").count() == 3


def test_a_retry_gives_new_attempts_and_keeps_the_earlier_ones(bot, admin, server):
    webhook, server.status = subscribed_to(bot, server.url), 500
    tell(bot)
    for _ in range(protocol.MOST_ATTEMPTS):
        try_again()
    call, server.status = WebhookCall.objects.get(), 502
    admin.post(address(call, "retry"))
    assert (fresh(call).state, call.attempts) == ("waiting", 8)

    caller.work(stay_seconds=0)
    assert (fresh(call).state, call.attempts) == ("waiting", 9)
    assert call.due_at < clock.now() + timedelta(minutes=1)
    for _ in range(protocol.MOST_ATTEMPTS):
        try_again()

    (logged,) = json_caller(bot)(f"GET /webhooks/{webhook.pk}/calls", {}).json()["items"]
    assert (logged["state"], logged["attempts"], len(bodies(server))) == ("failed", 16, 16)
    assert [(each["number"], each["answer"]) for each in logged["history"]] == [
        (n, "HTTP 500" if n <= 8 else "HTTP 502") for n in range(1, 17)
    ]
    assert admin.get(address(call)).text.count("HTTP 500") == 8


def test_an_attempt_that_died_has_no_answer_in_the_history(bot, server):
    webhook, server.status = subscribed_to(bot, server.url), 500
    tell(bot)
    WebhookCall.objects.update(due_at=clock.now())
    attempts.claim(webhook, 1, [], clock.now())
    assert actions.retry(webhook, webhook.calls.all(), OPERATOR) == 0  # it may be under way
    WebhookCall.objects.update(tried_at=clock.now() - timedelta(minutes=5))
    assert actions.retry(webhook, webhook.calls.all(), OPERATOR) == 1
    server.status = 200
    caller.work(stay_seconds=0)

    assert [each.status for each in WebhookCall.objects.get().history] == [500, None, 200]
