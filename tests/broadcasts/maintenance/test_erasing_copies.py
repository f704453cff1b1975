"""An erasure reaches what is in flight, what other programs sent, and the copies that they keep."""

import pytest

from broadcasts.features.hooks import hooks
from broadcasts.features.webhooks import caller as webhook_caller
from broadcasts.maintenance import person_erasure
from broadcasts.models import Campaign, Delivery, Hook, Pace
from broadcasts.team.actors import OPERATOR, Actor
from subscribers.models import RejectedRow, Route
from tests.harness.api import caller
from tests.harness.by_hand import Hand, drained, hear
from tests.harness.cleanup import clean_up_after
from tests.harness.data import add_people, fresh, make_staff
from tests.harness.direct import message, published
from tests.harness.lists import load
from tests.harness.webhooks import bodies, subscribed_to

CHAT_ID = 5500000003


@pytest.fixture
def person(bot):
    names = {"username": "annq", "first_name": "Zyxwen", "last_name": "Ørsted"}
    details = {"email": "zq@example.org", "phone": "+44 20 7946 0958", "shop": "123456789"}
    add_people(bot, [CHAT_ID], attributes=details, **names)
    return bot.subscribers.get(chat_id=CHAT_ID)


@pytest.mark.parametrize(
    ("fault", "state"),
    [
        (None, "sent"),
        ({"status": 400, "description": "Bad Request: button URL 'Quillford'"}, "failed"),
        ({"status": 429, "description": "Too Many Requests: retry after 1"}, "pending"),
    ],
)
def test_an_answer_that_comes_after_an_erasure_writes_nothing_back(bot, person, fault, state):
    message(published(bot, "{{ first_name }}, {{ data.order }}"), CHAT_ID, order="Quillford")
    if fault:
        bot.telegram.fail(**fault)
    hand = Hand(bot)
    results = hand.post(hand.claim())

    person_erasure.erase(person, OPERATOR)
    hand.record(results)

    row = Delivery.objects.values_list("state", "text", "detail", "message_ids", "chat_id").get()
    assert row == (state, "", "", None, None)
    assert str(CHAT_ID) not in str(Pace.objects.values().get())


def hooked(bot, body, text="{{ data.note }}"):
    campaign = published(bot, text)
    secret = hooks.new_secret(campaign, Actor(Route.ADMIN, make_staff()))
    return hooks.call(hooks.find(secret), lambda: body)[0]


@pytest.mark.parametrize(
    "mark",
    [CHAT_ID, str(CHAT_ID), "AnnQ", "@annq", "ZQ@example.org", "+442079460958", "Zyxwen Ørsted"],
)
def test_a_body_about_them_is_blanked_whole(bot, person, mark):
    run = hooked(bot, {"note": "Quillford", "buyer": {"who": mark}, "paid": True})
    Campaign.objects.update(example_data=run.data)

    person_erasure.erase(person, OPERATOR)

    blank = {"note": "…", "buyer": {"who": "…"}, "paid": True}
    kept = [fresh(run).data, Hook.objects.get().last_body, Campaign.objects.get().example_data]
    assert kept == [blank] * 3


def test_what_a_body_says_of_others_stays_and_is_still_sent(bot, person):
    orders = [
        {"user": CHAT_ID, "to": "Quillford"},
        {"user": 55000000031, "to": "Leeds", "shop": 123456789},
        {"user": "joannq", "to": "York, a gift from Zyxwen (@annq)"},
    ]
    text = "{% for order in data.orders %}{{ order.to }};{% endfor %}"
    run = hooked(bot, {"orders": orders, "by_user": {str(CHAT_ID): "Quillford", "7": "Hull"}}, text)
    unrelated = hooked(bot, {"note": "Zyxwen Smith has gold"})

    person_erasure.erase(person, OPERATOR)

    assert fresh(unrelated).data == {"note": "Zyxwen Smith has gold"}
    assert fresh(run).data["by_user"] == {"7": "Hull"}
    drained(run)
    assert "…;Leeds;York, a gift from … (…);" in [sent["text"] for sent in bot.telegram.chat(1)]


def test_a_rejected_row_that_could_be_theirs_goes(bot, person):
    load(
        bot,
        "chat_id,username,name\n5500000004,,Bo\n5500000005,,Chen\n5500000006,,Dara\n"
        "5.5E+09,,Zyxwen\n,,Z. of Quillford\n,joannq,Joanna\n,renamed,Zyxwen Ørsted\n",
    )
    assert RejectedRow.objects.count() == 4

    person_erasure.erase(person, OPERATOR)

    assert [row.cells for row in RejectedRow.objects.all()] == [["", "joannq", "Joanna"]]


def test_a_webhook_is_told_once(bot, person, server):
    subscribed_to(bot, server.url, ["consent"])

    person_erasure.erase(person, OPERATOR)
    person_erasure.erase(person, OPERATOR)
    webhook_caller.work(stay_seconds=0)

    (body,) = bodies(server)
    told = [body[name] for name in ("event", "chat_id", "route", "status", "topics")]
    assert told == ["subscriber.erased", CHAT_ID, "command", "erased", []]


def test_late_news_of_an_erasure_says_that_they_are_back(bot, person, server):
    subscribed_to(bot, server.url, ["consent"])
    person_erasure.erase(person, OPERATOR)
    hear(bot, CHAT_ID, "/start")

    webhook_caller.work(stay_seconds=0)

    assert {body["event"]: body["status"] for body in bodies(server)} == {
        "subscriber.erased": "active",
        "subscriber.subscribed": "active",
    }


def test_a_copy_of_the_list_learns_of_an_erasure_for_two_weeks(bot, person):
    call = caller(bot)

    def since(moment):
        return call(f"GET ~/subscribers?changed_since={moment}").json()

    start = since("1970-01-01T00:00:00Z")["next_since"]
    for each in (person, bot.subscribers.get(chat_id=1)):
        person_erasure.erase(each, OPERATOR)
    assert since(start)["erased"] == [CHAT_ID, 1]
    hear(bot, 1, "/start")

    page = since(start)
    assert ([item["chat_id"] for item in page["items"]], page["erased"]) == ([1], [CHAT_ID])
    assert since(page["next_since"])["erased"] == []
    for days, listed in ((13, [CHAT_ID]), (15, [])):
        clean_up_after(days)
        assert since(start)["erased"] == listed
