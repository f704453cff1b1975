"""What starts and ends an enrolment, and what keeps its steps in order."""

from datetime import time, timedelta
from functools import partial

import pytest

from broadcasts.bot import updates
from broadcasts.campaigns import campaigns, events
from broadcasts.composing import versions
from broadcasts.features.automations import actions, scheduler
from broadcasts.features.automations import figures as reporting
from broadcasts.maintenance import person_erasure, restored_backups
from broadcasts.models import Automation, Delivery, Enrolment, Poller, Update
from broadcasts.sending.outgoing import Result
from broadcasts.team.actors import OPERATOR
from subscribers import clock, consent
from subscribers.models import Bot, Route
from tests.harness.at_once import at_once
from tests.harness.automations import DAY, age, automation, endings, give, go_on, person, texts
from tests.harness.by_hand import Hand, hear
from tests.harness.data import fresh, make_bot
from tests.harness.lists import load
from tests.harness.processes import wait_for


def test_a_newcomer_gets_a_series_through_real_processes(worker, poller):
    bot = make_bot(updates="poll")
    automation(bot, "One", "Two", 1, "+welcomed", "Three")
    automation(bot, "Bonus", kind="tag", tag=bot.tags.get())

    bot.telegram.act(7, text="/start")
    bot.telegram.act(7, text="/start")
    wait_for(lambda: endings() == ["finished"] * 2)

    assert [text for text in texts(bot, 7) if text != "Bonus"] == ["One", "Two", "Three"]
    assert texts(bot, 7).count("Bonus") == 1


@pytest.mark.any_database
def test_what_starts_one_and_what_does_not(bot, hand):
    poster, vip = bot.links.create(code="poster"), bot.tags.create(name="vip")
    automation(bot, "Welcome")
    automation(bot, "File", link=poster)
    automation(bot, "Prices", kind="keyword", keywords=["price"], repeats=True)
    automation(bot, "Tagged", kind="tag", tag=vip)
    automation(bot, "Off", active=False)

    load(bot, "chat_id,tags\n7100000011,vip")
    hear(bot, 1, "/start poster")
    hear(bot, 2, "/start")
    give(bot, vip, 3)
    for text in ("/start", "Price?", "/stop", "price", "/start", "/price"):
        hear(bot, 9, text)
        go_on(hand)

    assert (texts(bot, 7100000011), texts(bot, 1), texts(bot, 3)) == ([], ["File"], ["Tagged"])
    assert [text[:9] for text in texts(bot, 2)] == ["You are s"]
    told = ["Welcome", "Prices", "You are u", "You are u", "You are s", "Prices"]
    assert [text[:9] for text in texts(bot, 9)] == told


@pytest.mark.any_database
def test_a_links_own_welcome_takes_the_place_of_the_general_one(bot, hand):
    poster, flyer, paused = (bot.links.create(code=code) for code in ("poster", "flyer", "paused"))
    automation(bot, "Welcome")
    automation(bot, "+new")
    automation(bot, "Poster", link=poster)
    automation(bot, "+flyer", link=flyer)
    automation(bot, "Paused", link=paused, active=False)

    for chat_id, code in ((7, "poster"), (7, "poster"), (8, "flyer"), (9, "paused")):
        hear(bot, chat_id, f"/start {code}")
    go_on(hand)

    assert [texts(bot, chat_id) for chat_id in (7, 8, 9)] == [["Poster"], ["Welcome"], ["Welcome"]]
    assert bot.tags.get(name="new").subscribers.count() == 3


@pytest.mark.any_database
def test_only_a_step_before_any_wait_ignores_quiet_hours_and_leaving_withdraws_the_next(db):
    hour = clock.now().hour
    bot = make_bot(quiet_from=time(hour), quiet_until=time((hour + 2) % 24))
    hand = Hand(bot)
    automation(bot, "Now", 60, "Later", "Last", ending_event="purchase")
    hear(bot, 9, "/start")
    go_on(hand)
    age(minutes=2)
    go_on(hand)
    later = Delivery.objects.latest("pk")
    assert (texts(bot, 9), later.reason) == (["Now"], "quiet_hours")

    events.record(person(bot, 9), "purchase", "k", OPERATOR)
    go_on(hand)

    assert (fresh(later).state, later.reason, endings()) == ("skipped", "left_series", ["event"])
    assert Delivery.objects.count() == 2


def test_a_repeated_event_restarts_the_wait_and_only_its_own_purchase_ends_it(bot, hand):
    settings = {"kind": "event", "event": "basket", "ending_event": "purchase", "repeats": True}
    automation(bot, 3600, "Basket {{ data.id }}", matched_field="id", **settings)

    def happens(chat_id, name, number):
        key = f"{chat_id}{name}{number}"
        events.record(person(bot, chat_id), name, key, OPERATOR, {"id": number})

    at_once(*[partial(happens, 1, "basket", 1)] * 3)
    happens(2, "basket", 5)
    go_on(hand)
    age(minutes=40)
    happens(1, "basket", 2)
    happens(1, "purchase", 1)
    happens(2, "purchase", "5")
    age(minutes=40)
    go_on(hand)
    assert (texts(bot, 1), endings()) == ([], ["", "event"])
    age(minutes=21)
    go_on(hand)

    assert (texts(bot, 1), texts(bot, 2)) == (["Basket 2"], [])


