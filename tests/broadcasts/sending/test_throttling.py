"""429s, the limits for one chat, and replies on the bot's pace."""

from datetime import timedelta
from functools import partial
from itertools import pairwise

import pytest

from broadcasts.bot import replies
from broadcasts.maintenance import person_erasure
from broadcasts.models import Delivery, Pace, Reply
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.by_hand import Hand, drained
from tests.harness.data import add_people, make_bot, outcomes, send, totals

pytestmark = pytest.mark.usefixtures("db")


@pytest.mark.any_database
def test_a_slow_429_is_unknown_and_holds_the_bot(monkeypatch):
    monkeypatch.setattr("broadcasts.botapi.outcomes._MADE_UP_AFTER_SECONDS", 0.2)
    bot = make_bot(people=1)
    bot.telegram.fail(status=429, retry_after=8, delay=0.3, deliver=True)
    run = send(bot)

    Hand(bot).send()

    assert outcomes(run) == {1: "unknown no_answer"}
    assert Pace.objects.get().hold_until > clock.now()
    assert bot.telegram.copies() == {1: 1}


@pytest.mark.parametrize("chat_id", [1, 31], ids=["first", "last"])
def test_a_chat_that_keeps_earning_429s_waits_and_fails_alone(chat_id):
    bot = make_bot(people=31)
    bot.telegram.configure(chats={chat_id: {"state": "throttled"}})

    run = drained(send(bot))

    assert outcomes(run)[chat_id] == "failed throttled"
    assert totals(run) == {"sent": 30, "failed": 1}
    assert bot.telegram.counts()["429"] == 5
    assert Pace.objects.get().ceiling is None, "only its first 429 counts for the bot"


@pytest.mark.parametrize(("people", "after"), [(1, 0), (3, 1)])
@pytest.mark.any_database
def test_429s_for_everyone_fail_nobody(people, after):
    bot = make_bot(people=people)
    bot.telegram.fail(status=429, retry_after=1, after=after, times=1000)
    run, sender = send(bot), Hand(bot)

    for _ in range(8):
        sender.send()
        sender.let_time_pass()

    assert bot.telegram.counts()["429"] >= 7
    assert "failed" not in totals(run)


@pytest.mark.parametrize(("chat_id", "at_once", "seconds"), [(7, 4, 1), (-7, 3, 3)])
def test_several_runs_keep_to_the_limit_of_one_chat(chat_id, at_once, seconds, monkeypatch):
    bot = make_bot()
    add_people(bot, [chat_id])
    runs = [send(bot, f"Number {n}") for n in range(6)]
    began = clock.now()

    hand, claimed = Hand(bot), []
    with monkeypatch.context() as patch:
        for tick in range(6):
            patch.setattr(clock, "now", partial(began.__add__, timedelta(seconds=tick / 10)))
            Pace.objects.update(next_send_at=None, next_free_at=None)
            Delivery.objects.update(due_at=began)
            claimed.append(len(hand.claim()))
            Delivery.objects.filter(state="sending").update(state="sent")

    put_off = [d.due_at for run in runs for d in run.deliveries.filter(state="pending")]
    assert claimed == [1] * at_once + [0] * (6 - at_once)
    assert min(put_off) >= began + timedelta(seconds=seconds - 0.001)


def test_erasure_takes_a_chat_out_of_the_pace_row(bot):
    send(bot)
    Hand(bot).claim()
    assert "1" in Pace.objects.get().chats

    person_erasure.erase(bot.subscribers.get(chat_id=1), OPERATOR)

    assert Pace.objects.get().chats == {}


@pytest.mark.any_database
def test_replies_take_the_first_slots_of_the_same_pace():
    bot = make_bot(people=100, rate=30)
    send(bot)
    sender = Hand(bot)
    sender.send()
    for chat_id in range(201, 206):
        replies.say(bot, chat_id, "Welcome")

    claimed = sorted(sender.claim(), key=lambda outgoing: outgoing.send_at)

    assert [outgoing.chat_id for outgoing in claimed[:6]] == [201, 202, 203, 204, 205, 2]
    assert min(b.send_at - a.send_at for a, b in pairwise(claimed)) > 1 / 30


def test_a_chats_replies_go_one_at_a_time_in_order_and_wait_out_a_429(bot):
    bot.telegram.fail(status=429, retry_after=1)
    for text in ("one", "two"):
        replies.say(bot, 7, text)
    sender = Hand(bot)

    for _ in range(3):
        assert len(claimed := sender.claim()) == 1
        assert sender.claim() == []
        sender.record(sender.post(claimed))
        sender.let_time_pass()

    assert [message["text"] for message in bot.telegram.chat(7)] == ["one", "two"]
    assert Pace.objects.get().hold_detail and not Reply.objects.exists()


def test_a_chat_that_floods_the_bot_holds_up_nobody_elses_reply(bot):
    for chat_id in [7] * 100 + [8]:
        replies.say(bot, chat_id, "Welcome")
    sender = Hand(bot)

    assert {outgoing.chat_id for outgoing in sender.claim() + sender.claim()} == {7, 8}


@pytest.mark.any_database
def test_the_answer_to_a_tap_does_not_wait_behind_other_replies():
    bot = make_bot(rate=1)
    for chat_id in range(1, 9):
        replies.say(bot, chat_id, "Welcome")
    replies.queue(bot, 9, "answerCallbackQuery", callback_query_id="1")

    assert {outgoing.chat_id for outgoing in Hand(bot).claim()} == {1, 2, 9}


@pytest.mark.parametrize("sender_dies", [False, True])
def test_a_reply_that_may_have_arrived_is_not_sent_again(bot, sender_dies):
    bot.telegram.fail(status=502, deliver=True)
    replies.say(bot, 7, "Welcome")
    sender = Hand(bot)
    results = sender.post(sender.claim())

    if sender_dies:
        sender.lapse()
    else:
        sender.record(results)

    assert (bot.telegram.count(), Reply.objects.count()) == (1, 0)
