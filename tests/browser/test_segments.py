from datetime import timedelta

import pytest
from playwright.sync_api import expect

from broadcasts.runtime.admin_urls import address
from subscribers import clock
from subscribers.models import Segment
from tests.harness.data import make_bot, make_campaign, make_staff
from tests.harness.lists import load

pytestmark = pytest.mark.any_database


def test_a_number_with_a_decimal_comma_is_read_as_it_was_typed(open_as):
    load(bot := make_bot(), "chat_id,spent\n7100000011,50\n7100000012,120")
    page = open_as(make_staff())
    page.goto(address(Segment, "add", bot=bot.pk))
    page.fill("[name=name]", "Big spenders")
    page.select_option("[data-part=field]", "attribute")
    page.select_option("[data-part=operator]", "above")

    page.locator("[data-part=value]").press_sequentially("99,95")

    expect(page.locator("#segment-count")).to_contain_text("now: 1")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Big spenders").first).to_be_visible()
    assert Segment.objects.get().conditions[0]["value"] == "99.95"


def test_a_ready_segment_is_refined_and_put_first(open_as):
    bot = make_bot(people=3)
    bot.subscribers.filter(chat_id=1).update(joined_at=clock.now() - timedelta(days=100))
    bot.tags.create(name="sport")
    page = open_as(make_staff())
    page.goto(address(Segment, "add", bot=bot.pk))
    page.get_by_role("link", name="Inactive").click()
    expect(page.locator("#segment-count")).to_contain_text("now: 1")

    page.get_by_role("button", name="Add a condition").click()
    row = page.locator(".tc-condition").last
    row.locator("[data-part=field]").select_option("sent")
    row.locator("[data-part=operator]").select_option("fewer_than")
    row.locator("[data-part=count]").fill("2")
    row.locator("[data-part=value]").fill("90")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    counting = {"field": "sent", "operator": "fewer_than", "count": "2", "value": "90"}
    assert Segment.objects.get().conditions[-1] == counting

    page.goto(address(make_campaign(bot)))
    page.locator("#audience > summary").click()
    page.get_by_text("Who goes first").click()
    page.locator("#first").get_by_label("Inactive").check()
    page.get_by_role("button", name="Save and send…").click()
    expect(page.locator("#arrival")).to_contain_text("Those who go first (1) will have it by")
