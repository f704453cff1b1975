"""What changes between a run's planning and a delivery's turn."""

import asyncio
import time
from datetime import timedelta

import pytest

from broadcasts.campaigns import amendments
from broadcasts.maintenance import person_erasure
from broadcasts.models import Run
from broadcasts.sending import planning, requests
from broadcasts.sending.dispatcher import Dispatcher
from broadcasts.sending.outgoing import Content, Outgoing, Result
from broadcasts.sending.send_task import SendTask
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.by_hand import Hand, drained
from tests.harness.data import fresh, outcomes, send, totals
from tests.harness.processes import wait_for


def test_whoever_was_erased_or_has_blocked_the_bot_since_is_skipped(bot):
    run = send(bot)
    person_erasure.erase(bot.subscribers.get(chat_id=1), OPERATOR)
    bot.subscribers.filter(chat_id=2).update(reachability="blocked")

    assert outcomes(drained(run)) == {None: "skipped erased", 2: "skipped unreachable", 3: "sent"}
    assert bot.telegram.copies() == {3: 1}


def test_a_run_that_expires_under_a_running_task_sends_nothing_more(bot):
    run = send(bot)
    Run.objects.update(expires_at=clock.now() + timedelta(hours=1))
    task = SendTask("by hand", should_stop=lambda: False)
    renew = task._renew_lease_when_due

    def renew_and_then_expire(at_once=False):
        renew(at_once)
        Run.objects.update(expires_at=clock.now())

    task._renew_lease_when_due = renew_and_then_expire
    task.run()

    assert totals(drained(run)) == {"skipped": 3}


@pytest.mark.any_database
def test_what_was_claimed_before_a_429_is_not_sent_into_the_wait(bot):
    send(bot)
    sender = Hand(bot)
    sender.send()
    bot.telegram.fail(status=429, retry_after=600)
    results = []

    with Dispatcher() as dispatcher:
        dispatcher.may_send_until = time.monotonic() + 600
        for outgoing in sender.claim():
            outgoing.may_be_late = True
            dispatcher.take([outgoing])
            results += wait_for(dispatcher.collect)

    assert [result.outcome and result.outcome.verdict for result in results] == ["throttled", None]


@pytest.mark.any_database
def test_a_request_is_written_before_many_more_are_filled_in(bot, monkeypatch):
    async def post(client, outgoing):
        unwritten.append(outgoing)
        crowds.append(len(unwritten))
        await asyncio.sleep(0)
        unwritten.remove(outgoing)
        return Result(outgoing)

    monkeypatch.setattr(requests, "post", post)
    unwritten, crowds, content = [], [], Content(bot, "", None)

    with Dispatcher() as dispatcher:
        dispatcher.may_send_until = time.monotonic() + 600
        dispatcher.take([Outgoing(content, n, may_be_late=True) for n in range(100)])
        wait_for(lambda: len(crowds) == 100 and not unwritten)

    assert max(crowds) <= 10


def test_a_recall_waits_for_the_requests_in_flight(bot):
    run, sender = send(bot), Hand(bot)
    in_flight = sender.claim()
    recall, _is_new = amendments.recall(run, "key", OPERATOR)
    assert not fresh(recall).planned

    sender.record(sender.post(in_flight))
    planning.work_on(recall.pk)

    assert outcomes(recall) == {1: "pending"}
