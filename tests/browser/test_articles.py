"""Someone writes an article in the editor, and turns it back into an ordinary post."""

import pytest
from playwright.sync_api import expect

from broadcasts.composing.articles.normal_form import normalise
from broadcasts.runtime.admin_urls import address
from tests.browser.test_everyone_can_use_it import faults
from tests.browser.test_pasting import SAMPLES, paste
from tests.harness.data import make_campaign, make_staff
from tests.harness.files import photo

pytestmark = pytest.mark.any_database


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_a_paste_offers_it_and_is_then_kept_whole(open_as, bot):
    page = open_as(make_staff("Editor"))
    page.goto(address(make_campaign(bot)))
    paste(page, "<p>Only <b>words</b></p>")
    expect(page.get_by_text("article").filter(visible=True)).to_have_count(0)

    paste(page, (SAMPLES / "pictures-and-table.html").read_text())
    press(page, "Make it an article")

    expect(page.locator("#preview th")).to_have_text(["Day", "Price"])
    expect(page.get_by_text("Old versions of Telegram’s apps")).to_be_visible()
    for sample in sorted(SAMPLES.glob("*.html")):
        text = paste(page, sample.read_text())[0].rstrip("\n")
        assert text == normalise(text), sample.name
    assert (
        "<ul><li>Apples\n<ul><li>Cox\n<ul>" in paste(page, (SAMPLES / "word.html").read_text())[0]
    )

    paste(page, "<h1>Title</h1><table><tr><td>A</td><td>B</td></tr></table>")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Turn it into an ordinary post")
    expect(page.locator("[name=text]")).to_have_value("<b>Title</b>\n\nA | B")
    expect(page.get_by_text("article").filter(visible=True)).to_have_count(0)


def test_it_is_written_with_the_toolbar_and_opens_as_it_was_saved(open_as, bot):
    campaign, page = make_campaign(bot, "", article=True), open_as(make_staff("Editor"))
    page.goto(address(campaign))
    page.click(".tc-rich")
    upload = {"name": "a.png", "mimeType": "image/png", "buffer": photo()}
    steps = [
        ("Title", "News\nHello\n"),
        ("Bulleted list", "One\nTwo\t\n\n\n"),
        ("Folded section", "More\nHidden\n\n"),
        ("Table", "Day\tPrice\tMon"),
    ]
    for button, typed in steps:
        press(page, button)
        for key in typed:
            page.keyboard.press({"\n": "Enter", "\t": "Tab"}.get(key, key))
    press(page, "Add a column")
    page.locator("[data-chooser]").set_input_files([upload, upload])
    expect(page.locator("#preview img[src^='blob:']")).to_have_count(2)
    page.locator(".tc-rich [data-file='a.png']").click()
    page.keyboard.press("Delete")
    expect(page.locator(".tc-file:visible")).to_have_count(1)
    assert faults(page) == []
    with page.expect_navigation():
        press(page, "Save")

    part = campaign.first_part
    assert part.text == (
        "<h1>News</h1>\nHello\n<ul><li>One\n<ul><li>Two</li></ul></li></ul>\n"
        "<details><summary>More</summary>\nHidden</details>\n"
        "<table bordered><tr><th>Day</th>\n<th></th>\n<th>Price</th></tr>\n"
        '<tr><td>Mon</td>\n<td></td>\n<td></td></tr></table>\n<img src="a-2.png">'
    )
    assert [file.file_name for file in part.attachments.all()] == ["a-2.png"]
    page.goto(address(campaign))
    expect(page.locator(".tc-rich [data-file] img")).to_have_count(1)
    page.locator(".tc-rich h1").click()
    page.keyboard.type("!")
    assert page.input_value("[name=text]").replace("!", "").strip() == part.text
    page.locator(".tc-file [data-remove]").click()
    expect(page.locator(".tc-rich [data-file]")).to_have_count(0)
