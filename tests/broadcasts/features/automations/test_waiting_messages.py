"""A step's message that has not gone out follows what happens to its enrolment."""

from uuid import uuid4

import pytest

from broadcasts.campaigns import events
from broadcasts.features.automations import scheduler
from broadcasts.models import Delivery, DirectMessage
from broadcasts.team.actors import OPERATOR
from tests.harness.automations import automation, endings, give, go_on, person, texts
from tests.harness.direct import send_all


@pytest.fixture
def reminders(bot):
    settings = {"kind": "event", "event": "basket", "ending_event": "purchase", "repeats": True}
    customer = bot.tags.create(name="customer")
    return automation(
        bot, "Basket {{ data.id }}", matched_field="id", ending_tag=customer, **settings
    )


def happens(bot, chat_id, name, number):
    events.record(person(bot, chat_id), name, str(uuid4()), OPERATOR, {"id": number})


def test_it_takes_the_newer_events_data(bot, hand, reminders):
    for chat_id in (1, 2):
        happens(bot, chat_id, "basket", 1)
    scheduler.work_on(reminders.pk)

    for chat_id in (1, 2):
        happens(bot, chat_id, "basket", 2)
        happens(bot, chat_id, "purchase", chat_id)
    go_on(hand)

    assert (texts(bot, 1), texts(bot, 2), endings()) == (["Basket 2"], [], ["finished", "event"])


def test_one_that_has_gone_keeps_its_data(bot, hand, reminders):
    happens(bot, 1, "basket", 1)
    scheduler.work_on(reminders.pk)
    send_all(hand)

    happens(bot, 1, "basket", 2)

    assert DirectMessage.objects.get().data == {"id": 1}


def test_one_that_comes_back_after_its_purchase_is_not_sent(bot, hand, reminders):
    happens(bot, 1, "basket", 1)
    scheduler.work_on(reminders.pk)
    bot.telegram.fail(times=1, status=429, retry_after=1)
    results = hand.post(hand.claim())

    happens(bot, 1, "basket", 2)
    hand.record(results)
    happens(bot, 1, "purchase", 1)
    go_on(hand)

    assert texts(bot, 1) == []


@pytest.mark.any_database
def test_a_failed_last_step_is_not_retried_after_what_ends_the_series(bot, hand, reminders):
    for chat_id in (1, 2, 3):
        happens(bot, chat_id, "basket", 1)
    bot.telegram.fail(times=3, status=400, description="Bad Request: odd")
    go_on(hand)
    assert endings() == ["finished"] * 3

    happens(bot, 1, "purchase", 1)
    give(bot, reminders.ending_tag, 2)
    happens(bot, 3, "purchase", 9)
    Delivery.objects.update(state="pending")
    go_on(hand)

    assert [texts(bot, chat_id) for chat_id in (1, 2, 3)] == [[], [], ["Basket 1"]]
