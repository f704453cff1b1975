import pytest
from playwright.sync_api import expect

from broadcasts.models import Campaign
from broadcasts.runtime.admin_urls import address
from tests.browser.test_everyone_can_use_it import DESK, faults
from tests.harness.data import make_bot, make_staff

pytestmark = pytest.mark.any_database


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).dblclick()


def test_a_post_is_written_above_the_footer_and_kept_as_a_template(open_as):
    bot, page = make_bot(people=1, updates="poll"), open_as(make_staff())
    page.goto(address(bot, "defaults"))
    page.locator(".tc-rich").fill("你的书店")
    press(page, "Save")

    page.goto(address(Campaign, "add", bot=bot.pk))
    expect(page.locator(".tc-rich")).to_be_focused()
    box = page.locator(".tc-rich").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] - 5)
    page.keyboard.type("Sale")
    page.get_by_role("button", name="Add a translation").click()
    expect(page.locator(".tc-rich").last).to_have_text("你的书店")
    page.get_by_text("Add a question…").click()
    page.locator("[data-ask=option]").click()
    expect(page.locator(".tc-rich")).to_have_text(["Sale", ""])
    for _option in range(2):
        page.locator(".tc-button-line:visible [data-remove]").first.dispatch_event("click")
    expect(page.locator(".tc-rich").last).to_have_text("你的书店")
    page.locator("[data-formset=translations] [data-remove]").click()
    press(page, "Save")
    press(page, "Keep as a template")
    press(page, "Keep it")
    page.goto(address(Campaign, "add", bot=bot.pk))
    page.get_by_role("link", name="Start from a template").click()
    assert faults(page) == []
    page.set_viewport_size(DESK)
    press(page, "Start from it")

    assert [each.first_part.text for each in bot.campaigns.all()] == ["Sale\n\n你的书店"] * 2
    assert {each.name for each in bot.campaigns.all()} == {"Sale"}

    press(page, "+ Another part")
    expect(page.get_by_text("This draft cannot be sent yet.")).to_be_visible()
    page.locator(".tc-rich").last.fill("More")
    expect(page.get_by_text("The message is empty")).to_have_count(0)
