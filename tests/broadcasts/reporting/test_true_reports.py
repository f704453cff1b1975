"""A report promises nothing that will not happen, and hides nothing that did."""

from datetime import timedelta
from html import unescape

import pytest

from broadcasts.campaigns import amendments, runs
from broadcasts.composing import versions
from broadcasts.maintenance import sweep
from broadcasts.models import Delivery, Run
from broadcasts.reporting import forecast, run_status
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import planning, single_posts
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.by_hand import Hand
from tests.harness.data import fresh, make_campaign, make_staff, outcomes, send, set_text, start
from tests.harness.direct import message, published, send_all
from tests.harness.forms import campaign_form
from tests.harness.posts import as_far_as_it_goes, following, texts_in, written

PROMISE = "It goes out by itself."
NO_RIGHTS = {"status": 400, "description": "Bad Request: not enough rights"}
FAULTS = [{"chat_id": 2, "status": 502}, {"chat_id": 3, **NO_RIGHTS}]


@pytest.fixture
def hand(bot):
    return Hand(bot)


def to_its_end(hand, run):
    for _round in range(10):
        planning.work_on(run.pk, seconds=60)
        send_all(hand)
        sweep.sweep()
        if fresh(run).ended_at:
            return run
    raise AssertionError("It never ends")


def make_quiet(bot, **fields):
    now = clock.now()
    hours = {"quiet_from": now - timedelta(hours=1), "quiet_until": now + timedelta(hours=2)}
    type(bot).objects.update(**{name: at.time() for name, at in hours.items()}, **fields)
    fresh(bot)


def test_those_whom_the_cap_will_skip_are_promised_nothing(bot, hand, admin):
    bot.telegram.fail(chat_id=3, **NO_RIGHTS)
    to_its_end(hand, send(bot))
    make_quiet(bot, cap_per_day=1)
    campaign = make_campaign(bot)
    assert forecast.of(versions.draft(campaign)).capped == 2

    run = start(campaign)

    report = admin.get(address(run)).text
    assert PROMISE not in report
    assert "Will be skipped: 2. They had reached the frequency cap." in report
    assert "The rest go out by themselves." in report
    pages = [admin.get(address(row)).text for row in run.deliveries.order_by("chat_id")]
    assert [PROMISE in page for page in pages] == [False, False, True]
    offer = published(bot)
    message(offer, 1)
    assert PROMISE not in admin.get(address(offer, "direct")).text


@pytest.mark.any_database
def test_nor_are_those_who_have_left_or_whose_turn_is_after_the_expiry(bot, admin):
    make_quiet(bot)
    late, timely = send(bot, expires_after_hours=1), send(bot)
    assert PROMISE in admin.get(address(timely)).text
    bot.subscribers.filter(chat_id=1).update(subscribed=False)

    assert "Will be skipped: 3. The campaign expired first." in admin.get(address(late)).text
    assert "Will be skipped: 1. They unsubscribed" in admin.get(address(timely)).text


def amend(kind, run):
    if kind == "recall":
        return amendments.recall(run, "key", OPERATOR)[0]
    set_text(run.campaign, "Better")
    return amendments.correct(run, versions.draft(run.campaign), "key", OPERATOR)[0]


@pytest.mark.any_database
@pytest.mark.parametrize(("kind", "left"), [("recall", []), ("correct", ["Better"])])
@pytest.mark.parametrize(
    "fault",
    [
        {"status": 502},
        {"status": 502, "deliver": True},
        {"status": 400, "description": "Bad Request: something new"},
    ],
)
def test_an_amendment_tries_again_by_itself(bot, hand, admin, kind, left, fault):
    run = to_its_end(hand, send(bot))
    bot.telegram.fail(chat_id=2, method="edit|delete", **fault)

    child = to_its_end(hand, amend(kind, run))

    assert (set(outcomes(child).values()), texts_in(bot, 2)) == ({"sent"}, left)
    assert "may still" not in admin.get("/admin/").text + admin.get(address(run)).text


@pytest.mark.any_database
def test_it_also_does_after_a_worker_has_died(bot, hand):
    run = to_its_end(hand, send(bot))
    recall = amend("recall", run)
    hand.let_time_pass()
    assert hand.claim()
    hand.lapse()

    assert set(outcomes(to_its_end(Hand(bot), recall)).values()) == {"sent"}


@pytest.mark.parametrize(
    ("kind", "words", "label"),
    [
        ("recall", "Chats that may still have the message: 2.", "Partly recalled"),
        ("correct", "Chats that may still show the earlier version: 2.", "Finished"),
    ],
)
def test_what_remains_needs_attention(bot, hand, admin, kind, words, label):
    run = to_its_end(hand, send(bot))
    bot.telegram.configure(faults=[f | {"method": "edit|delete", "times": 99} for f in FAULTS])

    child = to_its_end(hand, amend(kind, run))

    attempts = dict(child.deliveries.values_list("chat_id", "attempts"))
    assert (attempts, run_status.of(fresh(run)).label) == ({1: 1, 2: 4, 3: 1}, label)
    report = admin.get(address(run)).text
    assert words in report and "This message was recalled" not in report
    assert words in admin.get("/admin/").text
    assert "twice" not in admin.get(address(child)).text

    bot.telegram.configure(faults=[])
    admin.post(address(child, "retry"))
    assert set(outcomes(to_its_end(hand, child)).values()) == {"sent"}
    assert words not in admin.get("/admin/").text + admin.get(address(run)).text


