import pytest
from playwright.sync_api import expect

from broadcasts.models import Step
from broadcasts.runtime.admin_urls import address
from subscribers.models import Attribute
from tests.harness.automations import automation, person
from tests.harness.data import make_bot, make_staff

pytestmark = pytest.mark.any_database


def test_a_manager_adds_an_attribute_asks_for_it_and_renames_it(open_as):
    def press(name):
        found = page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name))
        found.last.dblclick()

    bot = make_bot(people=1, updates="relay")
    series = automation(bot, "Welcome", active=False)
    page = open_as(make_staff("Manager"))
    page.goto(address(Attribute, "add"))
    page.get_by_label("Name").fill("Work email")
    press("Save")
    expect(page.get_by_text("{{ work_email }}")).to_be_visible()

    page.goto(address(person(bot, 1)))
    page.get_by_label("work_email").fill("sample@example.org")
    page.get_by_label("Note").fill("Prefers mornings")
    press("Save")
    expect(page.get_by_text("Saved.")).to_be_visible()

    page.goto(address(series))
    press("Ask for a detail")
    page.get_by_label("Ask for").select_option("email")
    page.get_by_label("Store the answer in").fill("work_email")
    press("Go on to the question")
    page.click(".tc-rich")
    page.keyboard.type("Your email?")
    press("Save and go back")
    expect(page.locator(".is-ask")).to_contain_text("Your email?")

    page.goto(address(bot.attributes.get()))
    expect(page.locator("aside.tc-stack")).to_contain_text("Series")
    page.get_by_label("Name").fill("邮箱")
    press("Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert person(bot, 1).attributes == {"邮箱": "sample@example.org"}
    assert Step.objects.get(kind="ask").store == "邮箱"
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
