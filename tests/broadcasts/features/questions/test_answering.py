"""Taps and votes, from the draft to the report. The simulator makes the updates."""

import json

import pytest
import telegram
from django.db import connection
from django.test.utils import CaptureQueriesContext

from broadcasts.bot import telegram_setup, updates
from broadcasts.campaigns import amendment_checks, amendments, tags_and_links
from broadcasts.composing import versions
from broadcasts.features.questions import answer_counts
from broadcasts.maintenance import person_erasure, sweep
from broadcasts.models import Answer, Campaign, EarlyVote, Reply, Update, WebhookCall
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import planning, supergroups
from broadcasts.team.actors import OPERATOR
from subscribers import segments
from subscribers.errors import Refusal
from subscribers.models import Bot
from tests.harness.api import json_caller
from tests.harness.automations import automation
from tests.harness.by_hand import Hand
from tests.harness.data import add_people, make_bot, start
from tests.harness.direct import many, send_all
from tests.harness.forms import words_on

GROUP, CHANNEL = -50, -(10**12) - 5
YES = {"kind": "answer", "label": "Yes", "value": "yes", "tag": "coming"}
NO = {"kind": "answer", "label": "No", "value": "no", "tag": "away"}
OPTIONS = [
    {"label": "Tea", "tag": "tea", "translations": {"de": "Tee"}},
    {"label": "Coffee", "translations": {"de": "Kaffee"}},
]


class Asking:
    def __init__(self, **draft):
        self.bot = bot = make_bot(people=2, updates="relay")
        add_people(bot, [GROUP, CHANNEL] if "poll" in draft else [GROUP], language="de")
        bot.telegram.configure(chats={CHANNEL: {"type": "channel"}})
        self.call, self.hand = json_caller(bot), Hand(bot)
        made = self.call("POST ~/campaigns", {"text": "Coming?", **draft})
        self.campaign = Campaign.objects.get(pk=made.json()["id"])

    def send(self, run):
        planning.work_on(run.pk, seconds=60)
        Reply.objects.all().delete()
        send_all(self.hand)
        return run

    def tap(self, chat_id, position, message_id=1, **more):
        message = self.bot.telegram.chat(chat_id)[message_id - 1]
        data = message["buttons"][0][position]["callback_data"]
        return self.bot.telegram.act(chat_id, tap=data, message_id=message_id, **more)

    def vote(self, chat_id, *options, **more):
        return self.bot.telegram.act(chat_id, vote=options, message_id=1, **more)

    def hear(self, *heard):
        """Returns what the last tap was shown."""
        for update in heard:
            updates.store_relayed(self.bot, update)
        updates.handle(Update.objects.get(update_id=heard[0]["update_id"]).pk)
        last = Reply.objects.order_by("pk").last()
        return last and last.params.get("text")

    def tags(self, chat_id):
        return {tag.name for tag in self.bot.subscribers.get(chat_id=chat_id).tags.all()}

    def totals(self, run):
        found = self.call(f"GET /runs/{run.pk}/answers/totals", None).json()
        return {total["value"]: total["count"] for total in found}

    def selected(self, field, operator, value):
        condition = {"field": field, "operator": operator, "value": value}
        rule = {"match": "all", "conditions": segments.clean(self.bot, [condition])}
        matching = self.bot.subscribers.filter(segments.query(rule, self.bot.pk))
        return {person.chat_id for person in matching}


def changed(update, later_by=1000, **fields):
    query = update["callback_query"] | fields
    return {"update_id": update["update_id"] + later_by, "callback_query": query}


