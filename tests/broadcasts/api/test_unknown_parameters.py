import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from broadcasts.models import Run
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from tests.harness.api import caller, refusal
from tests.harness.api_examples import examples
from tests.harness.approving import api
from tests.harness.data import fresh, make_campaign
from tests.harness.files import attach, photo

pytestmark = pytest.mark.any_database


def test_every_route_refuses_one_in_its_address(bot):
    client, taken = api(bot, OPERATOR, *api_keys.SCOPES), []

    for example in (every := list(examples())):
        path = re.sub(r"{\w+}", "1", example.path.replace("{bot}", bot.username))
        if example.takes_file:
            answer = client.post(f"{path}?dry_run=1", {"file": SimpleUploadedFile("a.txt", b"a")})
        else:
            answer = client.generic(example.method, f"{path}?dry_run=1", json.dumps(example.body))
        if answer.status_code != 422 or answer.json()["errors"][0]["field"] != "dry_run":
            taken.append(str(example))

    assert not taken and len(every) > 50


def test_a_refused_call_does_nothing(bot):
    call, campaign = caller(bot), make_campaign(bot)
    attach(campaign, photo())
    one = f"/campaigns/{campaign.pk}"

    assert refusal(call("POST ~/broadcasts?tag=vip", {"text": "Hi"}, "key")) == (422, "tag")
    assert refusal(call(f"DELETE {one}/files?part=1")) == (422, "part")
    assert refusal(call(f"DELETE {one}/files", {"part": 1})) == (422, "part")
    assert refusal(call(f"POST {one}/publish", {"dry_run": True})) == (422, "dry_run")
    assert refusal(call(f"POST {one}/publish", "dry_run")) == (422, None)
    form = {"file": SimpleUploadedFile("a.png", photo("red")), "parts": 1}
    upload = api(bot, OPERATOR, "write").post(f"/api/v1{one}/files", form)
    assert refusal(upload) == (422, "parts")

    assert not Run.objects.exists() and not fresh(campaign).published
    assert campaign.first_part.attachments.count() == 1
    assert call(f"POST {one}/publish", {}).status_code == 200


def test_a_parameter_is_given_once_and_only_a_caller_is_told(bot):
    call = caller(bot)

    assert call("GET /approvals?state=waiting&limit=5").status_code == 200
    assert refusal(call("GET ~/subscribers?limit=1&limit=2")) == (422, "limit")
    assert refusal(call("GET /approvals/1?x=")) == (422, "x")
    assert Client().get("/api/v1/approvals?stat=waiting").status_code == 401
