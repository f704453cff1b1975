"""Direct messages on the ledger: keys, order, priority, and the guards on service messages."""

from collections import Counter
from datetime import time, timedelta
from functools import partial

import pytest
import time_machine
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test.utils import CaptureQueriesContext

from broadcasts.campaigns import amendments, campaigns, direct, direct_batches, direct_runs, runs
from broadcasts.composing import versions
from broadcasts.maintenance import cleanup, person_erasure, restored_backups, sweep
from broadcasts.models import Delivery, DirectMessage, Pace, Run, Schedule
from broadcasts.reporting.direct import Report
from broadcasts.runtime import queues
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.sending import leavers, supergroups
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import clock, consent, tagging
from subscribers.errors import KeyReused, Refusal
from subscribers.models import Route
from tests.harness.at_once import at_once
from tests.harness.by_hand import Hand
from tests.harness.data import (
    add_people,
    fresh,
    make_bot,
    make_campaign,
    make_staff,
    send,
    set_text,
    start,
)
from tests.harness.direct import all_closed, many, message, outcome, published, send_all


def texts(bot, chat_id):
    return [sent["text"] for sent in bot.telegram.chat(chat_id) if not sent.get("deleted")]


def leave(bot, chat_id):
    leavers.unsubscribe(bot.subscribers.get(chat_id=chat_id), consent.Cause.now(Route.BOT))


def test_a_worker_keeps_each_chats_messages_in_order_across_campaigns(worker):
    bot = make_bot(people=12, latency=0.05, limit=300)
    first, second = published(bot, service=True), published(bot, service=True)
    for number in range(6):
        for chat_id in range(1, 13):
            message((first, second, second)[number % 3], chat_id, order=number)

    all_closed()

    for chat_id in range(1, 13):
        assert texts(bot, chat_id) == [f"Order {number}" for number in range(6)]
    assert bot.telegram.counts()["throttled"] == 0
    assert Run.objects.count() == 2
    assert Delivery.objects.filter(chat_id=3).latest("pk").text == "Order 5"


def test_a_message_starts_a_task_only_if_its_bot_has_none_that_stays(bot, monkeypatch):
    campaign, woken = published(bot), []
    monkeypatch.setattr(queues, "publish", woken.append)
    hand = Hand(bot)
    message(campaign, 1)
    assert queues.SEND not in woken

    hand.sender.retiring = True
    hand.sender.save()
    message(campaign, 2)
    assert queues.SEND in woken


def test_a_key_gives_one_message_whatever_races_or_changes(bot):
    campaign, other = published(bot), published(bot)
    forwards = [direct_batches.Order(f"k{n}", 1 + n % 3, {"order": n}) for n in range(40)]
    batch = partial(direct.send_many, campaign, actor=OPERATOR)

    results = at_once(
        partial(batch, forwards), partial(batch, forwards[::-1]), partial(batch, forwards)
    )

    assert sum(result.is_new for answer in results for result in answer) == 40
    ids = [result.message_id for result in results[0]]
    assert [result.message_id for result in results[1]] == ids[::-1]
    assert Delivery.objects.count() == Run.objects.get().recipients == 40
    for wrong in ((campaign, 2, "k0"), (other, 1, "k0")):
        with pytest.raises(KeyReused):
            message(*wrong, order=0)
    set_text(campaign, "Now {{ data.more }}")
    campaign.archived = True
    campaigns.publish(versions.draft(campaign), OPERATOR)
    assert message(campaign, 1, "k0", order=0) == ids[0]


def test_who_is_skipped_and_why(db):
    bot = make_bot(people=5)
    tag = bot.tags.create(name="vip")
    tagging.change(add=[(person.pk, tag.pk) for person in bot.subscribers.exclude(chat_id=2)])
    offer, receipt = published(bot, tags=[tag]), published(bot, service=True)
    leave(bot, 3)
    bot.subscribers.filter(chat_id=4).update(reachability="blocked")
    person_erasure.erase(bot.subscribers.get(chat_id=5), OPERATOR)

    offers, receipts = many(offer, range(1, 7)), many(receipt, range(1, 7))
    send_all(Hand(bot))

    outside, gone = "skipped not_in_audience", ["skipped unreachable", "skipped erased"]
    assert list(map(outcome, offers)) == ["sent", outside, "skipped unsubscribed", *gone, outside]
    assert list(map(outcome, receipts)) == ["sent", "sent", "sent", *gone, "sent"]
    stranger = bot.subscribers.get(chat_id=6)
    assert (stranger.subscribed, stranger.joined_by) == (False, "")
    assert not DirectMessage.objects.filter(chat_id=5).exists()
    assert outcome(message(offer, 6)) == outside


