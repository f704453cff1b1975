from datetime import timedelta

import pytest
from django.core.management import call_command

from broadcasts.campaigns import amendments, runs
from broadcasts.composing import versions
from broadcasts.reporting.report import Report
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from tests.harness.data import (
    make_bot,
    make_campaign,
    outcomes,
    send,
    set_text,
    settled,
    start,
    totals,
)
from tests.harness.files import attach, photo

pytestmark = pytest.mark.usefixtures("worker")


def correct(run, text):
    set_text(run.campaign, text)
    return amendments.correct(run, versions.draft(run.campaign), text, OPERATOR)[0]


def test_a_correction_in_mid_run_leaves_everyone_with_the_new_text_once():
    bot = make_bot(people=60, rate=30, latency=0.2)
    run = send(bot, "Teh sale")
    bot.telegram.wait_for(8)

    correction = settled(correct(run, "The sale"))
    settled(run)

    received = bot.telegram.received()
    assert [message["text"] for message in received] == ["The sale"] * 60
    assert 8 <= sum("edits" in message for message in received) == totals(correction)["sent"] < 60


def test_a_recall_in_mid_run_deletes_whole_albums_and_sends_no_more():
    bot = make_bot(people=100, rate=30, latency=0.2)
    campaign = make_campaign(bot)
    attach(campaign, photo("red"))
    attach(campaign, photo("blue"))
    run = start(campaign)
    bot.telegram.wait_for(8)

    recall = settled(amendments.recall(run, "key", OPERATOR)[0])

    assert all(message.get("deleted") for message in bot.telegram.received())
    assert totals(recall)["sent"] == totals(settled(run))["sent"] < 100
    with pytest.raises(Refusal, match="recalled"):
        runs.retry(run, OPERATOR)


def test_a_recall_accounts_for_those_it_cannot_reach(bot, capsys):
    bot.telegram.fail(chat_id=3, status=502, deliver=True)
    run = settled(send(bot))
    run.deliveries.filter(chat_id=2).update(at=clock.now() - timedelta(hours=49))
    bot.subscribers.update(subscribed=False)

    recall = settled(amendments.recall(run, "key", OPERATOR)[0])

    assert outcomes(recall) == {1: "sent", 2: "skipped too_old"}
    assert Report(recall, clock.now()).unreached == 1
    call_command("report", str(recall.pk))
    assert "1  Deleted" in capsys.readouterr().out


def test_correcting_rejected_content_lets_the_run_go_on(bot):
    bot.telegram.fail(status=400, description="Bad Request: can't parse entities")
    run = settled(send(bot))

    correct(run, "Better")

    assert totals(settled(run)) == {"sent": 3}
    assert set(bot.telegram.texts().values()) == {"Better"}
