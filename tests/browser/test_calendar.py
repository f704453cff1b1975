"""Dragging on the calendar, undoing it, and doing the same by keyboard."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from broadcasts.models import Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from tests.harness.data import fresh, make_campaign, make_staff

ZONE = ZoneInfo("Europe/Berlin")
TEN = datetime(2040, 3, 6, 10, tzinfo=ZONE)


def test_a_post_is_dragged_put_back_and_moved_by_keyboard(bot, open_as):
    schedule = Schedule(campaign=make_campaign(bot, "Fresh <b>bread</b>", name="Offer"))
    schedules.save(schedule, Rule(ZONE, at=TEN), OPERATOR)
    page = open_as(make_staff("Sender"), timezone_id=ZONE.key)
    page.goto(address(Schedule, "calendar", date="2040-03-01"))

    def entry_on(day):
        return page.locator(f'[data-date="2040-03-{day}"] .tc-entry')

    expect(entry_on("06")).to_contain_text("10:00")
    entry_on("06").drag_to(page.locator('[data-date="2040-03-08"]'))
    expect(entry_on("08")).to_contain_text("10:00")
    assert fresh(schedule).next_due_at == TEN + timedelta(days=2)

    page.get_by_role("button", name="Undo").click()
    entry_on("06").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Fresh bread")
    page.get_by_role("dialog").get_by_label("Move it to").fill("2040-03-09T11:30")
    page.keyboard.press("Enter")
    expect(entry_on("09")).to_contain_text("11:30")
    assert Schedule.objects.get().next_due_at == datetime(2040, 3, 9, 11, 30, tzinfo=ZONE)

    def hour(day, label):
        return page.locator(f'[data-date="2040-03-{day}"] [data-hour="{label}"]')

    page.goto(address(Schedule, "calendar", view="week", date="2040-03-09"))
    entry_on("09").drag_to(hour("07", "11:00"))
    expect(hour("07", "11:00")).to_contain_text("11:30")
    entry_on("07").drag_to(hour("07", "08:00"))
    expect(hour("07", "08:00").locator(".tc-entry")).to_contain_text("08:00")
    page.get_by_role("button", name="Undo").click()
    expect(hour("07", "11:00")).to_contain_text("11:30")
    hour("10", "16:00").click()
    expect(page.locator("[name=at]")).to_have_value("2040-03-10T16:00")
