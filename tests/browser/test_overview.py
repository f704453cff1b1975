import pytest
from playwright.sync_api import expect

from broadcasts.demo import sample_data
from subscribers.models import Status, Subscriber
from tests.browser.test_everyone_can_use_it import DESK, faults
from tests.harness.data import make_staff

pytestmark = pytest.mark.any_database


def test_from_the_home_page_to_a_month_its_people_and_its_workbook(open_as):
    sample_data.create()
    active = Subscriber.objects.filter(Status.ACTIVE.condition, chat_type="private").count()
    page = open_as(make_staff(), viewport=DESK)
    page.goto("/admin/")
    expect(page.locator("#brief b").first).to_have_text(str(active))
    expect(page.locator("#brief canvas")).to_be_visible()

    page.locator("#brief").get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Last 365 days").click()
    page.get_by_role("link", name="Clicked, %").click()
    expect(page.locator("[aria-sort=descending] .is-descending")).to_have_text("%")
    assert not faults(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert download.value.suggested_filename.endswith(".xlsx")

    brought = page.locator("#sources tr", has_text="book-fair").get_by_role("link").first
    expect(brought).to_have_text("50")
    brought.click()
    expect(page.locator("#result_list tbody tr")).to_have_count(50)
