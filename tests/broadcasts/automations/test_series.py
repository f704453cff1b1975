"""What starts and ends an automation, and what editing it does to those who are in it."""

from datetime import datetime, time, timedelta
from functools import partial

import pytest

from broadcasts import campaigns, direct, events
from broadcasts.automations import dates, editing, work
from broadcasts.bot import updates
from broadcasts.composing import versions
from broadcasts.maintenance import erasing, references, restoring
from broadcasts.models import Automation, Delivery, Enrolment, Poller, Sender, Step, Update
from broadcasts.reporting import steps as reporting
from broadcasts.sending.outgoing import Result
from broadcasts.team.actors import OPERATOR
from subscribers import clock, consent, details, tagging
from subscribers.errors import Refusal
from subscribers.models import Bot, Route
from tests.harness.at_once import at_once
from tests.harness.automations import DAY, age, automation, go_on, set_steps, step, texts
from tests.harness.by_hand import Hand, hear
from tests.harness.data import fresh, make_bot
from tests.harness.lists import load
from tests.harness.processes import wait_for


@pytest.fixture
def hand(bot):
    return Hand(bot)


def person(bot, chat_id):
    return bot.subscribers.get(chat_id=chat_id)


def endings():
    return list(Enrolment.objects.order_by("pk").values_list("ending", flat=True))


def give(bot, tag, *chat_ids):
    tagging.change(add=[(person(bot, chat_id).pk, tag.pk) for chat_id in chat_ids])


def test_a_newcomer_gets_a_series_through_real_processes(worker, poller):
    bot = make_bot(updates="poll")
    automation(bot, "One", "Two", 1, "+welcomed", "Three")
    automation(bot, "Bonus", kind="tag", tag=bot.tags.get())

    bot.telegram.act(7, text="/start")
    bot.telegram.act(7, text="/start")
    wait_for(lambda: endings() == ["finished"] * 2)

    assert [text for text in texts(bot, 7) if text != "Bonus"] == ["One", "Two", "Three"]
    assert texts(bot, 7).count("Bonus") == 1


def test_what_starts_one_and_what_does_not(bot, hand):
    poster, vip = bot.links.create(code="poster"), bot.tags.create(name="vip")
    automation(bot, "Welcome")
    automation(bot, "File", link=poster)
    automation(bot, "Prices", kind="keyword", keywords=["price"], repeats=True)
    automation(bot, "Tagged", kind="tag", tag=vip)
    automation(bot, "Off", active=False)

    load(bot, "chat_id,tags\n7100000011,vip")
    hear(bot, 1, "/start poster")
    hear(bot, 2, "/start")
    give(bot, vip, 3)
    for text in ("/start", "Price?", "/stop", "price", "/start", "/price"):
        hear(bot, 9, text)
        go_on(hand)

    assert (texts(bot, 7100000011), texts(bot, 1), texts(bot, 3)) == ([], ["File"], ["Tagged"])
    assert [text[:9] for text in texts(bot, 2)] == ["You are s"]
    told = ["Welcome", "Prices", "You are u", "You are u", "You are s", "Prices"]
    assert [text[:9] for text in texts(bot, 9)] == told


def test_only_a_step_before_any_wait_ignores_quiet_hours_and_leaving_withdraws_the_next(db):
    hour = clock.now().hour
    bot = make_bot(quiet_from=time(hour), quiet_until=time((hour + 2) % 24))
    hand = Hand(bot)
    automation(bot, "Now", 60, "Later", "Last", ending_event="purchase")
    hear(bot, 9, "/start")
    go_on(hand)
    age(minutes=2)
    go_on(hand)
    later = Delivery.objects.latest("pk")
    assert (texts(bot, 9), later.reason) == (["Now"], "quiet_hours")

    events.record(person(bot, 9), "purchase", "k", OPERATOR)
    go_on(hand)

    assert (fresh(later).state, later.reason, endings()) == ("skipped", "left_series", ["event"])
    assert Delivery.objects.count() == 2


def test_a_repeated_event_restarts_the_wait_and_only_its_own_purchase_ends_it(bot, hand):
    settings = {"kind": "event", "event": "basket", "ending_event": "purchase", "repeats": True}
    automation(bot, 3600, "Basket {{ data.id }}", matched_field="id", **settings)

    def happens(chat_id, name, number):
        key = f"{chat_id}{name}{number}"
        events.record(person(bot, chat_id), name, key, OPERATOR, {"id": number})

    at_once(*[partial(happens, 1, "basket", 1)] * 3)
    happens(2, "basket", 5)
    go_on(hand)
    age(minutes=40)
    happens(1, "basket", 2)
    happens(1, "purchase", 1)
    happens(2, "purchase", "5")
    age(minutes=40)
    go_on(hand)
    assert (texts(bot, 1), endings()) == ([], ["", "event"])
    age(minutes=21)
    go_on(hand)

    assert (texts(bot, 1), texts(bot, 2)) == (["Basket 2"], [])