def test_every_way_of_leaving_ends_it(db):
    bot = make_bot(people=6)
    start, customer = bot.tags.create(name="start"), bot.tags.create(name="customer")
    automation(bot, DAY, "Hello", kind="tag", tag=start, ending_tag=customer)
    give(bot, start, *range(1, 7))

    hear(bot, 1, "/stop")
    hear(bot, 1, "/start")
    hear(bot, 2, kind="my_chat_member", new_chat_member={"status": "kicked"})
    give(bot, customer, 3)
    consent.unsubscribe_many([person(bot, 4).pk], consent.Cause.now(Route.IMPORT))
    actions.take_out(person(bot, 5).enrolments.get(), OPERATOR)
    person_erasure.erase(person(bot, 6), OPERATOR)

    assert endings() == ["unsubscribed", "unreachable", "tag", "unsubscribed", "staff"]


@pytest.mark.any_database
def test_an_unknown_step_is_not_repeated_and_the_series_goes_on(bot, hand):
    series = automation(bot, "A", "B")
    bot.telegram.fail(times=1, status=502, deliver=True)
    hear(bot, 9, "/start")
    go_on(hand)

    assert texts(bot, 9) == ["A", "B"]
    assert [+each.deliveries for each in reporting.Report(series).steps] == [
        {"unknown": 1},
        {"sent": 1},
    ]


@pytest.mark.any_database
def test_a_step_never_follows_a_later_one(bot, hand):
    automation(bot, "A", "B")
    hear(bot, 9, "/start")
    scheduler.work_on(Automation.objects.get().pk)
    (frozen,) = hand.claim()
    hand.lapse()
    go_on(Hand(bot))

    hand.record([Result(frozen)])  # it had not been sent after all
    go_on(Hand(bot))

    assert (texts(bot, 9), Delivery.objects.earliest("pk").reason) == (["B"], "overtaken")


def test_steps_wait_until_polling_has_caught_up(bot, hand):
    automation(bot, 60, "A")
    hear(bot, 9, "/start")
    age(minutes=2)
    Bot.objects.update(updates="poll")
    go_on(hand)
    hear(bot, 8, "hello", is_handled=False)
    soon = clock.now() + timedelta(minutes=1)
    Poller.objects.create(bot=bot, lease_until=soon, caught_up_at=clock.now())
    scheduler.work_on(Automation.objects.get().pk)

    assert not Delivery.objects.exists()
    updates.handle(Update.objects.get(handled_at=None).pk)
    go_on(hand)
    assert texts(bot, 9)[-1] == "A"


def test_a_restore_writes_off_every_step_that_fell_due(bot, hand):
    automation(bot, "A", DAY, "B", DAY, "C", DAY, "D")
    hear(bot, 9, "/start")
    scheduler.work_on(Automation.objects.get().pk)
    age(days=2, hours=2)

    restored_backups.make_safe()
    hand = Hand(bot)
    go_on(hand)
    assert [row.reason for row in Delivery.objects.all()] == ["restored"] * 3
    age(days=1)
    go_on(hand)

    assert texts(bot, 9) == ["D"]


def test_a_message_that_comes_back_after_they_left_is_not_sent(bot, hand):
    topic = bot.tags.create(name="Webinar", public=True)
    series = automation(bot, "A", kind="tag", tag=topic)
    give(bot, topic, 1)
    scheduler.work_on(series.pk)
    bot.telegram.fail(times=1, status=429, retry_after=1)
    results = hand.post(hand.claim())

    consent.choose_topic(person(bot, 1), topic, False, consent.Cause.now(Route.BOT))
    hand.record(results)
    go_on(hand)

    assert (texts(bot, 1), endings(), Delivery.objects.get().reason) == (
        [],
        ["topic"],
        "left_series",
    )


def test_a_start_from_long_ago_is_not_prompt_and_an_excluded_newcomer_is_welcomed(bot, hand):
    series = automation(bot, "Hello")
    hear(bot, 8, "/start", ago=timedelta(hours=9))
    assert not Enrolment.objects.get().is_prompt
    (only,) = series.live_steps
    only.campaign.tags.add(bot.tags.create(name="vip"))
    campaigns.publish(versions.draft(only.campaign), OPERATOR)

    hear(bot, 9, "/start")
    go_on(hand)

    assert [text[:18] for text in texts(bot, 9)] == ["You are subscribed"]
