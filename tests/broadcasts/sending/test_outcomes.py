"""Each row of the table in docs/guarantees.md, through a real worker."""

import pytest

from broadcasts.bot import telegram_setup
from broadcasts.campaigns import runs
from broadcasts.models import Pace, Run
from broadcasts.sending import supergroups
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.data import add_people, fresh, make_bot, outcomes, send, settled, totals
from tests.harness.processes import wait_for

pytestmark = pytest.mark.usefixtures("worker")
ONCE_EACH = {1: 1, 2: 1, 3: 1}


def test_accepted_messages_keep_their_ids(bot):
    run = settled(send(bot, "Hello <b>{{ first_name }}</b>"))

    assert bot.telegram.texts() == {1: "Hello Bo", 2: "Hello Chen", 3: "Hello Dara"}
    assert (run.state, totals(run)) == ("finished", {"sent": 3})
    assert [d.message_ids for d in run.deliveries.all()] == [[1]] * 3


def test_each_refusal_has_its_reason_and_effect_on_the_subscriber():
    cases = {
        2: ("blocked", "failed blocked", "blocked"),
        3: ("kicked", "failed kicked", "blocked"),
        4: ("deactivated", "failed deactivated", "unreachable"),
        5: ("not_found", "failed chat_not_found", "unreachable"),
        6: ("never_started", "failed never_started", "unreachable"),
        7: ("no_rights", "failed no_rights", "active"),
        8: ("open", "failed refused", "active"),
    }
    bot = make_bot(people=8)
    bot.telegram.configure(chats={n: {"state": case[0]} for n, case in cases.items()})
    bot.telegram.fail(chat_id=8, status=403, description="Forbidden: something new")

    found = outcomes(settled(send(bot)))

    for n, (_state, outcome, status) in cases.items():
        assert (found[n], bot.subscribers.get(chat_id=n).status) == (outcome, status)
    assert bot.telegram.copies() == {1: 1}


def test_429_holds_the_bot_and_counts_no_attempt(bot):
    bot.telegram.fail(status=429, retry_after=1)
    began = clock.now().timestamp()

    run = settled(send(bot))

    assert bot.telegram.copies() == ONCE_EACH
    assert bot.telegram.received()[0]["at"] >= began + 1
    assert {d.attempts for d in run.deliveries.all()} == {1}
    assert Pace.objects.get(bot=bot).ceiling is None, "one alone may be a stray"


@pytest.mark.parametrize(
    "fault", [{"status": 502, "deliver": True}, {"reset": True}], ids=["502", "reset"]
)
@pytest.mark.any_database
def test_a_request_that_was_cut_off_is_unknown_and_not_repeated(bot, fault):
    bot.telegram.fail(chat_id=2, **fault)

    run = settled(send(bot))

    assert outcomes(run) == {1: "sent", 2: "unknown no_answer", 3: "sent"}
    assert bot.telegram.copies() == ONCE_EACH


@pytest.mark.any_database
def test_a_refusal_by_something_in_between_fails_nobody(bot):
    bot.telegram.fail(status=403, times=6)

    assert totals(settled(send(bot))) == {"sent": 3}
    assert bot.telegram.copies() == ONCE_EACH
    assert bot.telegram.counts()["getme"] >= 1


def test_twenty_unknown_probes_pause_the_run():
    bot = make_bot(people=10)
    bot.telegram.fail(status=502, times=1000)
    run = send(bot)
    wait_for(lambda: Pace.objects.filter(bot=bot).exclude(probe="").exists())
    Run.objects.filter(pk=run.pk).update(unknown_probes=19)

    assert settled(run).pause_reason == "outage"
    assert totals(run)["pending"] >= 3


def test_a_migrated_group_gets_the_message_under_its_new_id(bot):
    add_people(bot, [-5], chat_type="group")
    bot.telegram.configure(chats={-5: {"migrated_to": -1_000_000_000_005}})

    run = settled(send(bot))

    assert bot.telegram.copies() == ONCE_EACH | {-1_000_000_000_005: 1}
    assert outcomes(run)[-1_000_000_000_005] == "sent"


@pytest.mark.parametrize("order", [1, -1], ids=["old first", "new first"])
def test_a_group_listed_under_both_ids_gets_one_message(order):
    bot = make_bot()
    add_people(bot, [-5, -1_000_000_000_005][::order], chat_type="group")
    bot.telegram.configure(chats={-5: {"migrated_to": -1_000_000_000_005}})

    run = settled(send(bot))

    assert bot.telegram.copies() == {-1_000_000_000_005: 1}
    assert totals(run) == {"sent": 1, "skipped": 1}
    assert bot.subscribers.get().chat_id == -1_000_000_000_005


