import pytest
from playwright.sync_api import expect

from broadcasts.runtime.admin_urls import address
from subscribers.models import Subscriber
from tests.harness.by_hand import hear
from tests.harness.data import make_bot, make_staff

pytestmark = pytest.mark.any_database


def test_a_class_gets_qr_codes_to_print(open_as):
    bot, page = make_bot(people=1, updates="poll"), open_as(make_staff("Manager"))
    content = "学号,姓名\n0041,李雷\n0042,韩梅梅\n,张伟\n".encode()
    page.goto(address(Subscriber))
    page.get_by_role("link", name="Connect links").click()
    page.get_by_label("Or a spreadsheet").set_input_files(
        {"name": "class.csv", "mimeType": "text/csv", "buffer": content}
    )
    page.get_by_label("QR codes to print").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Make the links").dblclick()

    expect(page.get_by_alt_text("QR code")).to_have_count(2)
    link = page.locator(".tc-qr-address").first.inner_text()
    hear(bot, 5, "/start " + link.partition("=")[2])
    assert bot.subscribers.get(chat_id=5).external_id == "0041"
    page.evaluate("() => { window.print = () => { document.title = 'printing' } }")
    page.get_by_role("button", name="Print").click()
    expect(page).to_have_title("printing")
    page.emulate_media(media="print")
    expect(page.get_by_text("press Start in Telegram").first).to_be_visible()
    expect(page.get_by_text("Rows without a link")).to_be_hidden()
    expect(page.get_by_text("韩梅梅 · 0042")).to_be_visible()
