"""Every example on the API's page works as it stands. The reader gives only ids and keys.

A new route needs `examples` on the fields of its body, and its path's ids in `ids` below.
"""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from ninja import Schema

from broadcasts.campaigns import direct, direct_batches, recipient_lists, templates
from broadcasts.features.hooks import hooks
from broadcasts.lists.reading import Choices
from broadcasts.models import Approval, Campaign, Delivery, Part, Run, Schedule, Webhook
from broadcasts.scheduling import schedules
from broadcasts.team import api_keys, approvals
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import clock
from subscribers.models import Bot, Route, Subscriber
from tests.harness.api import caller
from tests.harness.api_examples import examples
from tests.harness.automations import DAY, automation
from tests.harness.data import add_people, make_campaign, make_staff, send, settled, start
from tests.harness.files import photo
from tests.harness.posts import written as written_with


def sheet():
    return SimpleUploadedFile("a.csv", b"chat_id\n1")


def require_approval():
    Bot.objects.update(requires_approval=True)


def reopen(state):
    return lambda: Run.objects.broadcasts().update(state=state, ended_at=None)


def make_newsletter():
    Schedule.objects.update(needs_new_text=True, feed=None)


def make_issue():
    schedule = Schedule.objects.get()
    schedule.issues.create(campaign=schedule.campaign, due_at=schedule.next_due_at)


# What must be so for a route to make sense.
BEFORE = {
    "POST /bots/{bot}/subscribers/{chat_id}/decline": lambda: Subscriber.objects.update(
        subscribed=False, admission="waiting"
    ),
    "POST /campaigns/{campaign_id}/request-approval": require_approval,
    "POST /runs/{run_id}/request-approval": require_approval,
    "POST /bots/{bot}/updates": lambda: Bot.objects.update(updates="relay"),
    "POST /webhooks/{webhook_id}/retry": lambda: Webhook.objects.update(active=True),
    "POST /schedules/{schedule_id}/issues": make_newsletter,
    "DELETE /campaigns/{campaign_id}/slot": make_issue,
    "POST /runs/{run_id}/pause": reopen("sending"),
    "POST /runs/{run_id}/cancel": reopen("sending"),
    "POST /runs/{run_id}/resume": reopen("paused"),
    "POST /schedules/{schedule_id}/unskip": lambda: schedules.skip(
        Schedule.objects.get(), datetime(2040, 3, 2, 8, tzinfo=UTC), OPERATOR
    ),
}


@pytest.mark.any_database
def test_every_example_works(bot, worker):
    maker = Actor.of_user(Route.ADMIN, make_staff())
    secret = api_keys.create("Shop", [bot], list(api_keys.SCOPES), maker)[1]
    headers = {"Authorization": f"Bearer {secret}", "Idempotency-Key": "example"}
    run = settled(send(bot, "First words"))
    Part.objects.update(text="Better words")
    rule = {"cron": "0 8 * * *", "time_zone": "UTC"}
    schedule = caller(bot)(f"POST /campaigns/{run.campaign_id}/schedules", rule).json()
    campaign = Campaign.objects.get(pk=run.campaign_id)
    hooks.new_secret(campaign, maker)
    never = clock.now() + timedelta(days=9)
    Schedule.objects.update(feed=campaign.feeds.create(address="feed:unused", due_at=never))
    require_approval()
    approval = approvals.request(make_campaign(Bot.objects.get()), OPERATOR)
    Bot.objects.update(requires_approval=False)
    add_people(bot, [5012345671])  # whom the examples name
    message = direct.send(campaign, direct_batches.Order("k", 2, {}), maker)
    webhook = bot.webhooks.create(url="http://127.0.0.1/unused", topics=["consent"], active=False)
    segment = bot.segments.create(
        name="Regulars", conditions=[{"field": "source", "operator": "is", "value": "x"}]
    )
    now, path = clock.now(), default_storage.save("inbox/example", ContentFile(b"words"))
    talk = bot.conversations.create(subscriber=bot.subscribers.first(), written_at=now)
    written = talk.incoming.create(
        bot=bot, at=now, kind="document", file_state="stored", file_path=path
    )
    ids = {
        "incoming_id": written.pk,
        "message_id": message.message_id,
        "automation_id": automation(bot, DAY).pk,
        "webhook_id": webhook.pk,
        "bot": bot.username,
        "chat_id": 1,
        "campaign_id": run.campaign_id,
        "run_id": run.pk,
        "schedule_id": schedule["id"],
        "approval_id": approval.pk,
        "template_id": templates.keep(campaign, "Old", OPERATOR).pk,
        "tag_id": bot.tags.create(name="old").pk,
        "attribute_id": bot.attributes.create(name="old").pk,
        "segment_id": segment.pk,
        "link_id": bot.links.create(code="old").pk,
    }
    tried, failed = 0, {}

    for example in examples():
        address = f"{example.path.format(**ids)}?{urlencode(example.query)}"
        with transaction.atomic():
            BEFORE.get(str(example), lambda: None)()
            if example.path.endswith("/winner"):
                tested = start(written_with(bot, arms=[{"text": "Other words"}]))
                address = example.path.format(run_id=tested.pk)
            if "/list" in example.path:
                listed = make_campaign(bot)
                recipient_lists.upload(listed, sheet().file, "a.csv", Choices(), OPERATOR)
                address = example.path.format(campaign_id=listed.pk, run_id=start(listed).pk)
            if example.takes_file:
                form = {"file": SimpleUploadedFile("a.png", photo()), "kind": ""}
                form = {"file": sheet()} if "/list" in example.path else form
                answer = Client().post(address, form, headers=headers)
            else:
                body = "" if example.body is None else json.dumps(example.body)
                answer = Client().generic(
                    example.method, address, body, "application/json", headers=headers
                )
            transaction.set_rollback(True)
        tried += 1
        text = answer.getvalue().decode()
        if answer.status_code >= 300 or '"error": "' in text:  # the latter in a batch
            failed[str(example)] = text

    assert not failed
    assert tried > 50


@pytest.mark.any_database
def test_the_page_offers_each_fields_own_choices():
    document = Client().get("/api/v1/openapi.json").json()

    def states(path):
        parameters = document["paths"][f"/api/v1{path}"]["get"]["parameters"]
        return next(p for p in parameters if p["name"] == "state")["schema"]["anyOf"][0]["enum"]

    def kinds_of(schema):
        return {schema}.union(*map(kinds_of, schema.__subclasses__()))

    assert states("/approvals") == Approval.State.values
    assert states("/runs/{run_id}/deliveries") == Delivery.State.values
    assert states("/bots/{bot}/runs") == Run.State.values
    assert (
        document["components"]["schemas"]["Report"]["properties"]["kind"]["enum"] == Run.Kind.values
    )
    names = Counter(k.__name__ for k in kinds_of(Schema) if k.__module__.startswith("broadcasts."))
    assert [name for name, count in names.items() if count > 1] == [], "one would replace the other"


@pytest.mark.any_database
def test_the_page_gives_every_refusal_the_same_body():
    paths = Client().get("/api/v1/openapi.json").json()["paths"]
    answers = [operation["responses"] for path in paths.values() for operation in path.values()]

    for statuses in answers:
        for status in ("400", "401", "403", "404", "409", "413", "422", "429"):
            schema = statuses[status]["content"]["application/json"]["schema"]
            assert schema["$ref"].endswith("/Errors")
    assert answers
