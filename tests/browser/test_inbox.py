import pytest
from playwright.sync_api import expect

from broadcasts.models import Conversation
from broadcasts.runtime.admin_urls import address
from subscribers.models import Bot
from tests.harness.by_hand import hear
from tests.harness.data import fresh, make_staff
from tests.harness.files import photo, upload


@pytest.mark.any_database
def test_support_sees_a_message_arrive_and_answers_it_once(bot, worker, poller, open_as):
    Bot.objects.update(updates="poll")
    page = open_as(make_staff("Support"))
    page.goto(address(Conversation))
    bot.telegram.act(7, text="I paid but <b>cannot</b> log in")
    expect(page.locator("#open-count")).to_have_text("1")
    page.get_by_text("I paid but <b>cannot</b> log in").click()

    page.get_by_label("Your reply").fill("Try {{ this }}")
    bot.telegram.act(7, file=upload("photo", photo()))
    expect(page.locator("#transcript img")).to_have_js_property("naturalWidth", 320)
    page.get_by_role("button", name="Send", exact=True).dblclick()
    expect(page.locator("#transcript .is-sent")).to_be_visible()
    page.get_by_role("button", name="Close the conversation").click()

    expect(page.get_by_text("Nobody is waiting")).to_be_visible()
    assert [message["text"] for message in bot.telegram.chat(7)] == ["Try {{ this }}"]


@pytest.mark.any_database
def test_a_long_conversation_keeps_the_details_in_view_and_closes_after_news(bot, open_as):
    for number in range(1, 26):
        hear(bot, 1, f"Line {number}", message_id=number)
    page, talk = open_as(make_staff("Support")), Conversation.objects.get()
    page.goto(f"{address(talk)}#edit")
    page.get_by_label("Your reply").fill("Done")

    hear(bot, 1, "One more thing", message_id=26)
    expect(page.get_by_text("One more thing")).to_be_visible()
    expect(page.get_by_text("Chat id")).to_be_in_viewport(timeout=3000)
    page.get_by_role("button", name="Send and close").dblclick()

    expect(page.get_by_text("Nobody is waiting")).to_be_visible()
    assert (fresh(talk).is_open, talk.replies.count()) == (False, 1)
