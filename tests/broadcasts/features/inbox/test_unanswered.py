"""Someone who got no answer is never hidden from staff."""

import html
import re

import pytest

from broadcasts.features.automations import scheduler
from broadcasts.features.inbox import staff_notices
from broadcasts.models import Conversation, Delivery, Reply
from broadcasts.reporting import direct_outcomes
from broadcasts.runtime.admin_urls import address
from subscribers import clock
from tests.harness.automations import automation
from tests.harness.by_hand import Hand, hear
from tests.harness.data import fresh, make_bot, make_staff
from tests.harness.direct import send_all


@pytest.fixture
def talk(db):
    bot = make_bot(people=1, updates="poll", inbox_notices=True)
    hear(bot, 1, "Where is my order?")
    talk = Conversation.objects.get()
    talk.bot = bot
    return talk


def send_and_close(staff, talk):
    fields = {"text": "On its way", "close": "1", "seen_message": talk.incoming.get().pk}
    return staff.post(address(talk), fields, follow=True).text


def deliver(bot):
    send_all(Hand(bot))
    direct_outcomes.report_due(clock.now())


def closing_address(staff, talk):
    return html.unescape(re.search(r'action="(\S*/close/\S*)"', staff.get(address(talk)).text)[1])


@pytest.mark.parametrize(
    ("fault", "state"),
    [
        ({}, "sent"),
        ({"status": 403, "description": "bot was blocked by the user"}, "failed"),
        ({"status": 502}, "unknown"),
    ],
)
def test_a_reply_that_did_not_arrive_reopens_its_conversation(talk, admin, fault, state):
    talk.bot.telegram.fail(**fault)
    send_and_close(admin, talk)
    assert not Conversation.objects.get().is_open

    deliver(talk.bot)

    assert (Delivery.objects.get().state, fresh(talk).is_open) == (state, state != "sent")
    assert ("Check the reply" in admin.get(address(Conversation)).text) == (state != "sent")


@pytest.mark.any_database
def test_a_reply_that_is_skipped_at_once_closes_nothing(talk, admin):
    talk.bot.subscribers.update(reachability="blocked")

    assert "stays open" in send_and_close(admin, talk)
    assert fresh(talk).is_open and "Answered" not in admin.get(address(Conversation)).text


@pytest.mark.any_database
def test_closing_waits_until_a_failure_has_been_on_screen(talk, admin):
    talk.bot.telegram.fail(status=502)
    admin.post(address(talk), {"text": "On its way"})
    while_pending = closing_address(admin, talk)
    deliver(talk.bot)

    admin.post(while_pending)
    assert fresh(talk).is_open
    admin.post(closing_address(admin, talk))
    direct_outcomes.report_due(clock.now())
    assert not fresh(talk).is_open


@pytest.mark.any_database
@pytest.mark.parametrize("case", ["answered", "again", "tag only", "later", "left", "refused"])
def test_a_keyword_opens_the_conversation_unless_it_is_answered(db, case):
    bot = make_bot(people=1, updates="webhook")
    steps = {"tag only": ["+asked"], "later": [3600, "Prices"]}.get(case, ["Prices"])
    series = automation(bot, *steps, kind="keyword", keywords=["price"], repeats=False)
    if case == "left":
        bot.subscribers.update(subscribed=False)
    if case == "refused":
        bot.telegram.fail(status=502)

    for message_id in (1, 2) if case == "again" else (1,):
        hear(bot, 1, "price", message_id=message_id)
        scheduler.work_on(series.pk)
        deliver(bot)

    assert bot.telegram.count() > 0 or case not in ("answered", "again")
    assert Conversation.objects.get().is_open == (case != "answered")


@pytest.mark.any_database
def test_support_links_a_chat_from_the_inbox_and_gets_notices(talk, login):
    support, linking = login(make_staff("Support")), address(talk.bot, "link_chat")
    assert linking in support.get(address(Conversation)).text

    page = support.post(linking)
    hear(talk.bot, 900, f"/start {page.context['code']}")
    for_summary = login(make_staff("Viewer")).post(linking)
    hear(talk.bot, 901, f"/start {for_summary.context['code']}")
    staff_notices.send_due(clock.now())

    assert "People who have written" in Reply.objects.filter(chat_id=900).last().params["text"]
    assert support.get(page.context["back"]).status_code == 200
    assert login(make_staff("Support", bots=[make_bot()])).get(linking).status_code == 404
    assert login(make_staff(permissions=["view_bot"])).get(linking).status_code == 403
    (linked,) = Reply.objects.filter(chat_id=901)
    assert "People who have written" not in linked.params["text"]
