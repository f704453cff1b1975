"""What the confirmation promises, against what the run then does."""

from datetime import UTC, datetime, time, timedelta

import pytest

from broadcasts.campaigns import runs
from broadcasts.composing import versions
from broadcasts.models import Campaign, Run
from broadcasts.reporting import forecast, simulation
from broadcasts.runtime.admin_urls import address
from subscribers import clock
from subscribers.models import Bot
from tests.harness.by_hand import Hand, drained
from tests.harness.data import fresh, make_bot, make_campaign, send, start, totals
from tests.harness.forms import words_on
from tests.harness.processes import wait_for


@pytest.fixture
def at_night(db):
    """Of twelve people, 1 to 3 are awake and the rest sleep for eight hours. 3 to 8 are capped."""
    bot = make_bot(people=12, cap_per_day=1)
    ids = bot.subscribers.filter(chat_id__range=(3, 8)).values_list("pk", flat=True)
    drained(send(bot, "Earlier", selection={"ids": list(ids)}))
    bot.subscribers.filter(chat_id__lte=3).update(time_zone="Etc/GMT-12")
    now = clock.now()
    Bot.objects.update(
        quiet_from=(now - timedelta(hours=1)).time(), quiet_until=(now + timedelta(hours=8)).time()
    )
    return fresh(bot)


def groups(expected):
    return expected.at_once, expected.waiting, expected.capped, expected.expiring


def test_with_quiet_hours_and_a_cap_the_groups_add_up_and_come_true(at_night, admin):
    campaign, hand = make_campaign(at_night), Hand(at_night)
    expected = forecast.of(versions.draft(campaign))
    assert groups(expected) == (2, 4, 6, 0)
    assert round(expected.duration / timedelta(hours=1), 1) == 8
    page = words_on(admin.get(address(Campaign, "send", ids=campaign.pk)))
    assert "2 Sent without waiting 4 Sent when their quiet hours end" in page
    assert "tick “Urgent”" in page

    run = start(campaign)
    wait_for(lambda: hand.send() or totals(run) == {"sent": 2, "skipped": 1, "pending": 9})

    assert run.deliveries.latest("due_at").due_at == expected.waiting_until
    assert "Everyone who is left must wait" in words_on(admin.get(address(run)))
    assert all("News Waiting" in words_on(admin.get(page)) for page in ("/admin/", address(Run)))
    Bot.objects.update(quiet_from=None, quiet_until=None)
    hand.let_time_pass()
    hand.lapse()
    assert totals(drained(run)) == {"sent": 6, "skipped": 6}


@pytest.mark.any_database
def test_expiry_and_urgency_move_people_between_the_groups(at_night):
    def foreseen(**fields):
        expected = forecast.of(versions.draft(make_campaign(at_night, **fields)))
        return groups(expected), round(expected.duration / timedelta(hours=1))

    assert foreseen(expires_after_hours=2) == ((2, 0, 1, 9), 2)
    assert foreseen(urgent=True) == ((12, 0, 0, 0), 0)


@pytest.mark.any_database
def test_whoever_is_out_of_the_cap_by_morning_is_not_counted_as_capped(at_night):
    Run.objects.get().deliveries.update(at=clock.now() - timedelta(hours=20))

    assert groups(forecast.of(versions.draft(make_campaign(at_night)))) == (2, 9, 1, 0)


@pytest.mark.any_database
def test_a_long_run_that_meets_the_night_goes_on_in_the_morning(db):
    bot = make_bot(rate=10, quiet_from=time(22), quiet_until=time(8))
    run = runs.unsaved(versions.draft(make_campaign(bot)), datetime(2031, 3, 1, 21, tzinfo=UTC))
    in_an_hour = round(3600 * 9.9)

    expected = simulation.of(run, {"": 2 * in_an_hour})

    assert expected.at_once == pytest.approx(in_an_hour, rel=0.02)
    assert expected.at_once + expected.waiting == 2 * in_an_hour
    assert abs(expected.end - datetime(2031, 3, 2, 9, tzinfo=UTC)) < timedelta(minutes=2)
