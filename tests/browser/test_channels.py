import pytest
from playwright.sync_api import expect

from subscribers import clock
from tests.browser.test_everyone_can_use_it import DESK, faults
from tests.harness.data import make_bot, make_staff

pytestmark = pytest.mark.any_database


def test_from_a_channels_page_to_a_post_for_it(open_as):
    bot = make_bot(people=3)
    daily = bot.subscribers.create(chat_id=-1009, chat_type="channel", first_name="Daily")
    daily.member_counts.create(day=clock.now().date(), members=5000)
    page = open_as(make_staff(), viewport=DESK)
    page.goto("/admin/")
    page.get_by_role("link", name="Channels and groups").click()
    page.get_by_role("link", name="Daily").click()
    expect(page.locator("#members canvas")).to_be_visible()
    assert not faults(page)

    page.get_by_role("link", name="Write a post").click()
    who = page.locator("#audience summary").first
    expect(who).to_contain_text("Only Daily")
    who.click()
    page.get_by_label("Only channels and groups").uncheck()
    expect(who).to_contain_text("All subscribers, and Daily")
    page.get_by_label("Daily").uncheck()
    expect(who).to_contain_text("3 recipients")
