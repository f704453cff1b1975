"""Which of two choices holds, when they arrive in the wrong order."""

from datetime import UTC, datetime, timedelta

import pytest

from subscribers import consent
from subscribers.models import Route
from tests.harness.data import fresh

STOPPED_AT = datetime(2030, 1, 10, 12, 0, 0, 500_000, tzinfo=UTC)
# The opt-out's update id, then the later-arriving /start's id and time, and whether it holds.
CASES = {
    "an earlier update": (20, 19, timedelta(0), False),
    "a later update": (20, 21, timedelta(0), True),
    "ids that restarted after an idle week": (20, 5, timedelta(days=8), True),
    "written before an opt-out by link": (None, 19, timedelta(seconds=-5), False),
    "in the same second, which Telegram rounds": (None, 19, timedelta(seconds=-0.5), True),
}


@pytest.mark.parametrize("case", CASES)
def test_a_start_undoes_only_an_opt_out_that_came_before_it(bot, case):
    stop_id, start_id, later_by, holds = CASES[case]
    person = bot.subscribers.first()
    consent.unsubscribe(person, consent.Cause(Route.BOT, STOPPED_AT, stop_id))

    consent.subscribe(person, consent.Cause(Route.BOT, STOPPED_AT + later_by, start_id))

    assert fresh(person).subscribed == holds
