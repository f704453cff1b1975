import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest
from django.test import Client

from broadcasts.campaigns import campaigns
from broadcasts.composing import versions
from broadcasts.features.hooks import hooks
from broadcasts.maintenance import cleanup
from broadcasts.models import ApiKey, AuditEntry, Campaign, Hook, Part, Run
from broadcasts.runtime import logs
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot, Route
from tests.harness.api import caller
from tests.harness.by_hand import Hand
from tests.harness.data import fresh, make_bot, make_campaign, make_staff, settled, totals
from tests.harness.direct import published
from tests.harness.hooks import hooked, post
from tests.harness.posts import as_far_as_it_goes, following, texts_in, written

TEXT = "{% for alert in data.alerts %}\n{{ alert.name }}\n{% endfor %}"


def alerts(count=1, name="down"):
    return {"alerts": [{"name": f"{name} {n}", "unread": "x" * 200} for n in range(count)]}


def test_calls_at_one_moment_send_one_message_which_is_cut_to_fit(install, bot, worker, web):
    url = caller(bot)(f"POST /campaigns/{published(bot, TEXT).pk}/hook").json()["url"]
    body = json.dumps(alerts(2000)).encode()

    def call(number):
        content = iter([body]) if number % 2 else body  # the former goes in chunks
        return httpx.post(url, content=content, trust_env=False, timeout=60).status_code

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(call, range(4))) == [200, 200, 200, 201]
    settled(Run.objects.get())
    (message,) = bot.telegram.chat(1)
    *shown, last = message["text"].splitlines()
    assert shown == [f"down {n}" for n in range(len(shown))]
    assert last == f"… and {2000 - len(shown)} more"

    run, call_api = Run.objects.get(), caller(bot)
    Part.objects.update(text=TEXT.replace("{{", "Now {{"))
    settled(Run.objects.get(pk=call_api(f"POST /runs/{run.pk}/correct", key="a").json()["id"]))
    *fewer, last = bot.telegram.chat(1)[0]["text"].splitlines()
    assert fewer == [f"Now {line}" for line in shown[: len(fewer)]]
    assert last == f"… and {2000 - len(fewer)} more"
    settled(Run.objects.get(pk=call_api(f"POST /runs/{run.pk}/recall", key="b").json()["id"]))
    assert fresh(run).recalled == 3


@pytest.mark.any_database
def test_the_data_is_cut_for_the_part_and_the_arm_that_has_least_room(db):
    bot = make_bot(people=30)
    longer = {"text": "B", "parts": following(TEXT.replace("{{", "Look: {{"))}
    draft = {"parts": following(TEXT), "arms": [longer], "test": {"share": 100, "hours": 1}}
    campaigns.publish(versions.draft(campaign := written(bot, "A", **draft)), OPERATOR)

    assert post(hooked(campaign), alerts(600)).status_code == 201

    assert totals(as_far_as_it_goes(Hand(bot), Run.objects.get())) == {"sent": 30}
    got = dict(texts_in(bot, chat_id) for chat_id in range(1, 31))
    *shown, last = got["A"].splitlines()
    assert last == f"… and {600 - len(shown)} more"
    assert got["B"].splitlines() == [*(f"Look: {line}" for line in shown), last]


def test_the_body_just_before_counts_once_for_some_minutes_and_a_key_for_ever(bot):
    campaign = published(bot, TEXT)
    path = hooked(campaign)
    bodies = (alerts(), alerts(), alerts(2), alerts())
    assert [post(path, body).status_code for body in bodies] == [201, 200, 201, 201]
    key = {"Idempotency-Key": "a"}
    assert post(path, alerts(), **key).status_code == 201
    Run.objects.update(started_at=clock.now() - timedelta(minutes=6))

    new_path = hooked(campaign)
    assert post(path, alerts()).status_code == 404
    assert post(new_path, alerts(), **key).status_code == 200
    assert post(new_path, alerts(2), **key).status_code == 409
    assert post(new_path + "/", alerts()).status_code == 201


@pytest.mark.any_database
def test_any_json_is_data(bot):
    path = hooked(published(bot, 'New: {{ data.items.first | default: data.value | default: "" }}'))
    deep = '{"a":' * 500 + '"\\u0000\\ud800"' + "}" * 500
    for body in ('["a"]', '"a"', "null", "{}", '{"n": NaN, "m": 1e999}', deep):
        assert post(path, body).status_code == 201, body
    assert [run.data for run in Run.objects.order_by("pk")[:2]] == [
        {"items": ["a"]},
        {"value": "a"},
    ]
    assert post(path, "").status_code == 400
    assert Client().get(path).status_code == 405


