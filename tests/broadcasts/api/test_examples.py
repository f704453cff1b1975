"""Every example on the API's page works as it stands. The reader gives only ids and keys.

A new route needs `examples` on the fields of its body, and its path's ids in `ids` below.
"""

import json
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client

from broadcasts.models import Campaign, Run
from broadcasts.team import api_keys, approvals
from broadcasts.team.actors import OPERATOR, Actor
from subscribers.models import Bot, Route
from tests.harness.api import caller
from tests.harness.api_examples import examples
from tests.harness.data import make_campaign, make_staff, send, settled
from tests.harness.files import photo


def require_approval():
    Bot.objects.update(requires_approval=True)


def reopen(state):
    return lambda: Run.objects.update(state=state, ended_at=None)


# What must be so for a route to make sense.
BEFORE = {
    "POST /campaigns/{campaign_id}/request-approval": require_approval,
    "POST /runs/{run_id}/request-approval": require_approval,
    "POST /runs/{run_id}/pause": reopen("sending"),
    "POST /runs/{run_id}/cancel": reopen("sending"),
    "POST /runs/{run_id}/resume": reopen("paused"),
}


@pytest.mark.any_database
def test_every_example_works(bot, worker):
    maker = Actor.of_user(Route.ADMIN, make_staff())
    secret = api_keys.create("Shop", [bot], list(api_keys.SCOPES), maker)[1]
    headers = {"Authorization": f"Bearer {secret}", "Idempotency-Key": "example"}
    run = settled(send(bot, "First words"))
    Campaign.objects.update(text="Better words")
    rule = {"cron": "0 8 * * *"}
    schedule = caller(bot)(f"POST /campaigns/{run.campaign_id}/schedules", rule).json()
    require_approval()
    approval = approvals.request(make_campaign(Bot.objects.get()), OPERATOR)
    Bot.objects.update(requires_approval=False)
    ids = {
        "bot": bot.username,
        "chat_id": 1,
        "campaign_id": run.campaign_id,
        "run_id": run.pk,
        "schedule_id": schedule["id"],
        "approval_id": approval.pk,
        "tag_id": bot.tags.create(name="old").pk,
        "link_id": bot.links.create(code="old").pk,
    }
    tried, failed = 0, {}

    for example in examples():
        address = f"{example.path.format(**ids)}?{urlencode(example.query)}"
        with transaction.atomic():
            BEFORE.get(str(example), lambda: None)()
            if example.takes_file:
                form = {"file": SimpleUploadedFile("a.png", photo()), "kind": ""}
                answer = Client().post(address, form, headers=headers)
            else:
                body = "" if example.body is None else json.dumps(example.body)
                answer = Client().generic(
                    example.method, address, body, "application/json", headers=headers
                )
            transaction.set_rollback(True)
        tried += 1
        if answer.status_code >= 300:
            failed[str(example)] = answer.text

    assert not failed
    assert tried > 50
