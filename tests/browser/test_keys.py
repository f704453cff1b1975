import pytest
from playwright.sync_api import expect

from broadcasts.models import ApiKey
from broadcasts.runtime.admin_urls import address
from tests.harness.api import caller
from tests.harness.data import make_staff


@pytest.mark.any_database
def test_a_key_is_made_from_a_preset_and_copied(open_as, bot):
    page = open_as(make_staff(), permissions=["clipboard-read", "clipboard-write"])
    page.goto(address(ApiKey, "add"))
    page.fill("[name=name]", "Shop")
    page.check("[name=bots]")
    page.get_by_label("Something else").check()
    page.get_by_label("Erase subscribers").check()
    page.get_by_label("A shop’s order updates").check()
    expect(page.get_by_label("Erase subscribers")).to_be_hidden()

    page.get_by_role("button", name="Make a key").click()
    page.get_by_role("button", name="Copy").click()

    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    call = caller(bot, secret=page.evaluate("navigator.clipboard.readText()"))
    assert call(f"GET /bots/{bot.username}/subscribers").status_code == 200
