import pytest
from playwright.sync_api import expect

from broadcasts.models import Campaign, Run
from broadcasts.runtime.admin_urls import address
from tests.browser.test_everyone_can_use_it import DESK, faults
from tests.harness.data import make_bot, make_staff

pytestmark = pytest.mark.any_database

SHEET = "Chat id;Name;Amount\n1;Ada;1.200,50 €\n2;李雷;080\n3;Chen;\n77;Nobody;5\n"


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).dblclick()


def test_an_invoice_goes_to_the_rows_of_a_spreadsheet(open_as):
    bot, page = make_bot(people=3), open_as(make_staff())
    page.goto(address(Campaign, "add", bot=bot.pk))
    page.locator("#audience summary").click()
    press(page, "Upload a list…")
    file = {"name": "fees.csv", "mimeType": "text/csv", "buffer": SHEET.encode()}
    page.set_input_files("[name=file]", file)
    press(page, "Upload")
    assert faults(page) == []
    page.set_viewport_size(DESK)
    page.get_by_role("link", name="Go on to the message").click()

    page.locator(".tc-rich").click()
    page.keyboard.type("Please pay ")
    page.get_by_label("Personalise").select_option(label="Amount")
    expect(page.locator("#preview")).to_contain_text("Please pay 1.200,50 €")
    page.get_by_label("Next row").click()
    expect(page.locator("#preview")).to_contain_text("Please pay 080")
    page.get_by_label("Next row").click()
    expect(page.locator("#preview")).to_contain_text("This row has no value for data.amount")
    page.locator("#audience summary").click()
    press(page, "Save and send…")

    expect(page.locator("#list-groups")).to_contain_text("Lacks a value")
    page.get_by_label("Previous row").click()
    expect(page.locator("[data-row-preview]")).to_contain_text("Line 5 is not sent: Matches nobody")
    press(page, "Send now")

    expect(page.locator("#list")).to_contain_text("The 4 rows of fees.csv")
    assert Run.objects.get().recipients == 2
