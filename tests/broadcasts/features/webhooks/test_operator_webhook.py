import hmac
import json

import pytest
from django.core.management import call_command

from broadcasts.campaigns import runs
from broadcasts.features.webhooks import caller, protocol
from broadcasts.maintenance import cleanup
from broadcasts.models import Webhook, WebhookCall
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.data import send
from tests.harness.processes import wait_for
from tests.harness.receiver import receiver


@pytest.mark.any_database
def test_a_finished_run_is_announced_with_a_signature(bot, install):
    with receiver() as server:
        install.worker(TELECAST_WEBHOOK_URL=server.url, TELECAST_WEBHOOK_SECRET="s3cret")
        send(bot)
        (call,) = wait_for(lambda: server.calls)
        wait_for(WebhookCall.objects.filter(state="accepted").exists)

    signed = f"{call.headers['Telecast-Timestamp']}.".encode() + call.body
    assert call.headers["Telecast-Signature"] == hmac.new(b"s3cret", signed, "sha256").hexdigest()
    news = json.loads(call.body)
    assert list(news) == ["id", "event", "run"]
    assert (news["event"], news["run"]["sent"]) == ("run.finished", 3)


@pytest.mark.any_database
def test_retries_wait_and_are_bounded(bot, settings, caplog):
    with receiver() as server:
        settings.TELECAST_WEBHOOK_URL, server.status = server.url, 500
        runs.pause(send(bot), OPERATOR)
        caller.work(stay_seconds=0)
        caller.work(stay_seconds=0)
        assert len(server.calls) == 1

        for _ in range(protocol.MOST_ATTEMPTS + 1):
            WebhookCall.objects.update(due_at=clock.now())
            caller.work(stay_seconds=0)

    assert len(server.calls) == protocol.MOST_ATTEMPTS
    assert "Attempt 8 of 8 to call the webhook failed: HTTP 500" in caplog.text
    assert (
        len({(news["id"], news["event"]) for news in (json.loads(c.body) for c in server.calls)})
        == 1
    )


def test_it_goes_through_a_proxy_and_stays_hidden_from_staff(bot, admin, settings, monkeypatch):
    with receiver() as proxy, receiver() as target:
        settings.TELECAST_WEBHOOK_URL = f"{target.url}/news"
        runs.pause(send(bot), OPERATOR)
        cleanup.clean_up(lambda: False)
        call_command("rotate_key")
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        caller.work(stay_seconds=0)

    assert [call.path for call in proxy.calls] == [f"{target.url}/news"] and not target.calls
    assert not Webhook.objects.exists()
    for row in (WebhookCall.objects.get(), Webhook.with_operators.get()):
        assert admin.get(address(row)).status_code == 404


@pytest.mark.any_database
def test_a_silent_address_is_given_up_on_in_time(bot, server, settings, monkeypatch):
    monkeypatch.setattr(protocol, "TIMEOUT_SECONDS", 0.1)
    settings.TELECAST_WEBHOOK_URL = server.url
    server.answering.clear()
    runs.pause(send(bot), OPERATOR)
    caller.work(stay_seconds=0)

    assert WebhookCall.objects.values_list("state", "problem").get() == ("waiting", "timeout")
