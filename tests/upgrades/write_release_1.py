"""Writes release-1-BACKEND.tar.gz with the first release's own code and test harness.

git worktree add ../release-1 084f378 && cd ../release-1
TEST_BACKEND=sqlite PYTHONPATH=. python PATH/TO/write_release_1.py    # and TEST_BACKEND=postgres
"""

import io
import json
import os
import sqlite3
import subprocess
import tarfile
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from zoneinfo import ZoneInfo

import django

KEYS = {"TELECAST_SIGNING_KEY": "sample-signing-key", "TELECAST_ENCRYPTION_KEYS": "sample-key"}
os.environ.update(KEYS, DJANGO_SETTINGS_MODULE="tests.settings")
django.setup()

from broadcasts.actors import OPERATOR, Actor
from django.conf import settings
from django.contrib.auth.models import Group
from django.core.management import call_command
from django.test import Client

from broadcasts import api_keys, approvals
from broadcasts.campaigns import campaigns
from broadcasts.models import Run, Schedule
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from subscribers import attributes, consent
from subscribers.models import Route
from tests.harness import data, files


def audience():
    data._numbers = count(9001)  # so that no later test has a bot of this id
    bot = data.make_bot(people=30, rate=10, latency=0.3)
    attributes.register(bot, ["city", "город"])
    bot.subscribers.filter(chat_id=1).update(attributes={"city": "Sample", "город": "Казань"})
    topic, cause = bot.tags.create(name="Offers", public=True), consent.Cause.now(Route.BOT)
    for person in bot.subscribers.filter(chat_id__lte=3):
        consent.choose_topic(person, topic, True, cause)
    consent.choose_topic(bot.subscribers.get(chat_id=3), topic, False, consent.Cause.now(Route.BOT))
    consent.unsubscribe(bot.subscribers.get(chat_id=30), cause)
    return bot


def sent_by_api(bot):
    secret = api_keys.create("Sample shop", [bot], list(api_keys.SCOPES), OPERATOR)[1]
    body = {
        "text": '<a href="https://example.org/sale">Sale</a>',
        "buttons": [{"label": "Shop", "value": "https://example.org/shop"}],
        "tags": ["Offers"],
        "track_clicks": True,
        "unsubscribe_button": True,
        "expires_at": "2090-01-01T00:00:00Z",
    }
    call = {
        "path": f"/api/v1/bots/{bot.username}/broadcasts",
        "data": body,
        "content_type": "application/json",
        "headers": {"Authorization": f"Bearer {secret}", "Idempotency-Key": "sample"},
    }
    run = data.settled(
        Run.objects.get(pk=Client(SERVER_NAME="127.0.0.1").post(**call).json()["id"])
    )
    (message,) = bot.telegram.chat(2)
    return {
        "api_call": call,
        "api_run": run.pk,
        "tracked_link": message["entities"][0]["url"].removeprefix(settings.PUBLIC_URL),
        "unsubscribe_link": message["buttons"][-1][0]["url"].removeprefix(settings.PUBLIC_URL),
    }


def approved_and_scheduled(bot):
    bot.requires_approval = True
    bot.save()
    campaign = data.make_campaign(bot, "Weekly <b>{{ city }}</b>", expires_after_hours=5)
    campaign.translations.create(language="de", text="Wöchentlich")
    campaign.buttons.create(label="Read", value="https://example.org")
    condition = {"field": "attribute", "name": "city", "operator": "is", "value": "Sample"}
    campaign.segments.add(bot.segments.create(name="Locals", conditions=[condition]))
    files.attach(campaign, files.photo("red", (8, 8)))
    asker, approver = (Actor(Route.ADMIN, data.make_staff(r)) for r in ("Editor", "Manager"))
    approvals.decide(approvals.request(campaign, asker), approver, True, "Fine")
    schedule = Schedule(campaign=campaign)
    start = datetime(2090, 1, 1, tzinfo=UTC)
    schedules.save(
        schedule, Rule(ZoneInfo("Europe/Berlin"), cron="0 9 * * 1", start=start), approver
    )
    return {"approved_campaign": campaign.pk}


def half_sent(bot, worker):
    campaign = data.make_campaign(bot, "Half {{ first_name }}")
    files.attach(campaign, files.photo("blue", (8, 8)))
    before = bot.telegram.count()
    run = data.start(campaign, bypass_reason="Sample")
    bot.telegram.wait_for(before + 12)
    worker.kill()
    return {
        "half_sent_run": run.pk,
        "received": [m["chat_id"] for m in bot.telegram.received()[before:]],
    }


def dump(install):
    if not install.database:
        return "\n".join(sqlite3.connect(install.home / "telecast.sqlite3").iterdump())
    options = ["--no-owner", "--no-privileges", "--inserts", install.database.url]
    text = subprocess.check_output([install.database.tool("pg_dump"), *options], text=True)
    # Without psql's own commands, which differ between its versions.
    return "\n".join(line for line in text.splitlines() if not line.startswith("\\"))


def main(install):
    install.settings.update(KEYS)
    install.start_servers()
    install.simulator()
    call_command("migrate", verbosity=0)
    senders = Group.objects.get(name="Sender").permissions
    senders.remove(senders.get(codename="recall_run"))
    worker, bot = install.worker(), audience()
    facts = {"keys": KEYS, **sent_by_api(bot)}
    by_command = campaigns.send_text(bot, "By command", "caller:sample", OPERATOR, ["Offers"])
    facts["command_run"] = data.settled(by_command).pk
    facts |= approved_and_scheduled(bot) | half_sent(bot, worker)

    target = Path(__file__).with_name(f"release-1-{install.backend}.tar.gz")
    with tarfile.open(target, "w:gz") as archive:
        archive.add(install.home / "uploads", "uploads")
        for name, text in {"dump.sql": dump(install), "facts.json": json.dumps(facts)}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))


main(settings.INSTALL)
