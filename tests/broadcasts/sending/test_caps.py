"""What counts towards a frequency cap."""

from datetime import timedelta

import pytest

from broadcasts.models import Run
from broadcasts.team.actors import OPERATOR, SCHEDULER
from subscribers import clock
from tests.harness.by_hand import Hand
from tests.harness.data import make_bot, make_campaign, outcomes, start

DAY, HOUR, SECONDS = timedelta(days=1), timedelta(hours=1), timedelta(seconds=5)
CASES = {
    "a daily schedule": ("cap_per_day", SCHEDULER, DAY, DAY - SECONDS, True),
    "a daily script": ("cap_per_day", OPERATOR, DAY, DAY - SECONDS, True),
    "late in a long run": ("cap_per_day", SCHEDULER, DAY, DAY - 3 * HOUR, True),
    "the clocks go forward": ("cap_per_day", SCHEDULER, DAY - HOUR, DAY - HOUR, True),
    "a weekly schedule": ("cap_per_week", SCHEDULER, 7 * DAY, 7 * DAY - HOUR, True),
    "by hand, too soon": ("cap_per_day", OPERATOR, DAY - HOUR, DAY - HOUR, False),
    "by schedule, too soon": ("cap_per_day", SCHEDULER, 20 * HOUR, 20 * HOUR, False),
    "yesterday's was held up": ("cap_per_day", SCHEDULER, DAY, HOUR, False),
}


@pytest.mark.parametrize("case", CASES)
def test_a_cap_of_one_lets_one_through_in_each_period(db, case):
    cap, actor, started_ago, sent_ago, is_sent = CASES[case]
    bot = make_bot(people=1, **{cap: 1})
    earlier, now = start(make_campaign(bot), actor), clock.now()
    earlier.deliveries.update(state="sent", at=now - sent_ago)
    Run.objects.update(started_at=now - started_ago, ended_at=now)
    run = start(make_campaign(bot), actor)

    Hand(bot).claim()

    assert outcomes(run) == {1: "sending" if is_sent else "skipped capped"}