def test_only_each_persons_latest_true_tap_counts(admin):
    asking = Asking(buttons=[YES, NO])
    bot, run = asking.bot, asking.send(start(asking.campaign))
    bot.webhooks.create(url="https://shop.invalid/", topics=["answers"])
    series = automation(bot, "See you", kind="tag", tag=bot.tags.get(name="coming"))
    yes, late, no = asking.tap(1, 0), asking.tap(1, 0), asking.tap(1, 1)

    assert (asking.hear(yes), asking.tags(1)) == ("✓ Yes", {"coming"})
    assert series.steps.get().enrolments.count() == 1
    assert (asking.hear(no), asking.tags(1)) == ("✓ No", {"away"})
    data = yes["callback_query"]["data"]
    false_taps = [
        late,
        changed(yes),
        changed(yes, 1001, id="a", message={"chat": {"id": 2}}, **{"from": {"id": 2}}),
        changed(yes, 1002, id="b", **{"from": {"id": 2}}),
        changed(yes, 1003, id="c", data=data[:-12] + "0" * 12),
        changed(yes, 1004, id="d", data=data + "0"),
    ]
    assert [asking.hear(tap) for tap in false_taps] == [None] * 6
    supergroups.migrate(bot, GROUP, -(10**12) - 50)
    wave = [asking.tap(GROUP, n, member=member) for n, member in ((1, 2), (0, 77), (0, 2))]
    with CaptureQueriesContext(connection) as queries:
        asking.hear(*wave)
    assert sum('"handled_at" =' in query["sql"] for query in queries) == 1

    items = asking.call(f"GET /runs/{run.pk}/answers", None).json()["items"]
    assert [(i["chat_id"], i["value"]) for i in items] == [(1, "no"), (2, "yes"), (77, "yes")]
    assert (asking.tags(2), bot.subscribers.count()) == ({"coming"}, 3)
    assert WebhookCall.objects.filter(event="answer.given").count() == 5
    choice = segments.all_fields()["answer"].options(bot)[0][0]
    assert asking.selected("answer", "is", choice) == {2}
    assert asking.selected("campaign", "not_answered", run.campaign_id) == {-(10**12) - 50}
    report = admin.get(address(run))
    assert "Yes 2 67% No 1 33%" in words_on(report)
    assert address(run, "export_answers") in report.text
    export = address(run, "export_answers", choice=choice.partition(":")[2])
    bot.subscribers.filter(chat_id=2).update(external_id="S-2")
    rows = b"".join(admin.post(export, {"file_format": "csv"}).streaming_content).splitlines()
    assert [row.split(b",")[0] for row in rows[1:]] == [b"2", b"77"]
    assert [row.split(b",")[-1] for row in rows] == [b"external_id", b"S-2", b""]
    with pytest.raises(Refusal, match="uses it"):
        tags_and_links.check_name(bot.tags.get(name="coming"), "going")

    person_erasure.erase(bot.subscribers.get(chat_id=2), OPERATOR)
    assert asking.hear(asking.tap(GROUP, 1, member=2)) is None
    assert asking.totals(run) == {"yes": 2, "no": 1}
    assert not Answer.objects.filter(voter=2) and WebhookCall.objects.count() == 3


def test_each_direct_message_has_its_answer_through_a_correction_until_a_recall(admin):
    asking = Asking(buttons=[YES, NO])
    campaign = asking.campaign
    asking.call(f"POST /campaigns/{campaign.pk}/publish", {})
    campaign.refresh_from_db()
    many(campaign, [1, 1])
    run = asking.send(campaign.runs.get())
    first = asking.tap(1, 0)
    asking.hear(first, changed(first, **{"from": {"id": "x"}}), asking.tap(1, 1, message_id=2))
    removed = asking.tap(1, 1)
    campaign.first_part.buttons.filter(value="no").update(label="Maybe", value="maybe", tag="")
    asking.send(amendments.correct(run, versions.draft(campaign), "mend", OPERATOR)[0])

    assert asking.hear(removed) is None
    assert (asking.hear(asking.tap(1, 1)), asking.tags(1)) == ("✓ Maybe", set())
    assert asking.totals(run) == {"yes": 0, "maybe": 1, "no": 1}
    assert "Maybe 1 50%" in words_on(admin.get(address(campaign, "direct")))
    too_late = asking.tap(1, 0)
    asking.send(amendments.recall(run, "recall", OPERATOR)[0])
    assert asking.hear(too_late) is None


