"""The calendar's pages, with 200 schedules of a campaign each."""

from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo

from benchmarks.measuring import TEXT, bench_bot, figure, seconds_for
from broadcasts.models import Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.data import make_campaign
from tests.harness.staff import Staff

SCHEDULES = 200


def month(install, repeats):
    """The month is the next but one, so that all of its times have to be worked out."""
    day = (clock.now() + timedelta(days=62)).date()
    bots = {"weekly": bench_bot(1000), "daily": bench_bot(1000)}
    for kind, bot in bots.items():
        for n in range(SCHEDULES):
            cron = f"{n % 60} {n % 24} * * {n % 7 if kind == 'weekly' else '*'}"
            schedule = Schedule(campaign=make_campaign(bot, f"{TEXT} {n}"))
            schedules.save(schedule, Rule(ZoneInfo("Europe/Berlin"), cron=cron), OPERATOR)
    install.up()
    staff = Staff(install)
    for kind, bot in bots.items():
        path = address(Schedule, "calendar", date=day.isoformat(), bot=bot.pk)
        assert "this is the news" in staff.get(path).raise_for_status().text
        times = [1000 * seconds_for(partial(staff.get, path)) for _ in range(repeats)]
        yield figure(f"a month with {SCHEDULES} {kind} schedules", times, "ms", most=500)
