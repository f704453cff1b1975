from datetime import timedelta

import pytest

from subscribers import attributes, clock, segments, selection, tags
from subscribers.errors import Refusal
from tests.harness.data import add_people, make_bot, send


@pytest.fixture
def bot(db):
    bot = make_bot()
    long_ago = clock.now() - timedelta(days=40)
    add_people(bot, [1], language="pt-br", source="Poster", attributes={"points": "12"})
    add_people(bot, [2], language="de", attributes={"points": "many%"})
    add_people(bot, [-3], chat_type="group")
    add_people(bot, [4], language="pt", subscribed=False)
    bot.subscribers.filter(chat_id=2).update(joined_at=long_ago)
    attributes.register(bot, ["points"])
    return bot


def rule(bot, *conditions, match="all"):
    keys = ("field", "operator", "value")
    given = [dict(zip(keys, condition, strict=True), name="points") for condition in conditions]
    return {"match": match, "conditions": segments.clean(bot, given)}


def reached(bot, **audience):
    return sorted(selection.recipients(bot.pk, audience).values_list("chat_id", flat=True))


def test_each_condition_and_its_exclusion_split_the_active_audience(bot):
    tag = tags.ensure(bot, ["vip"])["vip"]
    bot.subscribers.get(chat_id=2).tags.add(tag)
    run = send(bot)
    for chat_id, state in {1: "sent", 2: "failed", -3: "unknown"}.items():
        run.deliveries.filter(chat_id=chat_id).update(state=state)
    cases = {
        ("tag", "has", tag.pk): [2],
        ("tag", "lacks", tag.pk): [-3, 1],
        ("language", "is", "PT"): [1],
        ("chat_type", "is_not", "private"): [-3],
        ("source", "is", "poster"): [1],
        ("joined", "earlier", 30): [2],
        ("joined", "before", "2001-01-01"): [],
        ("attribute", "above", 9): [1],
        ("attribute", "contains", "%"): [2],
        ("attribute", "is", "12"): [1],
        ("attribute", "unset", ""): [-3],
        ("campaign", "received", run.campaign_id): [1],
        ("campaign", "missed", run.campaign_id): [2],
        ("campaign", "not_received", run.campaign_id): [2],
    }
    for condition, matching in cases.items():
        rules = [rule(bot, condition)]
        assert reached(bot, segments=rules) == matching, condition
        assert reached(bot, excluded_segments=rules) == sorted({-3, 1, 2} - set(matching)), (
            condition
        )


def test_all_and_any(bot):
    conditions = [("language", "is", "de"), ("source", "is", "poster")]

    assert reached(bot, segments=[rule(bot, *conditions)]) == []
    assert reached(bot, segments=[rule(bot, *conditions, match="any")]) == [1, 2]


def test_a_condition_cannot_name_another_bots_tag(bot):
    foreign = tags.ensure(make_bot(), ["vip"])["vip"]

    with pytest.raises(Refusal, match="Condition 1"):
        rule(bot, ("tag", "has", foreign.pk))


def test_a_refusal_says_what_fits(bot):
    cases = {
        ("attribute", "within", 0): "a whole number of days from 1 to 36,499",
        ("joined", "earlier", "a week"): "a whole number of days",
        ("attribute", "above", "many"): "a number, such as",
        ("attribute", "before", ""): "a date",
        ("source", "is", " "): "one line of text",
        ("tag", "has", ""): "one of the choices",
        ("tag", "above", 1): "one of the choices",
    }
    for condition, words in cases.items():
        with pytest.raises(Refusal, match=f"Condition 2 needs {words}"):
            rule(bot, ("language", "is", "de"), condition)
