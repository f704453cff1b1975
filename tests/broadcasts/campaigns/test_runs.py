from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from django_celery_results.models import TaskResult

from broadcasts.campaigns import runs
from broadcasts.composing import versions
from broadcasts.models import Run, Sender
from broadcasts.runtime import queues
from broadcasts.team.actors import OPERATOR
from subscribers import clock, consent, tags
from subscribers.errors import Refusal
from subscribers.models import Route
from tests.harness.data import (
    fresh,
    make_bot,
    make_campaign,
    outcomes,
    send,
    settled,
    start,
    totals,
)
from tests.harness.processes import wait_for

pytestmark = pytest.mark.usefixtures("worker")


def once_each(people):
    return dict.fromkeys(range(1, people + 1), 1)


def test_five_simultaneous_starts_with_one_key_make_one_run(bot):
    campaign, together = make_campaign(bot), Barrier(5)

    def press_send(_):
        version = versions.draft(campaign)
        together.wait()
        try:
            return runs.start_run(version, "key", OPERATOR)
        finally:
            connection.close()

    with ThreadPoolExecutor(5) as pool:
        answers = list(pool.map(press_send, range(5)))

    assert sorted(is_new for _run, is_new in answers) == [False] * 4 + [True]
    assert {run for run, _is_new in answers} == {settled(Run.objects.get())}
    assert bot.telegram.copies() == once_each(3)


def test_a_key_cannot_start_a_different_request(bot):
    runs.start_run(versions.draft(make_campaign(bot, "One")), "key", OPERATOR)

    with pytest.raises(Refusal, match="different request"):
        runs.start_run(versions.draft(make_campaign(bot, "Two")), "key", OPERATOR)


def test_an_empty_audience_starts_nothing():
    with pytest.raises(Refusal, match="audience is empty"):
        send(make_bot())
    assert not Run.objects.exists()


def test_repeated_task_messages_change_nothing():
    bot = make_bot(people=200)
    run = send(bot)
    for _ in range(3):
        queues.publish(queues.PLAN, run_id=run.pk)
        queues.publish(queues.SEND)

    assert totals(settled(run)) == {"sent": 200}
    assert bot.telegram.copies() == once_each(200)


def test_someone_with_two_chosen_tags_gets_one_message(bot):
    known = tags.ensure(bot, ["a", "b", "c"])
    bot.subscribers.get(chat_id=1).tags.set([known["a"], known["b"]])
    bot.subscribers.get(chat_id=2).tags.set([known["a"], known["c"]])
    campaign = make_campaign(bot)
    campaign.tags.set([known["a"], known["b"]])
    campaign.excluded_tags.set([known["c"]])

    settled(start(campaign))

    assert bot.telegram.copies() == {1: 1}


def test_pause_stops_requests_and_resume_sends_exactly_the_rest():
    bot = make_bot(people=90, rate=30)
    run = send(bot)
    bot.telegram.wait_for(5)

    runs.pause(run, OPERATOR)
    claimed = run.deliveries.exclude(state="pending").count()
    settled(run)
    wait_for(lambda: not Sender.objects.exists())
    assert bot.telegram.count() == totals(run)["sent"] <= claimed < 90

    runs.resume(run, OPERATOR)
    assert totals(settled(run)) == {"sent": 90}
    assert bot.telegram.copies() == once_each(90)


def test_cancel_accounts_for_everyone():
    bot = make_bot(people=1200, rate=30)
    run = send(bot)
    bot.telegram.wait_for(2)

    runs.cancel(run, OPERATOR)

    settled(run)
    sent = bot.telegram.count()
    assert (run.state, totals(run)) == ("cancelled", {"sent": sent, "skipped": 1200 - sent})
    with pytest.raises(Refusal, match="already cancelled"):
        runs.resume(run, OPERATOR)


def test_whoever_unsubscribes_in_mid_run_is_skipped():
    bot = make_bot(people=60, rate=30)
    run = send(bot)
    consent.unsubscribe(bot.subscribers.get(chat_id=60), consent.Cause.now(Route.BOT))

    assert outcomes(settled(run))[60] == "skipped unsubscribed"
    assert bot.telegram.copies() == once_each(59)


def test_retry_leaves_unknown_and_blocked_deliveries_alone():
    bot = make_bot(people=4)
    bot.telegram.configure(chats={2: {"state": "no_rights"}, 3: {"state": "blocked"}})
    bot.telegram.fail(chat_id=4, status=500)
    run = settled(send(bot))
    bot.telegram.configure(chats={2: {"state": "open"}})

    assert runs.retry(run, OPERATOR) == 1

    assert totals(settled(run)) == {"sent": 2, "failed": 1, "unknown": 1}
    assert bot.telegram.copies() == once_each(2)


def test_a_replayed_resend_sends_no_third_copy(bot):
    bot.telegram.fail(chat_id=2, status=500, deliver=True, times=9)
    run = settled(send(bot))
    seen_at = clock.now()

    assert runs.resend_unknown(run, OPERATOR, seen_at) == 1
    assert runs.resend_unknown(settled(run), OPERATOR, seen_at) == 0
    assert bot.telegram.copies()[2] == 2


def test_runs_share_the_rate_and_an_urgent_one_takes_it_all():
    bot = make_bot(people=40, rate=30)
    first, second = send(bot, "First"), send(bot, "Second")
    wait_for(lambda: fresh(first).sent > 2 and fresh(second).sent > 2)
    settled(send(bot, "Urgent", urgent=True))

    texts = [message["text"] for message in bot.telegram.received()]
    urgent = [n for n, text in enumerate(texts) if text == "Urgent"]
    assert {"First", "Second"} <= set(texts[: urgent[0]])
    # The last ten may miss their slots on a busy machine, after others were claimed behind them.
    assert set(texts[urgent[2] : urgent[-10]]) == {"Urgent"}


def test_a_run_links_to_the_results_of_its_tasks(bot):
    run = settled(send(bot))
    results = TaskResult.objects.filter(task_id__in=run.tasks.values("task_id"))

    result = wait_for(lambda: results.filter(status="SUCCESS").first())

    assert result.task_name == "telecast.send"
    assert bot.token not in str(vars(result))