@pytest.mark.parametrize(
    "fault", [{"status": 400, "description": "Bad Request: can't parse entities"}, {"status": 413}]
)
@pytest.mark.any_database
def test_rejected_content_pauses_after_one_request(bot, fault):
    bot.telegram.fail(times=100, **fault)

    run = settled(send(bot))

    assert (run.pause_reason, totals(run)) == ("content", {"pending": 3})
    assert bot.telegram.counts()["sendmessage"] == 1


@pytest.mark.any_database
def test_content_that_others_were_sent_fails_only_this_recipient(bot):
    bot.telegram.fail(chat_id=2, status=400, description="Bad Request: message is too long")

    assert outcomes(settled(send(bot))) == {1: "sent", 2: "failed bad_values", 3: "sent"}


def test_a_revoked_token_stops_the_bot_until_it_is_replaced(bot):
    bot.telegram.configure(revoked_tokens=[bot.token])
    run = send(bot)
    wait_for(lambda: fresh(bot).token_revoked)
    assert totals(run) == {"pending": 3}

    telegram_setup.save_token(telegram_setup.identify(f"{bot.telegram_id}:new"), OPERATOR)

    assert totals(settled(run)) == {"sent": 3}
    assert bot.telegram.copies() == ONCE_EACH


@pytest.mark.parametrize(("state", "pause"), [("not_found", "failures"), ("blocked", "")])
@pytest.mark.any_database
def test_fifty_failures_pause_the_run_unless_they_are_personal(state, pause):
    bot = make_bot(people=150)
    bot.telegram.configure(chats={n: {"state": state} for n in range(2, 151)})

    assert settled(send(bot)).pause_reason == pause


@pytest.mark.any_database
def test_only_a_paid_run_costs_stars():
    bot = make_bot(people=3, paid=True, rate=1000)

    free, paid = settled(send(bot, "Free")), settled(send(bot, "Paid", paid=True))

    assert {(m["text"], m["paid"]) for m in bot.telegram.received()} == {
        ("Free", False),
        ("Paid", True),
    }
    assert (free.paid_messages, paid.paid_messages) == (0, 3)


@pytest.mark.any_database
def test_a_bot_that_may_not_pay_pauses_and_can_go_on_for_free():
    bot = make_bot(people=3, paid=True, rate=1000)
    bot.telegram.configure(paid_eligible=False)
    run = settled(send(bot, paid=True))
    assert run.pause_reason == "not_eligible"

    runs.resume(run, OPERATOR, at_free_rate=True)

    assert totals(settled(run)) == {"sent": 3}
    assert not any(message["paid"] for message in bot.telegram.received())


def test_a_retry_after_a_migration_records_the_chat_that_it_went_to():
    bot, new_id = make_bot(), -1_000_000_000_005
    add_people(bot, [-5], chat_type="group")
    bot.telegram.configure(chats={-5: {"state": "no_rights"}})
    run = settled(send(bot))
    supergroups.migrate(bot, -5, new_id)

    runs.retry(run, OPERATOR)

    assert outcomes(settled(run)) == {new_id: "sent"}


def test_five_of_one_unlisted_refusal_pause_the_run_with_those_people_waiting():
    bot = make_bot(people=80)
    bot.telegram.fail(after=1, times=1000, status=400, description="SOMETHING_NEW")

    run = settled(send(bot))

    assert (run.pause_reason, run.pause_detail) == ("refused", "Bad Request: SOMETHING_NEW")
    assert totals(run) == {"sent": 1, "pending": 79}
    bot.telegram.configure(faults=[])
    runs.resume(run, OPERATOR)
    assert totals(settled(run)) == {"sent": 80}


@pytest.mark.any_database
def test_unlisted_refusals_that_differ_or_stop_at_four_fail_only_their_people():
    bot = make_bot(people=10)
    bot.telegram.configure(
        faults=[{"times": 4, "status": 400, "description": text} for text in "AB"]
    )

    assert totals(settled(send(bot))) == {"failed": 8, "sent": 2}


@pytest.mark.any_database
def test_a_bot_that_cannot_send_at_all_pauses_at_once(bot):
    bot.telegram.fail(times=100, status=400, description="FROZEN_METHOD_INVALID")

    run = settled(send(bot))

    assert (run.pause_reason, totals(run)) == ("refused", {"pending": 3})
