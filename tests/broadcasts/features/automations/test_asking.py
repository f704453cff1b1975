"""The ask step, from its question to the stored answer."""

from datetime import timedelta

import pytest

from broadcasts.campaigns import amendments
from broadcasts.features.automations import actions, answer_readers, scheduler
from broadcasts.features.inbox import staff_replies
from broadcasts.models import Conversation, Enrolment, Reply, Step
from broadcasts.sending import planning
from broadcasts.team.actors import OPERATOR
from subscribers import languages
from subscribers.errors import Refusal
from tests.harness.api import caller, refusal
from tests.harness.automations import (
    Question,
    age,
    automation,
    endings,
    go_on,
    person,
    set_steps,
    texts,
    work_through,
)
from tests.harness.by_hand import hear
from tests.harness.data import make_bot, make_campaign
from tests.harness.direct import send_all
from tests.harness.processes import wait_for

EMAIL = Question("Your email?", "email", "email")
PHONE = Question("Your phone?", "phone", "phone")


@pytest.fixture
def bot(db, monkeypatch):
    monkeypatch.setattr(scheduler, "is_catching_up", lambda bot: False)
    return make_bot(updates="webhook")


@pytest.fixture
def say(bot, hand):
    numbers = iter(range(1, 1000))

    def say(text="", chat_id=7, **fields):
        hear(bot, chat_id, text, message_id=next(numbers), **fields)
        go_on(hand)
        return texts(bot, chat_id)[-1]

    return say


def tap_skip(bot, hand, message, chat_id=7):
    ((button,),) = message["buttons"]
    tap = {"id": "1", "from": {"id": chat_id}, "data": button["callback_data"]}
    hear(bot, chat_id, kind="callback_query", **tap)
    go_on(hand)


def test_an_answer_is_stored_and_the_next_step_uses_it(bot, say):
    name = Question("Your name?", store="first_name")
    series = automation(bot, name, EMAIL, "Thanks {{ first_name }}, {{ email }}")
    automation(bot, "9 to 5", kind="keyword", keywords=["hours"], repeats=True)
    assert say("/start", first_name="xX") == "Your name?"
    assert say("Ann Lee", first_name="xX") == "Your email?"
    assert not Conversation.objects.exists()

    assert say("hours") == "9 to 5"
    assert say("stop").startswith("To stop")
    assert say("/help").startswith("/start")
    assert say("/other").startswith("/start")
    Conversation.objects.update(is_open=False)
    assert say("Why do you ask?").startswith("Please answer with an email address")
    assert Conversation.objects.get(is_open=True).incoming.last().text == "Why do you ask?"

    assert say(" Ann@Example.org ", first_name="xX") == "Thanks Ann Lee, Ann@example.org"
    assert endings()[0] == "finished"
    assert [step.answered for step in series.live_steps] == [1, 1, 0]
    set_steps(series)
    assert bot.attributes.get(name="email").has_typed_answers


@pytest.mark.any_database
def test_only_a_message_after_the_question_is_its_answer_however_soon(bot, hand, say):
    series = automation(bot, Question("Your city?", store="city"), "In {{ city }}")
    hear(bot, 7, "/start")
    work_through(series.pk)
    hear(bot, 7, "Hello?")
    send_all(hand)  # which the automation has yet to hear of
    hear(bot, 7, "Held up on its way", ago=timedelta(minutes=1))
    assert say("Oslo") == "In Oslo"
    assert texts(bot, 7) == ["Your city?", "In Oslo"]


@pytest.mark.any_database
def test_people_skip_or_go_on_after_the_time(bot, hand, say):
    automation(bot, EMAIL, Question("Your city?"), Question("Your age?", "number", "age"), "Done")
    say("/start", **{"from": {"language_code": "de"}})
    first = bot.telegram.chat(7)[0]
    assert first["buttons"][0][0]["text"] == "Überspringen"
    tap_skip(bot, hand, first)
    tap_skip(bot, hand, first)  # which must not skip the next one
    assert texts(bot, 7)[-1] == "Your city?"
    assert say("überspringen") == "Your age?"
    age(hours=23)
    go_on(hand)
    assert endings() == [""]
    age(hours=1, seconds=1)
    assert say("41") == "Done"
    assert person(bot, 7).attributes == {}