def test_its_limits_refuse_and_say_when_to_come_back(bot, admin):
    campaign = published(bot, TEXT)
    path = hooked(campaign)
    caller(bot)(f"PATCH /campaigns/{campaign.pk}/hook", {"runs_per_day": 1})
    assert post(path, alerts()).status_code == 201
    Run.objects.update(started_at=clock.now() + timedelta(days=1))  # also if midnight passes
    refused = post(path, alerts(2))
    assert (refused.status_code, "for today" in refused.text) == (429, True)
    assert 0 < int(refused["Retry-After"]) <= 24 * 3600
    assert "limit of runs for today" in admin.get("/admin/").text

    Hook.objects.update(calls=hooks.CALLS_PER_MINUTE, called_at=clock.now() + timedelta(minutes=1))
    busy = post(path, alerts())
    assert (busy.status_code, "calls a minute" in busy.text) == (503, True)
    assert 0 < int(busy["Retry-After"]) <= 60
    Hook.objects.update(called_at=clock.now() - timedelta(minutes=1))
    assert post(path, alerts()).status_code == 200
    assert "refused its last call" not in admin.get("/admin/").text


@pytest.mark.any_database
def test_it_has_only_its_makers_rights(bot):
    campaign, sender = published(bot, TEXT), make_staff("Sender")
    path = hooked(campaign, sender)
    assert post(path, alerts(1)).status_code == 201
    assert AuditEntry.objects.filter(action="send", route="hook", who=sender.username).exists()

    Campaign.objects.update(urgent=True)
    campaigns.publish(versions.draft(fresh(campaign)), OPERATOR)
    assert post(path, alerts(2)).status_code == 403
    manager = make_staff("Manager")
    path = hooked(campaign, manager)
    assert post(path, alerts(2)).status_code == 201
    manager.delete()
    assert post(path, alerts(3)).status_code == 403

    url = caller(bot)(f"POST /campaigns/{campaign.pk}/hook").json()["url"]
    assert post(url, alerts(3)).status_code == 201
    ApiKey.objects.update(revoked_at=clock.now())
    assert post(url, alerts(4)).status_code == 403


@pytest.mark.any_database
def test_a_service_message_cannot_be_hooked(bot):
    with pytest.raises(Refusal, match="service"):
        hooked(published(bot, service=True))
    hooked(campaign := make_campaign(bot))
    Campaign.objects.update(service=True)
    with pytest.raises(Refusal, match="service"):
        campaigns.publish(versions.draft(fresh(campaign)), OPERATOR)


@pytest.mark.any_database
def test_an_approval_must_know_of_the_hook(bot, admin):
    campaign, approver = published(bot, TEXT), Actor(Route.ADMIN, make_staff())
    Bot.objects.update(requires_approval=True)
    approvals.decide(approvals.request(campaign, OPERATOR), approver, True, "")
    path = hooked(campaign)
    assert "requires approval" in post(path, alerts()).text

    asked = approvals.request(campaign, OPERATOR)
    assert "It has an incoming webhook" in admin.get(address(asked)).text
    approvals.decide(asked, approver, True, "")
    assert post(hooked(campaign), alerts()).status_code == 201


def test_the_page_shows_the_last_body_before_anything_is_published(bot, admin, settings):
    campaign = make_campaign(bot, TEXT)
    made = admin.post(address(campaign, "add_hook")).text
    path = re.search(r"/hooks/[\w-]+", made)[0]
    assert "not JSON" in post(path, "a=1").text
    assert "every 3s" in admin.get(address(campaign, "hook")).text  # it still looks out for a body
    assert "is in use yet" in post(path, alerts(name="<b>db")).text

    page = admin.get(address(campaign, "hook")).text
    assert "{% for item in data.alerts %}\n  {{ item.name }}" in page
    assert page.count("&lt;b&gt;db 0") == 2  # in the body, and in the preview
    assert path not in page
    assert path not in logs.Plain().format(logging.makeLogRecord({"msg": f"Refused: {path}"}))

    Hook.objects.update(
        called_at=clock.now() - timedelta(days=settings.TELECAST_RETENTION_DAYS + 1)
    )
    cleanup.clean_up(lambda: False)
    assert Hook.objects.get().last_body is None