def test_the_daily_limit_counts_only_those_who_opted_out(db):
    bot = make_bot(people=3, service_per_day=3)
    receipt = published(bot, service=True)
    leave(bot, 1)

    sent = at_once(*[partial(message, receipt, 1) for _ in range(5)])

    assert Counter(map(outcome, sent)) == {"pending": 3, "skipped service_limit": 2}
    assert set(map(outcome, many(receipt, [2, 77, 77]))) == {"pending"}
    leave(bot, 77)
    assert outcome(message(receipt, 77)) == "skipped service_limit"


@pytest.mark.any_database
def test_a_service_campaign_is_no_way_round_an_opt_out(bot):
    receipt = published(bot, "Thanks", service=True)
    sender = Actor.of_user(Route.ADMIN, make_staff("Sender"))

    with pytest.raises(Refusal, match="one person at a time"):
        start(receipt)
    with pytest.raises(Refusal, match="one person at a time"):
        schedules.save(
            Schedule(campaign=receipt), Rule(clock.now().tzinfo, cron="0 9 * * *"), OPERATOR
        )
    with pytest.raises(PermissionDenied):
        direct.send(receipt, direct_batches.Order("k", 1), sender)
    with pytest.raises(PermissionDenied):
        campaigns.publish(versions.draft(receipt), sender)
    receipt.tags.add(bot.tags.create(name="all"))
    with pytest.raises(Refusal, match="no audience"):
        versions.draft(receipt)


@pytest.mark.any_database
def test_it_needs_a_published_and_approved_version_and_its_data(bot):
    with pytest.raises(Refusal, match="publish it first"):
        message(make_campaign(bot), 1)
    campaign = published(bot)
    with pytest.raises(Refusal, match=r"data\.order"):
        message(campaign, 1, "k", odrer=5)
    bot.requires_approval = True
    with pytest.raises(Refusal, match="requires approval"):
        message(campaign, 1, "k")
    assert not DirectMessage.objects.exists()


def test_service_messages_go_first_but_leave_a_run_half_the_rate(db):
    bot = make_bot(people=200, rate=30)
    run, hand = send(bot), Hand(bot)
    Run.objects.update(accepted_variants=[""])
    receipt = published(bot, service=True)
    many(receipt, range(1001, 1101))
    Pace.objects.update(latency=1)

    claimed = [outgoing.content.run_id for outgoing in hand.claim()]

    assert claimed[0] != run.pk
    assert claimed.count(run.pk) > 0
    assert len(claimed) - claimed.count(run.pk) <= 23  # half of the 45 slots in 1.5 s
    Delivery.objects.filter(state="sending").update(state="sent")
    runs.pause(run, OPERATOR)
    hand.let_time_pass()
    assert len(hand.claim()) == len(claimed)


def test_one_tick_records_a_broadcast_and_a_direct_message_together(bot):
    run, hand = send(bot), Hand(bot)
    message(published(bot, service=True), 9)

    hand.send()

    sent = Delivery.objects.filter(state="sent").order_by("run").values_list("run", "text")
    assert list(sent) == [(run.pk, ""), (Run.objects.rolling().get().pk, "Order 1")]


def test_service_messages_ignore_quiet_hours_and_the_cap(db):
    bot = make_bot(people=1, cap_per_day=1)
    receipt, offer, hand = published(bot, service=True), published(bot), Hand(bot)

    sent = [*many(receipt, [1, 1]), *many(offer, [1, 1])]
    send_all(hand)
    assert list(map(outcome, sent)) == ["sent", "sent", "sent", "skipped capped"]

    hour = clock.now().hour
    bot.quiet_from, bot.quiet_until = time(hour), time((hour + 2) % 24)
    bot.save()
    sent = [message(receipt, 1), message(offer, 1)]
    hand.send()
    assert list(map(outcome, sent)) == ["sent", "pending quiet_hours"]


