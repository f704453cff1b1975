import pytest
from playwright.sync_api import expect

from broadcasts.runtime.admin_urls import address
from subscribers.models import Segment
from tests.harness.data import make_bot, make_staff
from tests.harness.lists import load

pytestmark = pytest.mark.any_database


def test_a_number_with_a_decimal_comma_is_read_as_it_was_typed(open_as):
    load(bot := make_bot(), "chat_id,spent\n7100000011,50\n7100000012,120")
    page = open_as(make_staff())
    page.goto(address(Segment, "add", bot=bot.pk))
    page.fill("[name=name]", "Big spenders")
    page.select_option("[data-part=field]", "attribute")
    page.select_option("[data-part=operator]", "above")

    page.locator("[data-part=value]").press_sequentially("99,95")

    expect(page.locator("#segment-count")).to_contain_text("now: 1")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Big spenders").first).to_be_visible()
    assert Segment.objects.get().conditions[0]["value"] == "99.95"
