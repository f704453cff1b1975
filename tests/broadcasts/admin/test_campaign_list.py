"""The list of campaigns: dates, authors, unused changes and the filter by state."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from broadcasts.campaigns import plans
from broadcasts.models import Campaign, Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.data import fresh, make_campaign, make_staff, send, start
from tests.harness.forms import words_on

TEN = datetime(2040, 3, 6, 10, tzinfo=UTC)


def test_it_shows_dates_and_authors_and_filters_by_state(bot, admin):
    author = make_staff("Editor")
    scheduled = make_campaign(bot, name="scheduled", created_by=author)
    schedules.save(Schedule(campaign=scheduled), Rule(ZoneInfo("UTC"), at=TEN), OPERATOR)
    plans.set_time(make_campaign(bot, name="planned"), TEN, OPERATOR)
    make_campaign(bot, name="draft")
    send(bot, name="sent")
    Run.objects.update(state="finished", ended_at=clock.now(), sent=3)
    send(bot, name="sending")

    for state in ("draft", "planned", "scheduled", "sending", "sent"):
        listed = admin.get(address(Campaign, state=state)).context["cl"].result_list
        assert [campaign.name for campaign in listed] == [state]
    words = words_on(admin.get(address(Campaign)))
    assert f"scheduled Scheduled 6 Mar 2040, 10:00 UTC - {author}" in words
    assert "planned Planned 6 Mar 2040, 10:00 UTC" in words

    scheduled.parts.update(text="Other words")
    assert "scheduled Scheduled Unused changes" in words_on(admin.get(address(Campaign)))


def test_sending_a_draft_takes_the_place_of_its_plan(bot):
    plans.set_time(draft := make_campaign(bot), TEN, OPERATOR)
    start(draft)

    assert fresh(draft).planned_at is None