def test_bad_ids_and_bad_data_pause_nothing(db):
    bot = make_bot()
    bot.telegram.configure(chats={n: {"state": "not_found"} for n in range(100, 160)})
    receipt = published(bot, service=True)
    bad = [*many(receipt, range(100, 160)), message(receipt, 7, order="x" * 5000)]
    good = message(receipt, 8)

    send_all(Hand(bot))

    assert set(map(outcome, bad)) == {"failed chat_not_found", "failed bad_values"}
    assert (outcome(good), Run.objects.get().state) == ("sent", "sending")


def test_a_pause_belongs_to_the_campaign_and_expiry_to_each_message(bot):
    campaign, hand = published(bot, expires_after_hours=1), Hand(bot)
    old = message(campaign, 1)
    direct_runs.set_paused(campaign, True, OPERATOR)
    DirectMessage.objects.update(expires_at=clock.now())
    Run.objects.update(takes_until=None)
    new = message(campaign, 2)

    assert hand.claim() == []
    direct_runs.set_paused(campaign, False, OPERATOR)
    send_all(hand)
    sweep.sweep()

    assert (outcome(old), outcome(new)) == ("skipped expired", "sent")
    assert [run.state for run in Run.objects.order_by("pk")] == ["finished", "sending"]
    assert +Report(campaign).counts == {"sent": 1, "skipped": 1}


def test_a_correction_and_a_recall_reach_each_message_with_its_own_data(bot):
    campaign, hand = published(bot), Hand(bot)
    many(campaign, [1, 1, 2])
    send_all(hand)
    day = Run.objects.get()
    set_text(campaign, "Parcel {{ data.track }}")
    with pytest.raises(Refusal, match=r"data\.track"):
        amendments.correct(day, versions.draft(campaign), "fix", OPERATOR)
    set_text(campaign, "Parcel {{ data.order }}")

    amendments.correct(day, versions.draft(campaign), "fix", OPERATOR)
    later = message(campaign, 1, order=9)
    send_all(hand)

    assert texts(bot, 1) == ["Parcel 0", "Parcel 1", "Order 9"]
    assert [row.latest_text for row in day.deliveries.order_by("pk")][1] == "Parcel 1"
    assert DirectMessage.objects.get(pk=later).run != day
    amendments.recall(fresh(day), "undo", OPERATOR)
    send_all(hand)
    assert (texts(bot, 1), texts(bot, 2), fresh(day).recalled) == (["Order 9"], [], 3)


def test_a_key_outlives_the_clean_up_and_its_data_does_not(bot):
    campaign = published(bot)
    sent = message(campaign, 1, "order-7", order=7)
    send_all(Hand(bot))
    Run.objects.update(takes_until=clock.now())
    sweep.sweep()
    Run.objects.update(ended_at=clock.now() - timedelta(days=200))

    cleanup.clean_up(lambda: False)

    assert not Delivery.objects.exists()
    assert DirectMessage.objects.values(*DirectMessage.BLANK).get() == DirectMessage.BLANK
    assert (message(campaign, 1, "order-7", order=7), outcome(sent)) == (sent, "sent")
    assert Report(campaign).counts["sent"] == 1


def test_after_a_restore_open_messages_are_unknown_and_new_ones_go(bot):
    campaign = published(bot)
    open_in_backup = message(campaign, 1)

    assert restored_backups.make_safe() == 0
    after = message(campaign, 2)
    send_all(Hand(bot))

    assert (outcome(open_in_backup), outcome(after)) == ("unknown restored", "sent")


def test_merged_groups_keep_all_their_messages(db):
    bot = make_bot()
    add_people(bot, [-5, -1005], chat_type="group")
    campaign = published(bot)
    many(campaign, [-5, -1005])

    supergroups.migrate(bot, -5, -1005)
    send_all(Hand(bot))

    assert texts(bot, -1005) == ["Order 0", "Order 1"]


def test_idle_rolling_runs_cost_a_tick_and_a_sweep_no_query(db):
    def queries():
        hand.let_time_pass()
        for number, campaign in enumerate(busy):
            many(campaign, range(100 * number + 1000, 100 * number + 1003))
        with CaptureQueriesContext(connection) as made:
            batch = hand.claim()
            sweep.sweep()
        hand.record(hand.post(batch))
        return len(made)

    bot = make_bot(people=1)
    hand, busy = Hand(bot), [published(bot, service=True) for _ in range(5)]
    # A sweep takes some of its steps only now and then.
    with time_machine.travel(clock.now(), tick=False):
        queries()
        alone = queries()
        for _ in range(20):
            message(published(bot, service=True), 1)
        send_all(hand)

        assert queries() <= alone