def test_every_way_of_leaving_ends_it(db):
    bot = make_bot(people=6)
    start, customer = bot.tags.create(name="start"), bot.tags.create(name="customer")
    automation(bot, DAY, "Hello", kind="tag", tag=start, ending_tag=customer)
    give(bot, start, *range(1, 7))

    hear(bot, 1, "/stop")
    hear(bot, 1, "/start")
    hear(bot, 2, kind="my_chat_member", new_chat_member={"status": "kicked"})
    give(bot, customer, 3)
    consent.unsubscribe_many([person(bot, 4).pk], consent.Cause.now(Route.IMPORT))
    editing.take_out(person(bot, 5).enrolments.get(), OPERATOR)
    erasing.erase(person(bot, 6), OPERATOR)

    assert endings() == ["unsubscribed", "unreachable", "tag", "unsubscribed", "staff"]


def test_moving_and_removing_steps_makes_nobody_repeat_or_miss_one(bot, hand):
    series = automation(bot, "A", DAY, "B", DAY, "C")
    a, wait, b, second_wait, c = series.live_steps
    hear(bot, 9, "/start")
    go_on(hand)

    early, late = step(series, "Early"), step(series, "Late")
    set_steps(series, early, b, wait, c, second_wait, a, late)
    editing.switch_off(series, OPERATOR)
    editing.switch_on(series, OPERATOR)
    set_steps(series, early, b, wait, c, a, late)
    go_on(hand)
    assert texts(bot, 9) == ["A"]
    wait.seconds = 60
    age(minutes=2)
    set_steps(series, early, b, wait, c, a, late)
    go_on(hand)

    assert (texts(bot, 9), endings()) == (["A", "B", "C", "Late"], ["finished"])


def test_after_a_pause_people_go_on_one_step_at_a_time(bot, hand):
    series = automation(bot, DAY, "A", DAY, "B")
    hear(bot, 9, "/start")
    editing.switch_off(series, OPERATOR)
    age(days=9)
    go_on(hand)
    assert "A" not in texts(bot, 9)

    editing.switch_on(series, OPERATOR)
    go_on(hand)

    assert texts(bot, 9)[1:] == ["A"]
    assert Enrolment.objects.get().due_at > clock.now() + timedelta(hours=22)


def test_an_unknown_step_is_not_repeated_and_the_series_goes_on(bot, hand):
    series = automation(bot, "A", "B")
    bot.telegram.fail(times=1, status=502, deliver=True)
    hear(bot, 9, "/start")
    go_on(hand)

    assert texts(bot, 9) == ["A", "B"]
    assert [+each.deliveries for each in reporting.Report(series).steps] == [
        {"unknown": 1},
        {"sent": 1},
    ]


def test_a_step_never_follows_a_later_one(bot, hand):
    automation(bot, "A", "B")
    hear(bot, 9, "/start")
    work.work_on(Automation.objects.get().pk)
    (frozen,) = hand.claim()
    hand.lapse()
    go_on(Hand(bot))

    hand.record([Result(frozen)])  # it had not been sent after all
    go_on(Hand(bot))

    assert (texts(bot, 9), Delivery.objects.earliest("pk").reason) == (["B"], "overtaken")


def test_people_wait_at_a_step_that_cannot_be_sent(bot, hand, admin):
    series = automation(bot, 60, "A")
    hear(bot, 9, "/start")
    age(minutes=2)
    Bot.objects.update(requires_approval=True)
    go_on(hand)
    assert "A" not in texts(bot, 9)
    assert "People are waiting at step 2 of “Series”" in admin.get("/admin/").text
    with pytest.raises(Refusal, match="remove that step first"):
        campaigns.set_archived(series.live_steps[1].campaign, True, OPERATOR)

    Bot.objects.update(requires_approval=False)
    go_on(hand)

    assert texts(bot, 9)[-1] == "A"


def test_automations_cannot_start_each_other_in_a_circle(bot):
    a, b = bot.tags.create(name="a"), bot.tags.create(name="b")
    first, second = (automation(bot, 60, kind="tag", tag=tag) for tag in (a, b))

    results = at_once(partial(set_steps, first, "+b"), partial(set_steps, second, "-a", "+a"))

    assert sorted(isinstance(result, Refusal) for result in results) == [False, True]
    with pytest.raises(Refusal, match="uses it"):
        references.require_unused_tag(a)


