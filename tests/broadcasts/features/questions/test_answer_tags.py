"""What a changed answer takes back, and what it leaves."""

import pytest

from broadcasts.features.automations import scheduler
from broadcasts.models import Campaign, Reply
from subscribers import tagging
from tests.broadcasts.features.questions.test_answering import NO, YES, Asking
from tests.harness.automations import DAY, age, automation, endings, give, go_on, person, texts
from tests.harness.data import start

COMING, AWAY = 0, 1
private_or_topic = pytest.mark.parametrize("is_topic", [False, True])


@pytest.fixture
def asking(db):
    asking = Asking(buttons=[YES, NO])
    asking.send(start(asking.campaign))
    return asking


def coming(asking, is_topic=False):
    return asking.bot.tags.update_or_create(name="coming", defaults={"public": is_topic})[0]


def answer(asking, chat_id, *choices, message_id=1):
    for choice in choices:
        asking.hear(asking.tap(chat_id, choice, message_id))
    Reply.objects.all().delete()


@private_or_topic
def test_a_tag_from_elsewhere_stays(asking, is_topic):
    bot, tag = asking.bot, coming(asking, is_topic)
    give(bot, tag, 1)
    answer(asking, 1, COMING, COMING, AWAY)
    answer(asking, 2, COMING)
    tagging.change(remove=[(person(bot, 2).pk, tag.pk)])
    give(bot, tag, 2)
    answer(asking, 2, AWAY)

    assert asking.tags(1) == asking.tags(2) == {"coming", "away"}


@pytest.mark.any_database
def test_a_tag_of_two_answers_goes_with_the_last(asking):
    other = asking.call("POST ~/campaigns", {"text": "And then?", "buttons": [YES, NO]})
    asking.send(start(Campaign.objects.get(pk=other.json()["id"])))
    answer(asking, 1, COMING, COMING)
    answer(asking, 1, COMING, message_id=2)

    answer(asking, 1, AWAY)
    assert asking.tags(1) == {"coming", "away"}
    answer(asking, 1, AWAY, message_id=2)
    assert asking.tags(1) == {"away"}


@private_or_topic
def test_the_series_of_an_answer_ends_with_it_and_goes_on_when_it_returns(asking, is_topic):
    bot, hand = asking.bot, asking.hand
    series = automation(bot, "A", DAY, "B", "C", kind="tag", tag=coming(asking, is_topic))
    answer(asking, 1, COMING)
    answer(asking, 2, COMING)
    go_on(hand)
    answer(asking, 1, AWAY)
    age(days=1)
    scheduler.work_on(series.pk)
    answer(asking, 2, AWAY)  # while B waits
    go_on(hand)
    assert (texts(bot, 1)[1:], texts(bot, 2)[1:], endings()) == (["A"], ["A"], ["answer"] * 2)

    answer(asking, 1, COMING)
    answer(asking, 2, COMING)
    go_on(hand)

    assert texts(bot, 1)[1:] == texts(bot, 2)[1:] == ["A", "B", "C"]


@pytest.mark.any_database
def test_only_a_series_that_the_answer_started_ends(asking):
    bot, tag = asking.bot, coming(asking)
    automation(bot, DAY, "A", kind="tag", tag=tag)
    automation(bot, "-coming", DAY, "B", kind="tag", tag=tag)
    give(bot, tag, 1)
    answer(asking, 1, COMING, AWAY)
    answer(asking, 2, COMING)
    go_on(asking.hand)
    answer(asking, 2, AWAY)

    assert endings() == ["", "", "answer", "answer"]
