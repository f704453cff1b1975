import hmac
import re
import threading
from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.management import call_command
from django.db import transaction

from broadcasts.campaigns import runs
from broadcasts.features.webhooks import actions, caller, outbox, protocol
from broadcasts.maintenance import cleanup
from broadcasts.models import AuditEntry, TaskLease, Topic, Webhook, WebhookCall
from broadcasts.monitoring import metrics
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.api import json_caller
from tests.harness.data import fresh, make_bot, send, settled, totals
from tests.harness.processes import wait_for
from tests.harness.receiver import receiver
from tests.harness.webhooks import SECRET, bodies, subscribed_to

SENT = outbox.News("message.sent", {"message": {"id": 1, "note": "é\"'"}})


def is_signed(call, secret):
    signed = f"{call.headers['Telecast-Timestamp']}.".encode() + call.body
    expected = hmac.new(secret.encode(), signed, "sha256").hexdigest()
    return call.headers["Telecast-Signature"] == expected


def test_a_silent_address_holds_up_nothing_on_a_worker_with_two_processes(bot, install, server):
    """There is no `slow` worker either, as when an import has it."""
    with receiver() as silent, receiver() as operators:
        silent.answering.clear()
        dead = subscribed_to(bot, silent.url, [Topic.MESSAGES])
        outbox.announce(bot.pk, Topic.MESSAGES, [SENT] * 1000)
        subscribed_to(bot, server.url, [Topic.RUNS])
        variables = {"TELECAST_WEBHOOK_URL": operators.url, "TELECAST_WEBHOOK_SECRET": "other"}
        allowed = {"TELECAST_ALLOWED_NETWORKS": "127.0.0.1"}
        install.worker("-c", "2", queues="fast,send", **variables, **allowed)
        wait_for(lambda: len(silent.calls) >= caller.MOST_AT_ONCE)

        run = settled(send(bot))
        wait_for(lambda: WebhookCall.objects.filter(run=run, state="accepted").count() == 2)
        assert totals(run) == {"sent": 3} and dead.calls.filter(attempts=0).exists()
        install.kill_all(spare=install.shared.values())

    assert is_signed(server.calls[0], SECRET) and is_signed(operators.calls[0], "other")
    (own,), (old,) = bodies(server), bodies(operators)
    assert own | {"id": ""} == old | {"id": ""} and own["run"]["sent"] == 3


def test_only_committed_and_wanted_news_is_told(bot, server):
    subscribed_to(bot, server.url, [Topic.MESSAGES])
    subscribed_to(make_bot(), server.url)
    Webhook.objects.filter(pk=subscribed_to(bot, server.url).pk).update(active=False)
    assert [topic for topic in Topic if outbox.is_wanted(bot.pk, topic)] == [Topic.MESSAGES]

    with transaction.atomic():
        outbox.announce(bot.pk, Topic.MESSAGES, [SENT])
        transaction.set_rollback(True)
    outbox.announce(bot.pk, Topic.MESSAGES, [SENT])
    runs.pause(send(bot), OPERATOR)
    caller.work(stay_seconds=0)

    call = WebhookCall.objects.get()
    expected = {"id": str(call.key), "event": "message.sent", "bot": bot.username, **SENT.body}
    assert bodies(server) == [expected] == [call.body] and call.state == "accepted"


@pytest.mark.any_database
def test_attempts_are_bounded_shown_and_retried(bot, admin, server):
    webhook, server.status = subscribed_to(bot, server.url), 302
    outbox.announce(bot.pk, Topic.MESSAGES, [SENT])
    caller.work(stay_seconds=0)
    caller.work(stay_seconds=0)
    assert len(server.calls) == 1
    for _ in range(protocol.MOST_ATTEMPTS + 1):
        WebhookCall.objects.update(due_at=clock.now())
        caller.work(stay_seconds=0)

    call = WebhookCall.objects.get()
    assert (call.state, len(server.calls)) == ("failed", protocol.MOST_ATTEMPTS)
    assert "Redirects are not followed" in admin.get(address(call)).text
    assert "keep failing" in admin.get("/admin/").text
    labels = f'{{bot="{bot.username}",webhook="{webhook.pk}"}}'
    assert f"telecast_webhook_failures{labels} 8.0" in metrics.render().decode()

    server.status = 204
    admin.post(address(call, "retry"))
    caller.work(stay_seconds=0)
    assert (fresh(call).state, fresh(webhook).failures) == ("accepted", 0)
    assert {body["id"] for body in bodies(server)} == {str(call.key)}
    assert actions.retry(webhook, webhook.calls.all(), OPERATOR) == 0


