"""Birthdays, renewals and zones, on a clock that the test sets."""

from datetime import datetime

import pytest

from broadcasts.features.automations import dates, scheduler
from broadcasts.models import Automation, Delivery, Sender, Step
from subscribers import clock, consent, date_changes
from subscribers.models import Route
from tests.harness.automations import (
    DAY,
    automation,
    endings,
    give,
    go_on,
    person,
    texts,
)
from tests.harness.by_hand import Hand


class TestDates:
    @pytest.fixture(autouse=True)
    def calendar(self, monkeypatch, bot):
        def go_to(moment):
            monkeypatch.setattr(clock, "now", lambda: datetime.fromisoformat(moment))
            for pk in Automation.objects.values_list("pk", flat=True):
                dates.find(pk)
            Sender.objects.all().delete()
            go_on(Hand(bot))

        self.go_to = go_to

    def set(self, bot, chat_id, day=None, **fields):
        if day is not None:
            fields["attributes"] = {"day": day}
        bot.subscribers.filter(chat_id=chat_id).update(**fields)
        date_changes.notify_listeners(bot.pk, [person(bot, chat_id).pk])

    def test_a_birthday_comes_at_their_own_hour_every_year(self, bot):
        self.go_to("2027-02-27 12:00Z")
        self.set(bot, 1, "29.02.2000", time_zone="Asia/Tokyo")
        self.set(bot, 2, "2027-02-28")
        self.set(bot, 3, "1990-02-27")
        automation(bot, "Cake", kind="date", attribute="day", yearly=True, hour=9)

        seen = []
        for moment in (
            "2027-02-27 23:59",
            "2027-02-28 00:00",
            "2027-02-28 09:00",
            "2027-03-01 09:00",
        ):
            self.go_to(f"{moment}Z")
            seen.append(dict(bot.telegram.copies()))
        assert seen == [{}, {1: 1}, {1: 1, 2: 1}, {1: 1, 2: 1}]

        self.go_to("2028-02-28 12:00Z")
        assert bot.telegram.copies() == {1: 1, 2: 2}
        assert Delivery.objects.get(chat_id=3).reason == "too_late"
        self.go_to("2028-02-29 00:00Z")
        assert bot.telegram.copies()[1] == 2

    def test_a_changed_date_moves_or_ends_it(self, bot):
        self.go_to("2027-05-01 08:00Z")
        automation(bot, "Soon", 5 * DAY, "Now", kind="date", attribute="day", days=-7)
        for chat_id in (1, 2, 3):
            self.set(bot, chat_id, "2027-05-08")
        self.go_to("2027-05-01 10:00Z")

        self.set(bot, 1, "")
        self.set(bot, 2, "2027-05-06")
        self.set(bot, 3, "2027-05-20")
        self.go_to("2027-05-01 10:01Z")
        assert endings() == ["date", "", "date"]
        self.go_to("2027-05-04 10:00Z")
        self.go_to("2027-05-13 10:00Z")

        sent = Delivery.objects.filter(state="sent").order_by("pk").values_list("chat_id", "text")
        assert list(sent)[3:] == [(2, "Now"), (3, "Soon")]

    def test_a_date_that_is_set_after_its_hour_counts_on_its_day_and_once(self, bot):
        self.go_to("2027-05-01 09:05Z")
        automation(bot, "Ready", kind="date", attribute="day", hour=9)
        self.set(bot, 1, "2027-05-01")
        self.set(bot, 2, "2027-04-30")
        self.go_to("2027-05-01 23:00Z")
        self.set(bot, 1, first_name="Renamed")
        self.set(bot, 3, "2027-05-01", time_zone="Asia/Tokyo")  # where that day is over
        self.go_to("2027-05-01 23:30Z")

        assert (bot.telegram.copies(), endings()) == ({1: 1}, ["finished"])

    def test_a_date_at_short_notice_gets_the_steps_that_are_still_to_come(self, bot):
        self.go_to("2027-05-01 12:00Z")
        automation(bot, "In a week", 6 * DAY, "Tomorrow", kind="date", attribute="day", days=-7)
        self.set(bot, 1, "2027-05-03")
        self.set(bot, 2, "2027-04-30")
        self.go_to("2027-05-01 12:01Z")
        self.go_to("2027-05-02 10:00Z")

        recorded = Delivery.objects.order_by("pk").values_list("chat_id", "reason", "text")
        assert list(recorded) == [(1, "too_late", ""), (1, "", "Tomorrow")]

    def test_another_zone_makes_no_second_join_date(self, bot):
        self.go_to("2027-05-01 22:00Z")
        automation(bot, "Hello", kind="date", hour=6)
        automation(bot, DAY, "Later", kind="date", hour=6)
        self.set(bot, 1, joined_at=clock.now(), joined_by=Route.BOT)
        self.go_to("2027-05-01 22:01Z")

        self.set(bot, 1, time_zone="Asia/Tokyo")
        self.go_to("2027-05-02 07:00Z")

        assert (texts(bot, 1), endings()) == (["Hello", "Later"], ["finished"] * 2)

    def test_a_waiting_message_moves_with_its_date(self, bot, monkeypatch):
        self.go_to("2027-05-01 08:00Z")
        series = automation(bot, 7 * DAY, "Today", kind="date", attribute="day", days=-7)
        self.set(bot, 1, "2027-05-08")
        self.go_to("2027-05-01 10:00Z")
        monkeypatch.setattr(clock, "now", lambda: datetime.fromisoformat("2027-05-08 10:00Z"))
        scheduler.work_on(series.pk)

        self.set(bot, 1, "2027-05-10")

        assert str(Delivery.objects.get().due_at) == "2027-05-10 10:00:00+00:00"
        self.go_to("2027-05-10 10:00Z")
        assert texts(bot, 1) == ["Today"]

    def test_a_change_of_zone_in_mid_series(self, bot):
        self.go_to("2027-05-01 12:00Z")
        tag = bot.tags.create(name="go")
        automation(
            bot, Step(kind="wait", seconds=DAY, until_hour=9), "Morning", kind="tag", tag=tag
        )
        give(bot, tag, 1, 2)
        self.go_to("2027-05-01 13:00Z")

        consent.choose_time_zone(person(bot, 1), "Asia/Tokyo", consent.Cause.now(Route.BOT))
        self.set(bot, 2, time_zone="America/New_York")
        seen = []
        for hour in ("00", "09", "13"):
            self.go_to(f"2027-05-02 {hour}:00Z")
            seen.append(sorted(bot.telegram.copies()))

        assert seen == [[1], [1], [1, 2]]
