import pytest
from playwright.sync_api import expect

from broadcasts.models import Run
from broadcasts.runtime.admin_urls import address
from tests.browser.test_everyone_can_use_it import faults
from tests.harness.data import make_bot, make_campaign, make_staff

pytestmark = pytest.mark.any_database


def test_a_control_group_is_set_under_who_and_reported_first(open_as):
    bot, page = make_bot(people=40), open_as(make_staff())
    bot.tags.create(name="VIP <贵宾>")
    page.goto(address(make_campaign(bot)))
    summary = page.locator("#audience > summary")
    summary.click()
    page.get_by_text("Who goes first").click()
    page.locator("[name=first_tags]").check()
    expect(summary).to_contain_text("First: VIP <贵宾>")
    page.get_by_label("Control group, in percent").fill("25")
    expect(summary).to_contain_text("25% held out")

    page.get_by_role("button", name="Save and send…").click()
    expect(page.locator("#audience")).to_contain_text("needs a goal")
    page.locator("[name=goal_event]").fill("purchase")
    page.get_by_role("button", name="Save and send…").click()
    expect(page.locator("#control-group")).to_contain_text("10")
    expect(page.get_by_text("probably too small")).to_be_visible()

    with page.expect_navigation():
        page.locator("form .tc-button.is-primary").last.click()
    expect(page.locator("#control")).to_contain_text("too small to tell")
    expect(page.locator("#control")).not_to_contain_text("likely range")
    assert Run.objects.get().holdout["share"] == 25
    assert faults(page) == []
