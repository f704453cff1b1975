"""Writes release-2-BACKEND.tar.gz with the second release's own code and test harness.

git worktree add ../release-2 4539c9e && cd ../release-2
TEST_BACKEND=sqlite PYTHONPATH=. python PATH/TO/write_release_2.py    # and TEST_BACKEND=postgres

It holds the demo's bot, which has used every feature, and a second bot with work left open.
"""

import io
import json
import os
import tarfile
from itertools import count
from pathlib import Path

import django

KEYS = {"TELECAST_SIGNING_KEY": "sample-signing-key", "TELECAST_ENCRYPTION_KEYS": "sample-key"}
os.environ.update(KEYS, DJANGO_SETTINGS_MODULE="tests.settings")
django.setup()

from broadcasts.automations import enrolling, work
from broadcasts.conversations import answering
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.test import Client, override_settings

from broadcasts import amendments, hooks
from broadcasts.bot import admission_decisions
from broadcasts.composing import versions
from broadcasts.maintenance import person_erasure
from broadcasts.management import sample_data
from broadcasts.models import Automation, Campaign, Conversation, Run, Schedule
from broadcasts.sending import planning
from broadcasts.team import api_keys, approvals, login_links
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import clock
from subscribers.importing import background
from subscribers.models import Bot, BulkChange, Import, Route
from tests.harness import api, automations, data, direct, dumps, files, logins, posts, webhooks
from tests.harness.by_hand import Hand, hear

SHOP = {"label": "Shop", "value": "https://example.org/shop"}
YES = {"kind": "answer", "label": "Yes", "value": "yes", "tag": "coming"}


