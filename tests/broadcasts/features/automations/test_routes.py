"""Automations through the API and the admin's pages."""

import pytest

from broadcasts.features.automations import enrolment_store, step_kinds, trials
from broadcasts.models import AuditEntry, Automation, Campaign, Step
from broadcasts.runtime.admin_urls import address
from subscribers.models import BulkChange, Subscriber
from tests.harness.api import json_caller
from tests.harness.automations import DAY, age, automation, go_on, texts
from tests.harness.by_hand import Hand, hear
from tests.harness.data import make_bot, make_campaign
from tests.harness.forms import as_shown, hidden_inputs


def test_a_program_makes_one_and_sends_it_back_changed(bot):
    call, hand = json_caller(bot), Hand(bot)
    first, second = (make_campaign(bot, text).pk for text in ("A", "B"))
    steps = [{"send": first}, {"wait_seconds": DAY}, {"send": second}, {"add_tag": "done"}]
    trigger = {"kind": "tag", "tag": "go"}
    body = {"name": "Series", "active": True, "trigger": trigger, "steps": steps}

    made = call("POST ~/automations", body)
    path = f"/automations/{made.json()['id']}"
    call("PUT ~/subscribers/1", {"tags": ["go"]})
    call("POST ~/subscribers", {"subscribers": [{"chat_id": 2, "tags": ["go"]}]})
    go_on(hand)
    assert call(f"PUT {path}", made.json()).json() == made.json()
    assert call(f"PUT {path}", body | {"steps": steps[1:] + steps[:1]}).status_code == 200
    age(days=2)
    go_on(hand)

    assert (made.status_code, texts(bot, 1), texts(bot, 2)) == (201, ["A", "B"], [])
    report = call(f"GET {path}/report", None).json()
    assert (report["finished"], [each["sent"] for each in report["steps"]]) == (1, [0, 1, 0, 1])
    assert AuditEntry.objects.filter(action="automate", detail__contains="4. Send").exists()


@pytest.mark.any_database
def test_what_the_api_refuses_stores_nothing(bot):
    call, wait = json_caller(bot), {"wait_seconds": 60}
    receipt = make_campaign(bot, service=True).pk
    with_data = make_campaign(bot, "{{ data.order }}").pk
    refused = {
        "takes only: link": ({"kind": "joined", "tag": "x"}, wait),
        "Choose the tag": ({"kind": "tag"}, wait),
        "1 to 50 keywords": ({"kind": "keyword", "keywords": [" "]}, wait),
        "does one thing": ({"kind": "joined"}, wait | {"add_tag": "x"}),
        "no such campaign": ({"kind": "joined"}, {"send": make_campaign(make_bot()).pk}),
        "service message": ({"kind": "joined"}, {"send": receipt}),
        "data.order": ({"kind": "joined"}, {"send": with_data}),
        "in a circle": ({"kind": "tag", "tag": "x"}, {"add_tag": "x"}),
    }
    for words, (trigger, step) in refused.items():
        body = {"name": "N", "active": True, "trigger": trigger, "steps": [step]}
        answer = call("POST ~/automations", body)
        assert (answer.status_code, words in answer.text) == (422, True), answer.text

    assert not Automation.objects.exists()
    assert not bot.tags.exists()


@pytest.mark.any_database
def test_each_number_opens_its_people(bot, admin):
    series = automation(bot, "A", DAY, "B")
    for chat_id in (7, 8, 9):
        hear(bot, chat_id, "/start")
    go_on(Hand(bot))
    hear(bot, 9, "/stop")

    rows = admin.get(address(series)).context["rows"]

    numbers = [number for row in rows for number in row.numbers]
    assert [count for _label, count, _people in numbers] == [0, 3, 0, 0, 2, 1, 0, 0, 0, 0]
    for label, count, people in numbers:
        assert admin.get(people).context["cl"].result_count == count, label
    assert (
        "Next: Send “Series, message 2”" in admin.get(address(bot.subscribers.get(chat_id=7))).text
    )
    assert not admin.get(address(Campaign)).context["cl"].result_count


@pytest.mark.any_database
def test_a_keyword_may_hold_a_comma(bot, admin):
    series = automation(bot, "A", kind="keyword", keywords=["Yes, please"], repeats=True)
    settings = address(series, "settings")
    typed = {"keywords": "Yes, please\r\n好的，谢谢"}

    admin.post(settings, as_shown(admin.get(settings)) | typed)
    for chat_id, text in enumerate(("yes please", "好的，谢谢！", "please"), 1):
        hear(bot, chat_id, text)
    go_on(Hand(bot))

    assert Automation.objects.get().keywords == ["Yes, please", "好的，谢谢"]
    assert bot.telegram.copies() == {1: 1, 2: 1}


@pytest.mark.any_database
def test_a_bulk_tag_and_a_bots_settings_warn_first(bot, admin):
    automation(bot, "A", kind="tag", tag=bot.tags.create(name="Go"), name="Reminders")
    tagging = address(Subscriber, "tag", bot=bot.pk)

    warned = admin.post(tagging, hidden_inputs(admin.get(tagging)) | {"name": "go"})
    assert "start these automations for them: Reminders" in warned.text
    assert not BulkChange.objects.exists()
    filled_in = {field.name: "go" for field in warned.context["form"].visible_fields()}
    admin.post(tagging, hidden_inputs(warned) | filled_in)
    assert BulkChange.objects.exists()

    asked = admin.post(
        address(bot), as_shown(admin.get(address(bot))) | {"requires_approval": "on"}
    )
    assert "stopped-automations" in asked.text


def test_an_unknown_kind_of_step_is_an_error(bot, admin, hand):
    assert step_kinds.ALL.keys() == set(Step.Kind.values)
    series = automation(bot, "+met")
    page = admin.get(address(series, "add_step", kind="dance"), follow=True)
    assert "“dance” is not a kind of step." in page.text

    enrolment_store.enrol(series, [bot.subscribers.first().pk])
    series.steps.update(kind="dance")
    go_on(hand)
    assert series.steps.get().is_held and not bot.subscribers.filter(tags__name="met").exists()


def test_a_trial_sends_the_messages_and_changes_no_tag(bot, monkeypatch):
    monkeypatch.setattr(trials, "_PAUSE_SECONDS", 0)
    series = automation(bot, "One", DAY, "+met", "Two", active=False)

    results = [line.rpartition(": ")[2] for line in trials.run(series, 1)]

    assert results == ["sent", "cut short", "left out of a trial", "sent"]
    assert texts(bot, 1) == ["One", "Two"] and not bot.subscribers.filter(tags__name="met").exists()
