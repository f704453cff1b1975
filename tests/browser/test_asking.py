import pytest
from playwright.sync_api import expect

from broadcasts.models import Campaign
from broadcasts.runtime.admin_urls import address
from tests.harness.data import make_bot, make_staff, settled, start

pytestmark = [pytest.mark.any_database, pytest.mark.usefixtures("worker", "poller")]


def test_a_poll_is_written_voted_in_and_charted_live(open_as, settings):
    bot, page = make_bot(people=1, updates="poll"), open_as(make_staff())
    page.goto(address(Campaign, "add", bot=bot.pk))
    page.fill("[name=name]", "Drinks")
    page.click(".tc-rich")
    page.keyboard.type("Tea or coffee?")
    expect(page.locator("[name=multiple_answers]")).to_be_hidden()
    page.get_by_text("Add a question…").click()
    page.get_by_role("button", name="Poll", exact=True).dblclick()
    page.fill("[name=buttons-0-label]", "Tea")
    page.fill("[name=buttons-1-label]", "Coffee")
    expect(page.locator(".tc-bubble")).to_contain_text("○ Coffee")
    with page.expect_navigation():
        page.get_by_role("button", name="Save", exact=True).click()
    page.goto(address(settled(start(Campaign.objects.get()))))

    phone = open_as(None)
    phone.goto(settings.TELEGRAM_API_URL)
    phone.select_option("#bots", str(bot.telegram_id))
    phone.locator("#chats button").first.click()
    phone.get_by_role("button", name="Coffee").click()
    expect(page.locator("#answers tr").last).to_contain_text("100%")
    page.locator("#answers").get_by_role("link", name="Coffee").click()
    expect(page.locator("#people")).to_contain_text("Bo")