@pytest.mark.any_database
def test_a_phone_is_only_the_senders_own_and_its_keyboard_goes(bot, hand, say):
    automation(bot, PHONE)
    for chat_id in (7, 8, 9, 10):
        say("/start", chat_id)
    assert bot.telegram.keyboard(7)[0]["request_contact"]
    own = {"phone_number": "12025550100", "user_id": 7}
    for misfit in (
        {"text": "+12025550100"},
        {"contact": own | {"user_id": 8}},
        {"contact": {"phone_number": "12025550100"}},
    ):
        assert say(**misfit).startswith("Please use the button")
    assert say(contact=own) == "Thank you."
    assert person(bot, 7).attributes == {"phone": "+12025550100"}
    assert not bot.attributes.get().has_typed_answers

    assert say("Skip", 8) == "Skipped."
    say("/stop", 9)
    age(days=1, seconds=1)
    go_on(hand)
    assert bot.telegram.chat(10)[-1]["disable_notification"]
    assert [len(texts(bot, chat_id)) for chat_id in (8, 9, 10)] == [2, 2, 2]
    assert not any(map(bot.telegram.keyboard, (7, 8, 9, 10)))


def test_closing_a_question_leaves_the_next_ones_keyboard(bot, hand, say):
    automation(bot, PHONE, PHONE._replace(text="Once more?"))
    say("/start")
    age(days=1, seconds=1)
    go_on(hand)
    assert texts(bot, 7) == ["Your phone?", "Once more?"]
    assert bot.telegram.keyboard(7)


def test_a_person_has_one_question_at_a_time(bot, say):
    automation(bot, Question("A?", store="a"))
    automation(bot, Question("B?", store="b"), "After B")
    automation(bot, Question("C?", store="c"), kind="keyword", keywords=["/c"])
    assert say("/start") == "A?"
    assert say("one") == "B?"
    say("/c")  # what they call for takes its place
    say("three")
    assert texts(bot, 7) == ["A?", "B?", "C?", "After B"]
    assert person(bot, 7).attributes == {"a": "one", "c": "three"}


@pytest.mark.any_database
def test_a_reply_by_staff_suspends_the_question(bot, say):
    automation(bot, Question("Your age?", "number", "age"), "Done")
    say("/start")
    say("Where is my order?")
    talk = Conversation.objects.get()
    staff_replies.reply(talk, "Which order?", None, OPERATOR, 0)
    assert say("1234") == "Which order?"
    assert (person(bot, 7).attributes, talk.incoming.count()) == ({}, 2)
    Conversation.objects.update(written_at=Conversation.objects.get().replied_at + timedelta(1))
    staff_replies.set_open(talk, False, OPERATOR, seen=talk.incoming.last().pk)
    assert say("41") == "Done"


@pytest.mark.any_database
def test_a_question_that_did_not_arrive_takes_no_answer(bot, hand, say):
    automation(bot, Question("Your city?"), "Done")
    bot.telegram.fail(times=1, status=400, description="Bad Request: something else")
    assert say("/start") == "Done"
    say("Oslo")
    assert person(bot, 7).attributes == {}


@pytest.mark.any_database
def test_a_restored_question_may_have_been_answered_so_nothing_follows_twice(bot, hand, say):
    automation(bot, PHONE, "Done")
    say("/start")
    scheduler.write_off_due()
    assert not Reply.objects.exists()
    age(days=2)
    go_on(hand)
    assert (texts(bot, 7), endings()) == (["Your phone?"], ["finished"])


@pytest.mark.any_database
def test_taking_someone_out_closes_their_question(bot, hand, say):
    automation(bot, PHONE)
    say("/start")
    actions.take_out(Enrolment.objects.get(), OPERATOR)
    assert say(contact={"phone_number": "1", "user_id": 7}) == "This question is closed."
    assert (person(bot, 7).attributes, bot.telegram.keyboard(7)) == ({}, [])


