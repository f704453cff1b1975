from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim

from broadcasts.scheduling.rules import Rule

pytestmark = pytest.mark.any_database


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "America/Havana", "Australia/Lord_Howe"])
def test_a_time_of_day_comes_when_cron_says_through_changes_of_the_clocks(zone):
    start = datetime(2027, 2, 1, 12, tzinfo=ZoneInfo(zone))
    for cron in ("30 2 * * *", "0 0 * * *", "15 2 * * 0", "45 1 * * 5-7", "0 9 * * 1-5"):
        found = islice(Rule(ZoneInfo(zone), cron=cron).after(start), 400)
        expected = dict.fromkeys(due.astimezone(UTC) for due in islice(CronSim(cron, start), 402))
        assert list(found) == list(expected)[:400], cron
