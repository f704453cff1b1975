import pytest
from playwright.sync_api import expect

from broadcasts.models import Issue, Schedule
from broadcasts.runtime.admin_urls import address
from tests.harness.data import make_campaign, make_staff

pytestmark = pytest.mark.any_database


def test_an_issue_is_written_and_confirmed_for_its_slot(open_as, bot):
    page = open_as(make_staff())
    page.goto(address(Schedule, "add", campaign=make_campaign(bot).pk))
    expect(page.get_by_label("Needs a new text each time")).to_be_hidden()
    page.select_option("[name=kind]", "daily")
    page.get_by_label("Needs a new text each time").check()
    page.locator("#edit button.is-primary").click()
    page.wait_for_url("**/schedule/?*")
    page.get_by_role("button", name="Schedule it").click()

    page.get_by_role("button", name="Write this issue").nth(1).dblclick()
    expect(page.locator("#when")).to_contain_text("not yet confirmed")
    page.locator(".ProseMirror").first.fill("This week’s news")
    page.get_by_role("button", name="Save and schedule…").click()
    expect(page.locator("#proposals")).to_contain_text("This week’s news")
    page.get_by_role("button", name="Schedule it").click()

    expect(page.locator("#times li").nth(1)).to_contain_text("Scheduled")
    assert Issue.objects.get().is_ready
