"""A batch of events does what the same events do one by one."""

from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from broadcasts.models import ControlGoal, Enrolment, GoalCredit
from broadcasts.sending import planning
from subscribers import batches, clock, event_names
from subscribers.models import Event
from tests.harness.api import caller, refusal
from tests.harness.automations import automation
from tests.harness.data import fresh, make_bot, send


def post(call, *events):
    keyed = [{"key": f"k{n}", "name": "purchase", **event} for n, event in enumerate(events)]
    return call("POST ~/events/batch", {"events": keyed}).json()["items"]


def test_each_event_gets_the_status_that_it_would_alone(bot, monkeypatch):
    monkeypatch.setattr(batches, "size", lambda: 4)
    monkeypatch.setattr(event_names, "MOST", 1)
    bot.subscribers.filter(chat_id=2).update(external_id="7")
    call = caller(bot)
    alone = call("POST ~/events", {"chat_id": 2, "name": "purchase"}, "alone").json()
    cases = [
        (201, {"chat_id": 1, "value": 24.9, "data": {"order": ["李", 1.5]}}),
        (200, {"key": "k0", "chat_id": 1, "value": "24.90", "data": {"order": ["李", 1.5]}}),
        (409, {"key": "k0", "chat_id": 3}),
        (200, {"key": "alone", "external_id": 7}),
        (201, {"external_id": "7", "name": " Purchase"}),
        (409, {"chat_id": 1, "external_id": "7"}),
        (404, {"chat_id": 99}),
        (404, {"external_id": "nobody"}),
        (422, {}),
        (422, {"chat_id": 2**70}),
        (422, {"chat_id": 1, "key": ""}),
        (422, {"chat_id": 1, "name": "no\x00name"}),
        (422, {"chat_id": 1, "name": "one too many"}),
        (422, {"chat_id": 1, "data": [1]}),
        (422, {"chat_id": 1, "value": 1e30}),
    ]

    items = post(call, *(event for _status, event in cases))
    again = post(call, *(event for _status, event in cases))

    assert [item["status"] for item in items] == [status for status, _event in cases]
    assert all(bool(item["error"]) == (item["status"] > 201) != bool(item["id"]) for item in items)
    assert again == [item | {"status": 200} if item["id"] else item for item in items]
    assert (items[1]["id"], items[3]["id"]) == (items[0]["id"], alone["id"])
    assert [
        (e["chat_id"], e["value"], e["data"]) for e in call("GET ~/events").json()["items"]
    ] == [
        (2, None, {}),
        (1, 24.9, {"order": ["李", 1.5]}),
        (2, None, {}),
    ]


@pytest.mark.any_database
def test_a_batch_needs_the_right_and_keeps_to_its_size(bot):
    event = {"key": "k", "chat_id": 1, "name": "purchase"}

    for call, events, expected in [
        (caller(bot, ["read"]), [event], (403, None)),
        (caller(bot), [event] * 1001, (422, "events")),
        (caller(bot), [event | {"valeu": 1}], (422, "events.0.valeu")),
    ]:
        assert refusal(call("POST ~/events/batch", {"events": events})) == expected
    assert not Event.objects.exists()


def test_goals_groups_and_automations_follow_each_persons_events_in_order(db):
    bot = make_bot(people=20)
    run = send(bot, goal_event="purchase", control=50)
    planning.complete(fresh(run))
    run.deliveries.filter(state="pending").update(state="sent", at=clock.now())
    trigger = {"kind": "event", "event": "basket", "ending_event": "purchase", "repeats": True}
    series = automation(bot, 3600, "Hello", goal_event="purchase", control=50, **trigger)
    story = [
        {"value": 1},  # before the automation has drawn them
        {"name": "basket", "data": {"id": 1}},
        {"value": 2.5},
        {"name": "basket", "data": {"id": 2}},
        {"name": "basket", "data": {"id": 3}},
    ]
    call = caller(bot)

    with CaptureQueriesContext(connection) as queries:
        post(call, *(event | {"chat_id": n} for n in range(1, 21) for event in story))
    assert len(queries) < 100
    post(call, *({"chat_id": n, "key": f"later{n}", "name": "other"} for n in range(1, 21)))

    for person in bot.subscribers.all():
        theirs = Enrolment.objects.filter(subscriber=person).order_by("pk")
        assert [(each.ending, each.data) for each in theirs] == [("event", None), ("", {"id": 3})]
        is_held_out = run.deliveries.get(subscriber=person).reason == "control"
        goal = ControlGoal.objects.get(subscriber=person)
        assert (goal.value, goal.held_out) == (Decimal("3.5"), is_held_out)
        credits = GoalCredit.objects.filter(subscriber=person).order_by("pk")
        assert [each.value for each in credits] == ([] if is_held_out else [1, Decimal("2.5")])
    assert [draw.value for draw in series.draws.all()] == [Decimal("2.5")] * 20
