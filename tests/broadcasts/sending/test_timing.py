from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from broadcasts.composing import versions
from broadcasts.models import Sender
from broadcasts.reporting import forecast
from broadcasts.sending import timing
from subscribers import clock
from subscribers.models import Bot
from tests.harness.data import make_bot, make_campaign, outcomes, send, settled, start, totals
from tests.harness.processes import wait_for

pytestmark = pytest.mark.usefixtures("worker")


@pytest.fixture
def sleepy(bot):
    """It is night for subscribers 1 and 2, and day for 3."""
    bot.quiet_from, bot.quiet_until = ((clock.now() + timedelta(hours=n)).time() for n in (-1, 1))
    bot.save()
    bot.subscribers.filter(chat_id=3).update(time_zone="Asia/Shanghai")
    return bot


def test_quiet_hours_defer_without_occupying_a_worker(sleepy):
    assert forecast.of(versions.draft(make_campaign(sleepy))).waiting == 2
    run = send(sleepy)
    sleepy.telegram.wait_for(1)
    wait_for(lambda: not Sender.objects.exists())
    assert outcomes(run) == {1: "pending quiet_hours", 2: "pending quiet_hours", 3: "sent"}

    Bot.objects.update(quiet_from=None)
    timing.reconsider_waiting(sleepy)

    assert totals(settled(run)) == {"sent": 3}


def test_whoever_is_not_reached_in_time_is_skipped(sleepy):
    run = settled(send(sleepy, expires_at=clock.now() + timedelta(seconds=3)))

    assert outcomes(run)[1] == outcomes(run)[2] == "skipped expired"
    assert set(sleepy.telegram.copies()) <= {3}


def test_an_urgent_run_ignores_quiet_hours_and_the_cap(sleepy):
    Bot.objects.update(cap_per_day=1)
    for _ in range(2):
        assert totals(settled(send(sleepy, urgent=True))) == {"sent": 3}


def test_the_cap_holds_when_runs_race():
    bot = make_bot(people=60, cap_per_day=2, latency=0.05)
    racing = [send(bot, f"Number {n}") for n in range(3)]

    skipped = sum(totals(settled(run)).get("skipped", 0) for run in racing)

    assert (set(bot.telegram.copies().values()), skipped) == ({2}, 60)
    assert forecast.of(versions.draft(make_campaign(bot))).capped == 60


def test_local_time_waits_for_each_zone(bot):
    bot.subscribers.filter(chat_id=1).update(time_zone="America/New_York")
    wall = clock.now().replace(tzinfo=None, microsecond=0)

    run = start(make_campaign(bot), local_time=wall.isoformat())

    bot.telegram.wait_for(2)
    waiting = run.deliveries.get(state="pending")
    assert (waiting.chat_id, waiting.reason) == (1, "local_time")
    assert waiting.due_at == wall.replace(tzinfo=ZoneInfo("America/New_York"))


def test_quiet_hours_end_on_the_wall_clock_when_it_changes():
    bot = Bot(quiet_from=time(22), quiet_until=time(8))
    evening = datetime(2027, 3, 27, 22, tzinfo=UTC)

    end = timing.end_of_quiet_hours(bot, ZoneInfo("Europe/Berlin"), evening)

    assert end == datetime(2027, 3, 28, 6, tzinfo=UTC)


def test_a_change_of_the_bots_zone_moves_local_times(bot):
    run = start(make_campaign(bot), local_time=f"{clock.now() + timedelta(hours=2):%FT%T}")
    assert set(outcomes(run).values()) == {"pending local_time"}

    Bot.objects.update(time_zone="Asia/Shanghai")
    timing.reconsider_waiting(bot)

    assert totals(settled(run)) == {"sent": 3}
