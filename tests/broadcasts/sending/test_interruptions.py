"""What happens when a sender is cut off between two of its steps."""

import time

import pytest
from django.db import OperationalError, connections

from broadcasts.campaigns import amendments, runs
from broadcasts.composing import versions
from broadcasts.models import Delivery, Run
from broadcasts.sending import send_task
from broadcasts.sending.dispatcher import Dispatcher
from broadcasts.sending.outgoing import Result
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.by_hand import Hand, drained
from tests.harness.data import (
    fresh,
    make_bot,
    make_campaign,
    outcomes,
    send,
    set_text,
    start,
    totals,
)
from tests.harness.files import attach, photo
from tests.harness.processes import wait_for

pytestmark = [pytest.mark.race, pytest.mark.usefixtures("db")]


def test_a_late_answer_turns_unknown_into_sent_after_the_run_has_ended():
    bot = make_bot(people=1)
    run, frozen = send(bot), Hand(bot)
    answers = frozen.post(frozen.claim())
    frozen.lapse()
    assert (fresh(run).state, totals(run)) == ("finished", {"unknown": 1})

    frozen.record(answers)

    assert (drained(run).state, totals(run), run.sent) == ("finished", {"sent": 1}, 1)
    assert bot.telegram.copies() == {1: 1}


def test_a_late_answer_leaves_alone_a_delivery_that_another_task_has():
    bot = make_bot(people=1)
    run, frozen = send(bot), Hand(bot)
    bot.telegram.fail(status=429, retry_after=0)
    answers = frozen.post(frozen.claim())
    frozen.lapse()
    runs.resend_unknown(fresh(run), OPERATOR, clock.now())
    assert Hand(bot).claim()

    frozen.record(answers)

    assert outcomes(run) == {1: "sending"}


@pytest.mark.parametrize("state", ["sending", "sent"], ids=["of a claim", "of a record"])
def test_a_commit_whose_confirmation_is_lost_costs_nobody_anything(bot, monkeypatch, state):
    database, lost = connections["default"], []
    commit = database.commit

    def commit_and_fail_once():
        is_the_one = not lost and Delivery.objects.filter(state=state).exists()
        commit()
        if is_the_one:
            lost.append(state)
            raise OperationalError("server closed the connection unexpectedly")

    run = send(bot)
    monkeypatch.setattr(database, "commit", commit_and_fail_once)
    monkeypatch.setattr(send_task, "WORK_SECONDS", 0.3)

    assert (totals(drained(run)), run.sent, lost) == ({"sent": 3}, 3, [state])
    assert bot.telegram.copies() == {1: 1, 2: 1, 3: 1}
    assert {delivery.attempts for delivery in run.deliveries.all()} == {1}


def crash_while_sending(bot):
    doomed = Hand(bot)
    assert doomed.claim()
    doomed.lapse()


def test_three_crashes_without_an_answer_pause_the_run():
    bot = make_bot(people=5)
    run = send(bot)
    for _ in range(2):
        crash_while_sending(bot)
    assert fresh(run).state == "sending"

    crash_while_sending(bot)

    assert (fresh(run).pause_reason, totals(run)) == ("crashes", {"unknown": 3, "pending": 2})


def test_crashes_with_progress_between_them_pause_nothing():
    bot = make_bot(people=300, rate=10)
    run = send(bot)

    for _ in range(4):
        working = Hand(bot)
        working.let_time_pass()
        working.send()
        working.let_time_pass()
        assert working.claim()
        working.lapse()

    assert fresh(run).state == "sending"


def test_three_crashes_of_its_planning_pause_the_run(bot):
    run = send(bot)

    for _ in range(3):
        assert fresh(run).state == "sending"
        Run.objects.update(planned=False, lease_token=run.pk, lease_until=run.started_at)
        Hand(bot).lapse()

    assert fresh(run).pause_reason == "crashes"


@pytest.mark.parametrize(
    ("lease_seconds", "late_seconds", "is_sent"),
    [(600, -0.3, True), (-1, -0.3, False), (600, 1, False)],
    ids=["in time", "lease lapsed", "slot missed"],
)
@pytest.mark.any_database
def test_a_claim_is_sent_only_in_its_slot_and_under_a_lease(
    bot, lease_seconds, late_seconds, is_sent
):
    send(bot)
    (outgoing,) = Hand(bot).claim()
    outgoing.may_be_late = late_seconds < 0

    with Dispatcher() as dispatcher:
        dispatcher.may_send_until = time.monotonic() + lease_seconds
        outgoing.send_at = time.monotonic() - late_seconds
        dispatcher.take([outgoing])
        (result,) = wait_for(dispatcher.collect)

    assert (result.outcome is not None, bot.telegram.count() == 1) == (is_sent, is_sent)


def frozen_with_one_request_made_and_one_not(bot):
    """Chat 1 has its message. The run has finished with chats 2 and 3 as unknown."""
    run, frozen = send(bot), Hand(bot)
    frozen.send()
    made, not_made = frozen.claim()
    results = [*frozen.post([made]), Result(not_made)]
    frozen.lapse()
    assert fresh(run).state == "finished"
    return run, lambda: frozen.record(results)


def test_a_worker_that_thaws_after_a_recall_has_its_message_recalled_and_sends_no_more(bot):
    run, thaw = frozen_with_one_request_made_and_one_not(bot)
    recall = drained(amendments.recall(run, "key", OPERATOR)[0])

    thaw()

    assert outcomes(drained(run)) == {1: "sent", 2: "sent", 3: "skipped cancelled"}
    assert totals(drained(recall)) == {"sent": 2}
    assert [message.get("deleted") for message in bot.telegram.received()] == [True, True]


def test_a_worker_that_thaws_after_a_correction_leaves_everyone_with_the_new_text(bot):
    run, thaw = frozen_with_one_request_made_and_one_not(bot)
    set_text(run.campaign, "Corrected")
    correction = drained(amendments.correct(run, versions.draft(run.campaign), "key", OPERATOR)[0])

    thaw()

    assert (totals(drained(run)), totals(drained(correction))) == ({"sent": 3}, {"sent": 2})
    assert [message["text"] for message in bot.telegram.received()] == ["Corrected"] * 3


@pytest.mark.any_database
def test_a_recall_says_deleted_only_of_what_is_gone(bot):
    campaign = make_campaign(bot)
    attach(campaign, photo("red"))
    attach(campaign, photo("blue"))
    run = drained(start(campaign))
    bot.telegram.fail(method="delete", chat_id=1, after=1, status=429, retry_after=1)
    run.deliveries.filter(chat_id=2).update(message_ids=[8, 9])
    run.deliveries.filter(chat_id=3).update(message_ids=[])

    recall = drained(amendments.recall(run, "key", OPERATOR)[0])

    assert outcomes(recall) == {1: "sent", 2: "failed message_gone", 3: "failed message_fixed"}
    assert [message["deleted"] for message in bot.telegram.chat(1)] == [True, True]
