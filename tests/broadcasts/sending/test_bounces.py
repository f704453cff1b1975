"""People whom a delivery finds gone, and what happens before they are marked."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from broadcasts.features.automations import scheduler
from broadcasts.features.webhooks import caller
from broadcasts.maintenance import person_erasure, sweep
from broadcasts.models import Bounce, Delivery, Topic
from broadcasts.reporting import direct_outcomes
from broadcasts.sending import bounces, leavers, lifecycle
from broadcasts.team.actors import OPERATOR
from subscribers import clock, consent
from tests.harness.automations import automation, endings, give, go_on, person
from tests.harness.by_hand import Hand, hear
from tests.harness.data import fresh, make_bot, send
from tests.harness.webhooks import bodies, subscribed_to

pytestmark = pytest.mark.usefixtures("db")


def record_all(hand):
    """As a sender does that dies straight after its last tick."""
    while batch := hand.claim():
        hand.record_only(hand.post(batch))
        hand.let_time_pass()


def after_two_runs(people, states):
    bot = make_bot(people=people)
    hand, first = Hand(bot), send(bot)
    record_all(hand)
    bot.telegram.configure(chats={n: {"state": state} for n, state in states.items()})
    second = send(bot, "Again")
    return bot, hand, first, second


def statuses(bot):
    return [each.status for each in bot.subscribers.order_by("chat_id")]


def test_the_sweep_marks_credits_and_announces_them_in_a_few_queries(server):
    states = dict.fromkeys(range(2, 22), "blocked") | {22: "deactivated"}
    bot, hand, first, second = after_two_runs(22, states)
    subscribed_to(bot, server.url, [Topic.CONSENT])
    record_all(hand)
    lifecycle.end_if_done(fresh(second))
    assert set(statuses(bot)) == {"active"} and not fresh(second).ended_at

    Bounce.objects.update(at=clock.now())  # as if one tick had found them all
    with CaptureQueriesContext(connection) as queries:
        bounces.settle_due(clock.now())
    hand.lapse()
    caller.work(stay_seconds=0)

    assert len(queries) < 50
    assert statuses(bot) == ["active", *["blocked"] * 20, "unreachable"]
    assert (fresh(first).blocks, fresh(second).blocks, second.state) == (20, 0, "finished")
    assert first.deliveries.filter(followed_by="blocked").count() == 20
    assert [(e.kind, e.route) for e in consent.history(person(bot, 2))] == [("blocked", "delivery")]
    told = sorted((body["chat_id"], body["event"]) for body in bodies(server))
    assert told == [
        *((n, "subscriber.blocked") for n in range(2, 22)),
        (22, "subscriber.unreachable"),
    ]
    assert not Bounce.objects.exists()


def test_what_is_heard_of_them_meanwhile_holds():
    bot, hand, first, _second = after_two_runs(6, dict.fromkeys(range(2, 7), "blocked"))
    hear(bot, 2, "/start")
    record_all(hand)

    hear(bot, 3, "/start")
    hear(bot, 4, "/start", ago=timedelta(minutes=1))
    hear(bot, 5, kind="my_chat_member", new_chat_member={"status": "kicked"})
    person_erasure.erase(person(bot, 6), OPERATOR)
    bounces.settle_due(clock.now())

    assert statuses(bot) == ["active", "blocked", "active", "blocked", "blocked"]
    assert fresh(first).blocks == 3
    assert not Bounce.objects.exists()


def test_a_credit_outlives_a_sweep_that_dies_after_marking(monkeypatch):
    bot, hand, first, _second = after_two_runs(2, {2: "blocked"})
    record_all(hand)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(leavers, "write_credits", None)
        bounces.settle_due(clock.now())
    assert (person(bot, 2).status, fresh(first).blocks) == ("blocked", 0)

    sweep.sweep()

    assert (fresh(first).blocks, person(bot, 2).events.count()) == (1, 1)


def test_an_automation_hears_of_the_block_before_the_failure(bot):
    hand, tag = Hand(bot), bot.tags.create(name="go")
    series = automation(bot, "A", "+welcomed", kind="tag", tag=tag)
    bot.telegram.configure(chats={1: {"state": "blocked"}})
    give(bot, tag, 1)
    scheduler.work_on(series.pk)
    record_all(hand)

    direct_outcomes.report_due(clock.now())
    assert Delivery.objects.get().reported_state != "failed"
    bounces.settle_due(clock.now())
    go_on(hand)

    assert (endings(), list(person(bot, 1).tags.all())) == (["unreachable"], [tag])
    assert Delivery.objects.get().reported_state == "failed"