@pytest.mark.any_database
@pytest.mark.parametrize(
    ("kind", "answer", "may_help"),
    [
        ("recall", "message can't be deleted", True),
        ("correct", "message can't be edited", True),
        ("correct", "message to edit not found", False),
    ],
)
def test_the_advice_and_the_retry_button_agree(bot, hand, admin, kind, answer, may_help):
    run = to_its_end(hand, send(bot))
    fault = {"status": 400, "description": f"Bad Request: {answer}"}
    bot.telegram.fail(chat_id=2, method="edit|delete", **fault)

    report = admin.get(address(to_its_end(hand, amend(kind, run)))).text

    assert ("Retry failed" in report, "nothing to do" in report) == (may_help, not may_help)


@pytest.mark.parametrize("kind", ["recall", "correct"])
@pytest.mark.parametrize("stage", ["unplanned", "pending", "failed"])
def test_erasing_someone_whom_an_amendment_has_yet_to_reach(bot, hand, admin, kind, stage):
    run, warning = to_its_end(hand, send(bot)), "has not reached their chat"
    other, person = (bot.subscribers.get(chat_id=chat_id) for chat_id in (1, 3))
    assert warning not in admin.get(address(person, "erase")).text
    bot.telegram.fail(chat_id=3, method="edit|delete", **NO_RIGHTS)
    child = amend(kind, run)
    if stage == "pending":
        planning.work_on(child.pk, seconds=60)
    elif stage == "failed":
        to_its_end(hand, child)
        assert "may still" in admin.get("/admin/").text

    assert warning in admin.get(address(person, "erase")).text
    admin.post(address(person, "erase"))
    to_its_end(hand, child)

    assert "may still" not in admin.get("/admin/").text
    assert "may still" in admin.get(address(run)).text
    assert warning not in admin.get(address(other, "erase")).text


@pytest.mark.any_database
@pytest.mark.parametrize("kind", ["recall", "correct"])
def test_an_amendment_is_not_when_a_campaign_was_last_sent(bot, hand, admin, kind):
    run = to_its_end(hand, send(bot))
    amend(kind, run)

    [listed] = admin.get(address(type(run.campaign))).context["cl"].result_list

    assert listed.date == run.started_at


def test_a_test_that_stops_half_way_says_so(bot, login, monkeypatch):
    campaign, staff = written(bot, parts=following("Two", "Three")), make_staff()
    bot.staff_chats.create(user=staff, chat_id=1)

    def refuse_after_the_first(*args, real=single_posts.reserve):
        if texts_in(bot, 1):
            bot.telegram.fail(**NO_RIGHTS)
        return real(*args)

    def press():
        form = campaign_form("One", _test="")
        return unescape(login(staff).post(address(campaign), form, follow=True).text)

    monkeypatch.setattr(single_posts, "reserve", refuse_after_the_first)

    page = press()
    assert "The test stopped after 1 of its 3 messages. Telegram answered: Bad Request" in page
    assert (texts_in(bot, 1), "was not sent" in page) == (["One"], False)
    assert "The test was not sent. Telegram answered: Bad Request" in press()


@pytest.mark.any_database
def test_a_delivery_is_captioned_by_what_became_of_it(bot, hand, admin):
    bot.telegram.configure(faults=FAULTS)
    run = to_its_end(hand, send(bot))

    captions = ("version that went to them", "may have reached them", "has not reached them")
    for row, own in zip(run.deliveries.order_by("chat_id"), captions, strict=True):
        page = admin.get(address(row)).text
        assert [caption for caption in captions if caption in page] == [own]


@pytest.fixture
def tried_again(bot, hand):
    bot.telegram.configure(faults=FAULTS)
    run = to_its_end(hand, send(bot))
    bot.telegram.configure(faults=[])
    assert runs.retry(run, OPERATOR) + runs.resend_unknown(run, OPERATOR, clock.now()) == 2
    return run


@pytest.mark.parametrize("ending", ["cancel", "recall", "expiry"])
def test_a_retry_that_is_called_off_keeps_its_failure(hand, tried_again, ending):
    if ending == "cancel":
        runs.cancel(tried_again, OPERATOR)
    elif ending == "recall":
        amend("recall", tried_again)
    else:
        Run.objects.update(expires_at=clock.now() - timedelta(minutes=1))

    to_its_end(hand, tried_again)

    assert outcomes(tried_again) == {1: "sent", 2: "unknown no_answer", 3: "failed no_rights"}
    assert "enough rights" in Delivery.objects.get(run=tried_again, chat_id=3).detail


def test_a_message_that_may_have_arrived_is_never_called_skipped(bot, hand, tried_again):
    bot.subscribers.update(subscribed=False)

    as_far_as_it_goes(hand, tried_again)

    assert outcomes(tried_again) == {1: "sent", 2: "unknown no_answer", 3: "skipped unsubscribed"}
