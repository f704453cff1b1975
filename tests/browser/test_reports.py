import pytest
from playwright.sync_api import expect

from broadcasts.campaigns import runs
from broadcasts.models import Campaign
from broadcasts.reporting import clicks
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from tests.browser.test_everyone_can_use_it import faults
from tests.harness.data import make_bot, make_staff, send

DRAWN = "Chart.getChart(document.querySelector('#%s canvas'))?.data.datasets.length === %d"


@pytest.mark.any_database
def test_watch_a_run_and_write_to_those_who_did_not_click(open_as, worker):
    bot = make_bot(people=300, rate=5)
    run = send(bot, '<a href="https://example.org/">Shop</a>', track_clicks=True)
    page = open_as(make_staff("Sender"))
    page.goto(address(run))

    expect(page.locator("#progress")).to_contain_text("Ends in about")
    page.wait_for_function(DRAWN % ("sending-chart", 2))
    page.click("#sending-chart summary")
    expect(page.locator("#figure-clicked")).to_be_visible()
    clicks.record(run.links.get(), run.deliveries.filter(state="sent")[0].subscriber_id)
    page.wait_for_function(DRAWN % ("response-chart", 1))
    expect(page.locator("#sending-chart table")).to_be_visible()

    runs.cancel(run, OPERATOR)
    page.locator("#group-missed").wait_for()
    expect(page.locator("#run-state")).to_have_text("Cancelled")
    assert faults(page) == []
    page.locator("#group-not_clicked").get_by_role("link", name="Write to them").click()
    page.get_by_role("button", name="Write the message").dblclick()
    expect(page.locator("[name=name]")).to_have_value("Did not click: News")
    assert Campaign.objects.count() == 2