class Writer:
    def __init__(self):
        data._numbers = count(9101)  # so that no later test has a bot of this id
        self.bot = data.make_bot(people=8)
        self.bot.updates = Bot.Updates.RELAY
        self.bot.save()
        self.hand = Hand(self.bot)
        self.secret = api_keys.create("Shop", Bot.objects.all(), list(api_keys.SCOPES), OPERATOR)[1]
        self.facts = {"keys": KEYS, "bot": self.bot.pk, "secret": self.secret, "keyed_calls": []}

    def call(self, request, body=None, key=None):
        response = api.caller(self.bot, secret=self.secret)(request, body, key)
        assert response.status_code < 300, (request, response.json())
        if key:
            self.facts["keyed_calls"].append([request, body, key, response.json()["id"]])
        return response.json()

    def finish(self, run):
        return posts.as_far_as_it_goes(self.hand, run)

    def broadcast(self, key, **draft):
        return self.finish(Run.objects.get(pk=self.call("POST ~/broadcasts", draft, key)["id"]))

    def finished_work(self):
        options = {"track_clicks": True, "unsubscribe_button": True, "goal": {"event": "purchase"}}
        with override_settings(TELECAST_WEBHOOK_URL="https://operator.invalid/"):
            sale = self.broadcast("sale", text="Sale", buttons=[SHOP, YES], **options)
        (message,) = self.bot.telegram.chat(2)
        buttons = [button for row in message["buttons"] for button in row]
        self.facts["operator_run"] = sale.pk
        self.facts["tracked_link"] = buttons[0]["url"].removeprefix(settings.PUBLIC_URL)
        self.facts["tap"] = self.bot.telegram.act(2, tap=buttons[1]["callback_data"], message_id=1)
        Client().get(self.bot.telegram.chat(1)[0]["buttons"][0][0]["url"])
        self.call("POST ~/events", {"chat_id": 1, "name": "purchase", "value": 9}, "event")

        poll = {"options": [{"label": "Tea"}, {"label": "Coffee"}], "multiple": True}
        self.broadcast("poll", text="Which?", poll=poll, translations={"de": "Was?"})
        wrong = self.broadcast("wrong", text="Wrnog", parts=[{"text": "Second"}])
        self.call(
            f"PUT /campaigns/{wrong.campaign_id}", {"text": "Right", "parts": [{"text": "2"}]}
        )
        self.finish(amendments.correct_from_draft(data.fresh(wrong), "mend", OPERATOR)[0])
        copy = data.make_campaign(self.bot, "", copy_of={"chat_id": 1, "message_id": 1})
        self.finish(amendments.recall(self.finish(data.start(copy)), "recall", OPERATOR)[0])

        hear(self.bot, 3, "Is it open?")
        conversation = Conversation.objects.get(bot=self.bot)
        answering.reply(conversation, "Yes", ContentFile(b"9 to 5", "hours.txt"), OPERATOR, 0)
        direct.send_all(self.hand)

    def people(self):
        for chat_id in (7, 8):
            admission_decisions.ban(self.bot.subscribers.get(chat_id=chat_id), OPERATOR)
        person_erasure.erase(self.bot.subscribers.get(chat_id=8), OPERATOR)
        tag = self.bot.tags.create(name="chosen")
        chosen = {"bot": self.bot.pk, "search": "Bo", "status": "active", "chat_type": "private"}
        BulkChange.objects.create(
            bot=self.bot, action="tag", tag=tag, selection=chosen, state="done"
        )
        self.facts["to_selection"] = data.make_campaign(self.bot, selection=chosen).pk
        logins.give_app(data.make_staff("Sender", [self.bot], name="sample-sender"))
        self.facts["login_link"] = login_links.make(data.make_staff("Viewer"), OPERATOR)

    def approved(self):
        """With every part of a draft, and each kind of file."""
        draft = {
            "text": "Weekly {{ first_name }}",
            "translations": {"de": "Wöchentlich"},
            "parts": [{"text": "More", "buttons": [SHOP]}],
            "arms": [{"text": "Other", "buttons": [SHOP], "parts": [{"text": "Other, too"}]}],
            "test": {"share": 50},
        }
        campaign = Campaign.objects.get(pk=self.call("POST ~/campaigns", draft)["id"])
        for colour in ("red", "blue"):
            files.attach(campaign, files.photo(colour, (8, 8)))
        for kind in ("video", "animation", "audio", "document"):
            files.attach(data.make_campaign(self.bot, kind), kind.encode(), kind)
        asker, approver = (Actor(Route.ADMIN, data.make_staff(r)) for r in ("Editor", "Manager"))
        approvals.decide(approvals.request(campaign, asker), approver, True, "Fine")
        rule = {"cron": "0 9 * * 1", "time_zone": "Europe/Berlin"}
        self.facts["schedule"] = self.call(f"POST /campaigns/{campaign.pk}/schedules", rule)["id"]
        approvals.request(data.make_campaign(self.bot, "Undecided"), asker)

    def open_work(self):
        series = automations.automation(self.bot, "First", "+met", 3600, "-met", "Last")
        enrolling.enrol(series, [self.bot.subscribers.get(chat_id=4).pk])
        work.work_on(series.pk, seconds=60)
        direct.send_all(self.hand)
        automations.outcomes.tell_due(clock.now())
        work.work_on(series.pk, seconds=60)
        self.facts["enrolment"] = series.enrolments.get(step__kind="wait").pk

        alert = direct.published(self.bot, "Alert {{ data.what }}")
        maker = Actor.of_user(Route.ADMIN, data.make_staff("Sender"))
        self.facts["hook"] = f"/hooks/{hooks.new_secret(alert, maker)}"
        body, key = {"what": "fire"}, {"Idempotency-Key": "alert"}
        Client().post(self.facts["hook"], body, "application/json", headers=key)
        self.finish(alert.runs.get())

        campaign = data.make_campaign(self.bot, "Half")
        campaign.parts.create(position=0, text="Other half")
        files.attach(campaign, files.photo("green", (8, 8)))
        before, run = self.bot.telegram.count(), data.start(campaign)
        planning.work_on(run.pk, seconds=60)
        posts.tick(self.hand)
        self.facts["half_sent_run"] = run.pk
        self.facts["received"] = [
            [m["chat_id"], m["text"]] for m in self.bot.telegram.received()[before:]
        ]
        self.hand.lapse()

        receipt = direct.published(self.bot, service=True)
        order = {"chat_id": 5, "data": {"order": 17}}
        self.call(f"POST /campaigns/{receipt.pk}/messages", order, "order")
        webhooks.subscribed_to(self.bot, "https://shop.invalid/", ["consent"])
        self.call("POST ~/subscribers/6/unsubscribe")

    def describe(self):
        """What the release itself says of each row."""
        kinds = {"campaigns": Campaign, "automations": Automation, "schedules": Schedule}
        self.facts["api"] = {
            path: self.call(f"GET {path}")
            for name, model in kinds.items()
            for path in (f"/{name}/{row.pk}" for row in model.objects.all())
        }
        self.facts["digests"] = {c.pk: versions.draft(c).digest for c in Campaign.objects.all()}
        self.facts["written_at"] = clock.now().isoformat()


def main(install):
    install.settings.update(KEYS)
    install.start_servers()
    install.simulator()
    call_command("migrate", verbosity=0)
    sample_data._PEOPLE = 40
    sample_data.create()
    background.work_on(Import.objects.get().pk, should_stop=lambda: False)
    writer = Writer()
    for step in (writer.finished_work, writer.people, writer.approved, writer.open_work):
        step()
    writer.describe()

    # Without psql's own commands, which differ between its versions.
    sql = "\n".join(line for line in dumps.dump(install).split("\n") if not line.startswith("\\"))
    contents = {"dump.sql": sql.encode(), "facts.json": json.dumps(writer.facts).encode()}
    for path in filter(Path.is_file, (install.home / "uploads").rglob("*")):
        contents[str(path.relative_to(install.home))] = path.read_bytes()
    target = Path(__file__).with_name(f"release-2-{install.backend}.tar.gz")
    with tarfile.open(target, "w:gz") as archive:
        for name, content in contents.items():
            assert not any(bytes(place) in content for place in (install.home, Path.cwd())), name
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


main(settings.INSTALL)
