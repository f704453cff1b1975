import pytest
from playwright.sync_api import expect

from broadcasts.models import Automation, StaffChat, Step
from broadcasts.runtime.admin_urls import address
from tests.harness.automations import texts
from tests.harness.by_hand import hear
from tests.harness.data import make_bot, make_staff
from tests.harness.processes import wait_for

pytestmark = [pytest.mark.any_database, pytest.mark.usefixtures("worker")]


def test_an_impatient_sender_sets_up_a_welcome_series(open_as):
    def press(name):
        page.get_by_role("button", name=name).or_(
            page.get_by_role("link", name=name)
        ).last.dblclick()

    bot, sender = make_bot(updates="relay"), make_staff("Sender")
    StaffChat.objects.create(bot=bot, user=sender, chat_id=500)
    page = open_as(sender)
    page.goto(address(Automation, "add"))
    press("Welcome series")
    expect(page.locator("[name=name]")).to_have_value("Welcome series")
    expect(page.locator("[name=keywords]")).to_be_hidden()
    press("Go on to the steps")
    expect(page.locator(".tc-timeline > .is-send")).to_have_count(3)

    press("+ Message")
    page.click(".tc-rich")
    page.keyboard.type("Fourth")
    press("Save and go back")
    fourth = Step.objects.latest("pk")
    page.locator(f"#up-{fourth.pk}").dblclick()
    expect(page.locator(".tc-timeline > li").nth(5)).to_contain_text("Fourth")
    press("Try it on me")
    expect(page.get_by_text("Wait 1 day until 10:00 their time: cut short")).to_be_visible()
    assert [text[:7] for text in texts(bot, 500)] == ["Welcome", "Here is", "Fourth", "One mor"]

    press("Switch on")
    expect(page.get_by_text("Nobody gets it for something")).to_be_visible()
    press("Switch on")
    expect(page.locator("#automation-state")).to_have_text("On")
    hear(bot, 9, "/start", first_name="Ann")
    expect(page.locator("#figure-inside")).to_contain_text("1")
    assert wait_for(lambda: texts(bot, 9))[0].startswith("Welcome, Ann!")

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.click("#figure-inside")
    page.get_by_role("link", name="Ann").click()
    press("Take them out")
    expect(page.get_by_text("They get none of its further steps.")).to_be_visible()
    press("Take them out")
    expect(page.locator("#places")).to_contain_text("Staff took them out")
    assert Automation.objects.count() == 1
