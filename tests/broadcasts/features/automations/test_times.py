"""Waits and dates, across changes of the clocks and 29 February."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from broadcasts.bot.keywords import key_of
from broadcasts.features.automations import keywords, waits
from broadcasts.models import Step
from subscribers.errors import Refusal

pytestmark = pytest.mark.any_database
BERLIN = ZoneInfo("Europe/Berlin")
DAY, HOUR = 86400, 3600


@pytest.mark.parametrize(
    ("since", "wait", "end"),
    [
        ("2027-03-27 10:30+01", {"seconds": DAY}, "2027-03-28 10:30+02"),
        ("2027-10-30 10:30+02", {"seconds": DAY}, "2027-10-31 10:30+01"),
        ("2027-03-27 23:30+01", {"seconds": 5 * HOUR}, "2027-03-28 05:30+02"),
        ("2027-03-27 12:00+01", {"seconds": DAY, "until_hour": 2}, "2027-03-28 03:00+02"),
        ("2027-10-31 02:30+02", {"until_hour": 2}, "2027-11-01 02:00+01"),
        ("2027-06-01 09:00:05+02", {"seconds": DAY, "until_hour": 9}, "2027-06-02 09:00+02"),
        ("2027-06-01 08:00+02", {"seconds": 2 * HOUR, "until_hour": 9}, "2027-06-02 09:00+02"),
        ("2028-02-28 12:00+01", {"seconds": 2 * DAY}, "2028-03-01 12:00+01"),
        ("2027-06-04 15:00+02", {"seconds": DAY, "weekdays": [0, 1]}, "2027-06-07 15:00+02"),
        ("2027-06-07 15:00+02", {"until_hour": 9, "weekdays": [0]}, "2027-06-14 09:00+02"),
        ("2027-06-07 15:00+02", {"weekdays": [0]}, "2027-06-07 15:00+02"),
    ],
)
def test_when_a_wait_ends(since, wait, end):
    began = datetime.fromisoformat(since).astimezone(UTC)

    assert waits.end(Step(**wait), began, BERLIN) == datetime.fromisoformat(end)


@pytest.mark.parametrize(
    ("keyword", "written", "matches"),
    [
        ("price", "  PRICE!!", True),
        ("price", "/price@Shop_Bot now", True),
        ("/price", "@shop_bot ｐｒｉｃｅ?", True),
        ("price list", "Price\xa0 list.", True),
        ("цена", "«ЦЕНА» 🙏", True),
        ("价格", "价 格？", True),
        ("straße", "STRASSE", True),
        ("👍", "👍🏽", True),
        ("price", "prices", False),
        ("price", "the price is wrong", False),
        ("👍", "👎", False),
    ],
)
def test_keywords(keyword, written, matches):
    assert (key_of(keyword, "shop_bot") == key_of(written, "shop_bot")) == matches


def test_the_bots_own_commands_are_no_keywords():
    with pytest.raises(Refusal, match="itself"):
        keywords.clean(["/Stop"], "shop_bot")
