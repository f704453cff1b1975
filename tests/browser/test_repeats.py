import pytest
from playwright.sync_api import expect

from broadcasts.models import ApiKey, Schedule
from broadcasts.runtime.admin_urls import address
from tests.harness.data import make_campaign, make_staff

pytestmark = pytest.mark.any_database


def test_a_double_click_back_and_reload_each_make_one_thing(open_as, bot):
    page = open_as(make_staff())
    page.goto(address(Schedule, "add", campaign=make_campaign(bot).pk))
    page.select_option("[name=kind]", "interval")
    page.get_by_role("button", name="Save").dblclick()
    page.get_by_role("button", name="Schedule it").dblclick()
    page.wait_for_url("**/change/")

    page.go_back()
    page.get_by_role("button", name="Schedule it").click()

    expect(page.get_by_text("nothing was done again")).to_be_visible()
    assert page.url.endswith(address(Schedule.objects.get()))

    page.goto(address(ApiKey, "add"))
    page.fill("[name=name]", "Shop")
    page.check("[name=bots]")
    page.check("[value=reports]")
    page.get_by_role("button", name="Make a key").dblclick()
    expect(page.locator("#secret")).to_be_visible()

    page.reload()

    assert page.url.endswith(address(ApiKey.objects.get()))