def test_steps_wait_until_polling_has_caught_up(bot, hand):
    automation(bot, 60, "A")
    hear(bot, 9, "/start")
    age(minutes=2)
    Bot.objects.update(updates="poll")
    go_on(hand)
    hear(bot, 8, "hello", is_handled=False)
    soon = clock.now() + timedelta(minutes=1)
    Poller.objects.create(bot=bot, token=hand.sender.pk, expires_at=soon, caught_up_at=clock.now())
    work.work_on(Automation.objects.get().pk)

    assert not Delivery.objects.exists()
    updates.handle(Update.objects.get(handled_at=None).pk)
    go_on(hand)
    assert texts(bot, 9)[-1] == "A"


def test_a_restore_writes_off_every_step_that_fell_due(bot, hand):
    automation(bot, "A", DAY, "B", DAY, "C", DAY, "D")
    hear(bot, 9, "/start")
    work.work_on(Automation.objects.get().pk)
    age(days=2, hours=2)

    restoring.make_safe()
    hand = Hand(bot)
    go_on(hand)
    assert [row.reason for row in Delivery.objects.all()] == ["restored"] * 3
    age(days=1)
    go_on(hand)

    assert texts(bot, 9) == ["D"]


def test_enrolling_a_segment_and_deleting_the_automation(bot, hand):
    series = automation(bot, "A", DAY, "B")
    condition = {"field": "chat_type", "operator": "is", "value": "private"}
    everyone = bot.segments.create(name="All", conditions=[condition])
    for _again in range(2):
        editing.enrol_segment(series, everyone, OPERATOR)
        go_on(hand)
    assert bot.telegram.copies() == {1: 1, 2: 1, 3: 1}

    editing.delete(series, OPERATOR)
    go_on(hand)

    assert endings() == ["deleted"] * 3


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
        details.tell(bot.pk, [person(bot, chat_id).pk])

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


def test_a_waiting_message_follows_an_edit_and_goes_with_its_step(bot, hand):
    series = automation(bot, "Wrong", "Gone", "Last")
    wrong, gone, last = series.live_steps
    hear(bot, 9, "/start")
    work.work_on(series.pk)
    wrong.campaign.text = "Right"
    campaigns.publish(versions.draft(wrong.campaign), OPERATOR)
    direct.set_paused(gone.campaign, True, OPERATOR)
    go_on(hand)

    set_steps(series, wrong, step(series, "Unpublished"), last)
    go_on(hand)

    assert texts(bot, 9) == ["Right", "Last"]
    assert gone.runs.get().deliveries.get().reason == "step_removed"


def test_a_step_that_is_put_back_stays_behind_whoever_passed_its_place(bot, hand):
    series = automation(bot, 60, "B", "C", DAY, "D")
    every = series.live_steps
    hear(bot, 9, "/start")
    set_steps(series, every[0], *every[2:])
    age(minutes=2)
    go_on(hand)

    set_steps(series, *every)
    age(days=2)
    go_on(hand)

    assert texts(bot, 9)[1:] == ["C", "D"]


def test_a_message_that_comes_back_after_they_left_is_not_sent(bot, hand):
    topic = bot.tags.create(name="Webinar", public=True)
    series = automation(bot, "A", kind="tag", tag=topic)
    give(bot, topic, 1)
    work.work_on(series.pk)
    bot.telegram.fail(times=1, status=429, retry_after=1)
    results = hand.post(hand.claim())

    consent.choose_topic(person(bot, 1), topic, False, consent.Cause.now(Route.BOT))
    hand.record(results)
    go_on(hand)

    assert (texts(bot, 1), endings(), Delivery.objects.get().reason) == (
        [],
        ["topic"],
        "left_series",
    )


def test_a_start_from_long_ago_is_not_prompt_and_an_excluded_newcomer_is_welcomed(bot, hand):
    series = automation(bot, "Hello")
    hear(bot, 8, "/start", ago=timedelta(hours=9))
    assert not Enrolment.objects.get().is_prompt
    (only,) = series.live_steps
    only.campaign.tags.add(bot.tags.create(name="vip"))
    campaigns.publish(versions.draft(only.campaign), OPERATOR)

    hear(bot, 9, "/start")
    go_on(hand)

    assert [text[:18] for text in texts(bot, 9)] == ["You are subscribed"]
