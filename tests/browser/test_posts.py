import pytest
from playwright.sync_api import expect

from broadcasts.models import Campaign, Run
from broadcasts.runtime.admin_urls import address
from tests.browser.test_everyone_can_use_it import DESK, faults
from tests.harness.data import make_bot, make_campaign, make_staff, settled, start
from tests.harness.files import attach, photo
from tests.harness.posts import texts_in

pytestmark = [pytest.mark.any_database, pytest.mark.usefixtures("worker")]


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).last.dblclick()


def write(page, text):
    page.locator(".tc-rich").last.fill(text)
    expect(page.locator(".tc-bubble").filter(has_text=text[:20])).to_be_visible()


def check(page):
    assert faults(page) == []
    page.set_viewport_size(DESK)


def test_a_long_text_is_split_sent_and_its_photo_replaced(open_as):
    bot, page = make_bot(people=1), open_as(make_staff())
    first, second = "One " * 200 + "end.", "Two " * 200 + "end."
    campaign = make_campaign(bot, f"{first}\n\n{second}")
    attach(campaign, photo())
    page.goto(address(campaign))
    expect(page.locator("[data-message]")).to_have_count(1)
    press(page, "Split it into parts")
    press(page, "Another part")
    write(page, "Three")
    press(page, "Send this part earlier")
    expect(page.get_by_role("group", name="Part 2")).to_contain_text("Three")
    expect(page.locator("[data-edited]")).to_be_in_viewport()
    check(page)

    run = settled(start(campaign))
    assert texts_in(bot, 1) == [first, "Three", second]
    before = bot.telegram.chat(1)[0]["file"]
    page.goto(address(run, "correct"))
    upload = {"name": "new.png", "mimeType": "image/png", "buffer": photo("red")}
    page.get_by_label("Replace “sample.png” with").set_input_files(upload)
    check(page)
    press(page, "Correct it for everyone")
    settled(run.children.get())
    assert bot.telegram.chat(1)[0]["file"] != before
    assert texts_in(bot, 1) == [first, "Three", second]


def test_an_ab_test_with_a_goal_is_written_sent_and_picked(open_as):
    bot, page = make_bot(people=40), open_as(make_staff())
    page.goto(address(Campaign, "add", bot=bot.pk))
    page.fill("[name=name]", "Sale")
    write(page, "Ten percent off")
    press(page, "A variant to test")
    write(page, "Free delivery")
    page.get_by_label("Share of the audience").fill("50")
    page.click("#more > summary")
    page.get_by_text("Add a goal or UTM parameters…").click()
    page.fill("[name=goal_event]", "purchase")
    check(page)
    press(page, "Save and send…")
    expect(page.get_by_text("too small to tell")).to_be_visible()
    check(page)
    with page.expect_navigation():
        page.locator(".tc-button.is-primary").dblclick()

    expect(page.locator("#report")).to_contain_text("winner")
    page.locator("#arm-1").wait_for()
    check(page)
    page.locator("#arm-1").get_by_role("link", name="Pick it…").click()
    press(page, "Send it to the rest")
    run = settled(Run.objects.get())
    expect(page.locator("#test-state")).to_contain_text("Staff picked “Variant B”")
    got_a = run.deliveries.filter(arm=0).count()
    assert sorted(bot.telegram.texts().values()) == (
        ["Free delivery"] * (40 - got_a) + ["Ten percent off"] * got_a
    )
    assert bot.telegram.count() == 40
    page.goto(address(Run, "overview"))
    check(page)