def test_one_caller_works_at_a_time_and_a_dead_one_is_replaced(bot, server):
    subscribed_to(bot, server.url)
    outbox.announce(bot.pk, Topic.MESSAGES, [SENT])
    soon = clock.now() + timedelta(minutes=1)
    TaskLease.objects.create(task=caller.TASK.name, lease_token=uuid4(), lease_until=soon)
    caller.work(stay_seconds=0)
    assert server.calls == []

    TaskLease.objects.update(lease_until=clock.now() - timedelta(minutes=1))
    caller.work(stay_seconds=0)
    assert len(server.calls) == 1


@pytest.mark.any_database
def test_the_task_ends_in_time_with_its_calls_recorded_and_no_thread_left(bot, server, monkeypatch):
    monkeypatch.setattr(caller, "TASK", replace(caller.TASK, seconds=1))
    monkeypatch.setattr(protocol, "TIMEOUT_SECONDS", 0.6)
    server.answering.clear()
    webhook = subscribed_to(bot, server.url)
    outbox.announce(bot.pk, Topic.MESSAGES, [SENT] * 100)
    threads = set(threading.enumerate())
    caller.work()

    # A second round could not have ended in time, and would have kept other webhooks waiting.
    tried = webhook.calls.filter(attempts=1).values_list("problem", flat=True)
    assert list(tried) == ["timeout"] * caller.MOST_AT_ONCE
    assert not [new for new in set(threading.enumerate()) - threads if "Executor" in new.name]
    assert TaskLease.objects.get().lease_token is None


@pytest.mark.any_database
def test_a_secret_is_shown_once_stored_encrypted_and_rotated(bot, admin, server, settings):
    def secret_in(response):
        return re.search(r'id="secret">(.*?)<', response.text)[1]

    def call_is_signed_with(secret):
        admin.post(address(webhook, "test"))
        caller.work(stay_seconds=0)
        return is_signed(server.calls.pop(), secret)

    fields = {"url": f"{server.url}/hidden-path", "topics": ["runs"], "active": "on"}
    first = secret_in(admin.post(address(Webhook, "add"), fields))
    webhook = Webhook.objects.get()
    assert first not in f"{vars(webhook)} {admin.get(address(webhook)).text}"
    settings.TELECAST_ENCRYPTION_KEYS = ["new", *settings.TELECAST_ENCRYPTION_KEYS]
    call_command("rotate_key")
    settings.TELECAST_ENCRYPTION_KEYS = ["new"]
    assert call_is_signed_with(first)
    second = secret_in(admin.post(address(webhook, "secret")))
    assert second != first and call_is_signed_with(second)

    settings.TELECAST_ENCRYPTION_KEYS = ["lost"]
    admin.post(address(webhook, "test"))
    caller.work(stay_seconds=0)
    assert "another encryption key" in admin.get(address(webhook)).text
    logged = str(list(AuditEntry.objects.values_list("subject", "detail")))
    assert "127.0.0.1" in logged and "hidden-path" not in logged


def test_the_api_manages_webhooks_of_its_own_bots(bot, server, settings):
    call, fields = json_caller(bot), {"url": server.url, "events": ["messages"]}
    made = call("POST ~/webhooks", fields).json()
    one, server.status = f"/webhooks/{made['id']}", 500
    outbox.announce(bot.pk, Topic.MESSAGES, [SENT])
    caller.work(stay_seconds=0)

    assert is_signed(server.calls[0], made.pop("secret"))
    assert call("GET ~/webhooks", {}).json()["items"] == [made | {"failures": 1}]
    (logged,) = call(f"GET {one}/calls", {"state": "waiting"}).json()["items"]
    assert (logged["id"], logged["answer"]) == (bodies(server)[0]["id"], "HTTP 500")
    assert call(f"POST {one}/retry", {}).json() == {"retried": 1}
    assert json_caller(make_bot())(f"GET {one}/calls", {}).status_code == 404

    settings.TELECAST_ALLOWED_NETWORKS = []
    assert call("POST ~/webhooks", fields).json()["errors"][0]["field"] == "url"
    caller.work(stay_seconds=0)
    assert (WebhookCall.objects.get().problem, len(server.calls)) == ("private", 1)
    assert call(f"PUT {one}", fields | {"active": False}).json()["active"] is False
    assert call(f"DELETE {one}", {}).status_code == 204 and not Webhook.objects.exists()


def test_the_clean_up_takes_old_calls_and_those_of_deleted_webhooks(bot, server):
    kept, deleted = subscribed_to(bot, server.url), subscribed_to(bot, server.url)
    outbox.announce(bot.pk, Topic.MESSAGES, [SENT])
    WebhookCall.objects.update(created_at=clock.now() - actions.KEPT_FOR)
    outbox.announce(bot.pk, Topic.MESSAGES, [outbox.News("message.failed", {})])
    actions.delete(deleted, OPERATOR)

    cleanup.clean_up(lambda: False)

    assert list(WebhookCall.objects.values_list("webhook", "event")) == [
        (kept.pk, "message.failed")
    ]
