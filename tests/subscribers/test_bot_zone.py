"""A day is judged in the bot's time zone, whatever the server's is."""

from datetime import UTC, date, datetime

import pytest
from django.core.management import CommandError, call_command

from broadcasts.features.overview import figures
from broadcasts.features.overview.periods import Period
from broadcasts.models import Run
from broadcasts.runtime.admin_urls import address
from subscribers import attributes, clock, selection
from subscribers.models import Bot, Segment, Subscriber
from tests.harness.api import caller
from tests.harness.data import add_people, make_bot, new_token
from tests.harness.forms import as_shown, words_on
from tests.harness.lists import column, load

NEW_YEAR_IN_TOKYO = datetime(2025, 12, 31, 20, tzinfo=UTC)


@pytest.fixture
def bot(db):
    bot = make_bot(time_zone="Asia/Tokyo")
    add_people(bot, [1], attributes={"day": "2025-12-31"})
    add_people(bot, [2], attributes={"day": "2026-01-01"})
    attributes.register(bot, ["day"])
    bot.subscribers.filter(chat_id=1).update(joined_at=NEW_YEAR_IN_TOKYO.replace(hour=14))
    bot.subscribers.filter(chat_id=2).update(joined_at=NEW_YEAR_IN_TOKYO)
    return bot


def test_segments_by_every_route(bot, admin, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: NEW_YEAR_IN_TOKYO)
    make_bot(people=1)
    call = caller(bot)
    cases = {
        ("attribute", "anniversary", ""): [2],
        ("attribute", "within_next", "1"): [2],
        ("attribute", "within", "1"): [1, 2],
        ("joined", "before", "2026-01-01"): [1],
        ("joined", "since", "2026-01-01"): [2],
    }
    for (field, operator, value), expected in cases.items():
        condition = {"field": field, "operator": operator, "value": value, "name": "day"}
        segment = bot.segments.create(name=operator, conditions=[condition])
        sent_to = selection.recipients(bot.pk, {"segments": [segment.rule]})
        spared = selection.recipients(bot.pk, {"excluded_segments": [segment.rule]})
        listed = admin.get(address(Subscriber, segment=segment.pk)).context["cl"].result_list
        by_api = call(f"GET ~/subscribers?segment={operator}").json()["items"]

        for people in (sent_to, listed, bot.subscribers.exclude(pk__in=spared)):
            assert sorted(person.chat_id for person in people) == expected, operator
        assert sorted(person["chat_id"] for person in by_api) == expected, operator


@pytest.mark.any_database
def test_the_pages_name_the_zone(bot, admin):
    assert "Asia/Tokyo" in words_on(admin.get(address(Segment, "add", bot=bot.pk)))
    assert "Asia/Tokyo" in words_on(admin.get(address(Run, "overview")))
    joined = words_on(admin.get(address(bot.subscribers.get(chat_id=2))))
    assert "Joined 1 Jan 2026, 05:00 JST" in joined and "Asia/Tokyo" in joined


def test_growth_counts_each_bots_own_days(bot):
    other = make_bot(people=1)
    other.subscribers.update(joined_at=NEW_YEAR_IN_TOKYO)

    days = figures.of([bot, other], Period.of_days(30, date(2026, 1, 1))).days

    assert [(day.day, day.joined) for day in days[-2:]] == [
        (date(2025, 12, 31), 2),
        (date(2026, 1, 1), 1),
    ]


@pytest.mark.any_database
def test_a_files_days_are_the_bots(bot):
    load(bot, "chat_id,joined\n1,2025-03-01")

    assert column(bot, "joined_at") == ["2025-03-01T00:00:00+09:00", "2026-01-01T05:00:00+09:00"]


@pytest.mark.any_database
def test_adding_a_bot_asks_for_the_zone_and_offers_the_browsers(db, admin):
    admin.cookies["browser_zone"] = "Asia/Calcutta"
    form = as_shown(admin.get(address(Bot, "add")))
    assert form["time_zone"] == "Asia/Calcutta"

    admin.post(address(Bot, "add"), form | {"token": new_token(), "time_zone": "Asia/Tokyo"})

    assert Bot.objects.get().time_zone == "Asia/Tokyo"


@pytest.mark.any_database
def test_the_command_takes_a_zone(db, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", new_token())
    with pytest.raises(CommandError, match="such as Europe/Berlin"):
        call_command("add_bot", "--time-zone", "Mars")

    call_command("add_bot", "--time-zone", "asia/tokyo")
    call_command("add_bot")

    assert Bot.objects.get().time_zone == "Asia/Tokyo"
