import pytest
from playwright.sync_api import expect

from broadcasts.composing.message import Message
from broadcasts.runtime.admin_urls import address
from tests.browser.test_everyone_can_use_it import DESK, faults
from tests.harness.data import fresh, make_bot, make_staff, start
from tests.harness.files import attach, photo
from tests.harness.posts import following, written

pytestmark = pytest.mark.any_database


def test_two_parts_and_a_photo_are_corrected_at_once_as_previewed(open_as):
    buttons = [{"label": "Shop", "value": "https://example.org/"}]
    campaign = written(make_bot(people=1), "One", buttons=buttons, parts=following("Two"))
    attach(campaign, photo())
    run, page = start(campaign), open_as(make_staff())
    page.goto(address(run, "correct"))

    page.get_by_role("group", name="Part 1").locator(".tc-rich").fill("First")
    upload = {"name": "new.png", "mimeType": "image/png", "buffer": photo("red")}
    page.get_by_label("Replace “sample.png” with").set_input_files(upload)
    page.get_by_role("group", name="Part 2").locator(".tc-rich").fill("第二")

    expect(page.locator("#preview .tc-text")).to_have_text(["First", "第二"])
    expect(page.locator("#preview img[src^='blob:']")).to_have_count(1)
    expect(page.locator("#changes")).to_contain_text("new.png")
    assert faults(page) == []
    page.set_viewport_size(DESK)
    with page.expect_navigation():
        page.get_by_role("button", name="Correct it for everyone").dblclick()
    first, second = Message.of(fresh(run).version).each()
    assert (first.variants[""]["text"], second.variants[""]["text"]) == ("First", "第二")
    assert first.media[0]["name"] == "new.png" and run.children.count() == 1
