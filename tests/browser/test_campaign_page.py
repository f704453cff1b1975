"""Writing and planning a post on one page."""

import pytest
from playwright.sync_api import expect

from broadcasts.composing import versions
from broadcasts.models import Campaign, Run, Schedule
from broadcasts.runtime.admin_urls import address
from tests.browser.test_everyone_can_use_it import PHONE, faults
from tests.harness.data import make_campaign, make_staff
from tests.harness.files import attach, photo

pytestmark = pytest.mark.any_database
SCREEN = {"width": 1280, "height": 800}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def begin(page, text):
    page.goto("/admin/")
    page.get_by_role("link", name="Write a campaign").click()
    expect(page.locator(".tc-rich")).to_be_focused()
    page.keyboard.type(text)


def test_a_post_is_sent_in_four_actions_and_scheduled_in_six(open_as, bot):
    page = open_as(make_staff("Sender"), viewport=SCREEN, timezone_id="Europe/Berlin")
    begin(page, "Fresh bread")
    expect(page.locator("#audience")).to_contain_text("Everyone 3 recipients")
    press(page, "Save and send…")
    press(page, "Send now")
    assert Run.objects.get().campaign.name == "Fresh bread"

    begin(page, "Fresh cake")
    page.get_by_label("Later").check()
    page.get_by_label("Date and time").fill("2040-02-03T10:00")
    expect(page.locator("#when")).to_contain_text("Fri 09:00 for the bot (UTC)")
    when, actions = (page.locator(each).bounding_box() for each in ("#when", ".tc-actions"))
    assert page.evaluate("scrollY") == 0 and when["y"] + when["height"] <= actions["y"]
    press(page, "Save and schedule…")
    press(page, "Schedule it")
    assert f"{Schedule.objects.get().next_due_at:%F %R}" == "2040-02-03 09:00"
    assert faults(page) == []


def test_parts_buttons_emoji_and_an_earlier_upload(open_as, bot):
    attach(make_campaign(bot), photo())
    page = open_as(make_staff("Editor"), viewport=SCREEN)
    page.goto(address(Campaign, "add"))
    page.get_by_role("button", name="Emoji").click()
    page.get_by_label("Find an emoji").fill("croissant")
    page.get_by_role("button", name="croissant").click()
    page.keyboard.type(" Hello")
    for n, label in enumerate("ABC"):
        page.get_by_role("button", name="Add a button").click()
        page.keyboard.type(label)
        page.fill(f"[name=buttons-{n}-value]", "https://example.org")
    press(page, "+ Another part")

    page.keyboard.type("Second")
    first, second = page.locator("[data-message]").all()
    second.get_by_role("button", name="An earlier upload").click()
    page.get_by_role("button", name="sample.png").click()
    lines = first.locator(".tc-button-line")
    lines.nth(0).locator("[data-handle]").drag_to(lines.nth(2))
    expect(page.locator("#preview .tc-keys")).to_have_text(["B", "CA"])
    expect(page.locator("#preview .tc-bubble").last.locator("img")).to_be_visible()
    first.get_by_role("button", name="Emoji").click()
    page.keyboard.press("Escape")
    press(page, "Save")

    message = versions.draft(Campaign.objects.latest("pk")).message
    main, (rest,) = message["variants"][""], message["parts"]
    assert main["text"] == "🥐 Hello"
    assert [[button["text"] for button in row] for row in main["buttons"]] == [["B"], ["C", "A"]]
    assert (rest["variants"][""]["text"], rest["media"][0]["name"]) == ("Second", "sample.png")
    assert faults(page) == []

    page.set_viewport_size(PHONE)
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".tc-bubble").first).to_be_in_viewport()
    page.locator(".tc-preview").get_by_role("button", name="Close").click()
    expect(page.locator(".tc-bubble").first).not_to_be_in_viewport()
