import hmac
import json

import pytest

from broadcasts.campaigns import runs
from broadcasts.features.webhooks import operator_webhook
from broadcasts.models import RunEvent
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
        wait_for(lambda: not RunEvent.objects.exists())

    signed = f"{call.headers['Telecast-Timestamp']}.".encode() + call.body
    assert call.headers["Telecast-Signature"] == hmac.new(b"s3cret", signed, "sha256").hexdigest()
    news = json.loads(call.body)
    assert (news["event"], news["run"]["sent"]) == ("run.finished", 3)


def test_retries_wait_and_are_bounded(bot, settings):
    with receiver() as server:
        settings.TELECAST_WEBHOOK_URL, server.status = server.url, 500
        runs.pause(send(bot), OPERATOR)
        operator_webhook.post_due()
        operator_webhook.post_due()
        assert len(server.calls) == 1

        for _ in range(20):
            RunEvent.objects.update(due_at=clock.now())
            operator_webhook.post_due()

    assert len(server.calls) == operator_webhook.MOST_ATTEMPTS
    assert (
        len({(news["id"], news["event"]) for news in (json.loads(c.body) for c in server.calls)})
        == 1
    )