def test_the_polls_of_all_chats_are_added_up(db):
    asking = Asking(poll={"options": OPTIONS, "multiple": True}, translations={"de": "Was?"})
    run, hand = start(asking.campaign), asking.hand
    planning.work_on(run.pk, seconds=60)
    hand.send()  # to the channel, alone
    unrecorded = hand.post(hand.claim())
    asking.hear(asking.vote(1, 0, 0, 1))
    hand.record(unrecorded)
    send_all(hand)
    sweep.sweep()

    assert (asking.totals(run), asking.tags(1)) == ({"Tea": 1, "Coffee": 1}, {"tea"})
    poll = asking.bot.telegram.chat(GROUP)[0]["poll"]
    assert (poll["question"], poll["options"][0]["text"]) == ("Was?", "Tee")
    first, second = asking.vote(CHANNEL, 1, member=8), asking.vote(CHANNEL, 1, member=9)
    before, after = asking.vote(GROUP, 1, member=7), asking.vote(GROUP, 0, member=7)
    asking.hear(second, first, after, before, asking.vote(1), asking.vote(2, 5))
    assert (asking.totals(run), asking.tags(1)) == ({"Tea": 1, "Coffee": 2}, set())
    assert answer_counts.tallies([run.pk])[0].answers == 3 and not EarlyVote.objects.exists()
    with pytest.raises(Refusal, match="only recalled"):
        amendment_checks.check_correctable(run)


@pytest.mark.any_database
def test_a_question_that_cannot_work_is_refused(bot):
    call, poll = json_caller(bot), {"options": [{"label": "a"}, {"label": "b"}]}
    assert "or the relay" in call("POST ~/campaigns", {"text": "?", "buttons": [YES]}).text
    Bot.objects.update(updates="relay")
    faults = {
        "Two answers": {"buttons": [YES, YES]},
        "Only an answer": {"buttons": [{"label": "a", "value": "https://a.org", "tag": "a"}]},
        "formatting": {"poll": poll, "text": "<b>Well?</b>"},
        "allows 300": {"poll": poll, "text": "a" * 301},
        "as many in": {
            "poll": {"options": [OPTIONS[0], {"label": "b"}]},
            "translations": {"de": "Was?"},
        },
    }
    for words, draft in faults.items():
        assert words in call("POST ~/campaigns", {"text": "?"} | draft).text


@pytest.mark.any_database
def test_a_webhook_of_the_first_release_gets_the_new_kinds(bot):
    telegram_setup.switch_updates(bot, "webhook", OPERATOR)
    bot.telegram.configure(allowed_updates=["message", "callback_query", "my_chat_member"])

    telegram_setup.look_after_all()

    assert {"poll", "poll_answer", "edited_message"} < {*bot.telegram.counts()["allowed_updates"]}


@pytest.mark.any_database
def test_a_tap_without_its_message_counts_in_the_tappers_own_chat(db):
    asking = Asking(buttons=[YES, NO])
    run = asking.send(start(asking.campaign))
    taps = [asking.tap(1, 0), asking.tap(GROUP, 1, member=2)]
    for tap in taps:
        del tap["callback_query"]["message"]

    asking.hear(*taps)

    assert asking.totals(run) == {"yes": 1, "no": 0}
    assert Reply.objects.filter(method="answerCallbackQuery").count() == 2


@pytest.mark.any_database
def test_a_vote_is_retracted_through_python_telegram_bot(db):
    asking = Asking(poll={"options": OPTIONS}, translations={"de": "Was?"})
    run = asking.send(start(asking.campaign))

    for options, count in (([0], 1), ([], 0)):
        update = asking.vote(1, *options)
        update["poll_answer"].setdefault("option_persistent_ids", list(map(str, options)))
        relayed = json.loads(telegram.Update.de_json(update).to_json())
        assert asking.call("POST ~/updates", relayed).status_code == 200
        updates.handle(Update.objects.latest("pk").pk)
        assert sum(asking.totals(run).values()) == count