@pytest.mark.any_database
def test_what_fits():
    cases = {
        "number": {"42": "42", "۴۲": "42", "-1,5": "-1,5", "forty": "", "1e9": "", "nan": ""},
        "date": {
            **dict.fromkeys(
                ["3.4.1990", "1990-04-03", "1990年4月3日", "3 April 1990", "3 апреля 1990"],
                "1990-04-03",
            ),
            "12/31/1990": "1990-12-31",
            **dict.fromkeys(["03/04/1990", "31.02.1990", "0001-01-01", "soon", ""], ""),
        },
        "email": {
            **dict.fromkeys(
                ["a@b.org.", "my mail is a@b.org!", "@ann (a@B.org)", "邮箱是a@b.org，谢谢"],
                "a@b.org",
            ),
            **dict.fromkeys(["a@localhost", "@a.org", "a@b.org or c@b.org", "müller@b.org"], ""),
        },
    }
    with languages.speaking("ru"):
        for expect, known in cases.items():
            read = answer_readers.ALL[expect].read
            assert {text: read({"text": text}) for text in known} == known


@pytest.mark.any_database
def test_the_api_takes_and_gives_an_ask_step(bot):
    api, campaign = caller(bot), make_campaign(bot, "Your email?")
    step = {"ask": campaign.pk, "expect": "email", "store": "email"}

    def create(step):
        body = {"name": "Ask", "active": True, "trigger": {"kind": "joined"}, "steps": [step]}
        return api("POST ~/automations", body)

    made = create(step).json()
    assert made["steps"] == [step | {"id": Step.objects.get().pk, "timeout_seconds": 86400}]
    assert api(f"PUT /automations/{made['id']}", made).json() == made
    for wrong in ({"expect": None}, {"store": "username"}, {"store": "?"}, {"ask": 999}):
        assert refusal(create(step | wrong)) == (422, "steps.0.ask")
    assert refusal(create(step | {"store": "first_name"})) == (422, "steps")
    with_button = make_campaign(bot, "Your phone?", unsubscribe_button=True)
    refused = create({"ask": with_button.pk, "expect": "phone", "store": "phone"})
    assert "no other buttons" in refused.json()["errors"][0]["message"]
    with pytest.raises(Refusal, match="updates on"):
        automation(make_bot(updates="off"), EMAIL)


@pytest.mark.any_database
def test_a_worker_asks_and_lists_its_command_in_the_menu(worker, poller):
    bot = make_bot(updates="poll")
    settings = {"kind": "keyword", "keywords": ["call me", "/Call"], "menu": "Get a <call>"}
    series = automation(bot, PHONE, "We will call {{ phone }}", **settings)

    def menu():
        return [each["command"] for each in bot.telegram.counts()["commands"].get("de", [])]

    wait_for(lambda: menu() == ["start", "call", "settings", "stop", "help"])
    bot.telegram.ask(7, text="/start")
    assert "/call – Get a <call>" in bot.telegram.ask(7, text="/help")["text"]
    assert bot.telegram.ask(7, text="/call")["text"] == "Your phone?"
    bot.telegram.act(7, contact="12025550100")
    wait_for(lambda: texts(bot, 7)[-1] == "We will call +12025550100")
    actions.switch_off(series, OPERATOR)
    wait_for(lambda: menu() == ["start", "settings", "stop", "help"])
    with pytest.raises(Refusal, match="such as /prices"):
        automation(bot, "Hi", kind="keyword", keywords=["prices"], menu="Prices")


@pytest.mark.any_database
def test_a_recalled_question_takes_no_answer(bot, hand, say):
    series = automation(bot, Question("Your city?", store="city"), "Bye")
    say("/start")
    planning.work_on(amendments.recall(series.live_steps[0].runs.get(), "key", OPERATOR)[0].pk)
    send_all(hand)

    hear(bot, 7, "When do you open?")

    assert person(bot, 7).attributes == {} and Conversation.objects.get().is_open
    age(days=2)
    go_on(hand)
    assert texts(bot, 7)[-1] == "Bye"


@pytest.mark.any_database
def test_the_control_group_is_not_asked(bot, hand):
    automation(bot, PHONE, Question("Your city?"), control=50, goal_event="purchase")
    hear(bot, 7, "/start")
    Enrolment.objects.update(held_out=True)
    go_on(hand)

    hear(bot, 7, "Hello?")

    assert endings() == ["finished"] and person(bot, 7).attributes == {}
    assert not {"Your phone?", "Your city?", "This question is closed."} & set(texts(bot, 7))
