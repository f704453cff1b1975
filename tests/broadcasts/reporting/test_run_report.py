"""What a run's report opens with, its charts, and the next step for each group of its people."""

from datetime import UTC, datetime, timedelta

import pytest

from broadcasts.campaigns import amendments, runs
from broadcasts.composing import versions
from broadcasts.models import Campaign, Click, Delivery, GoalCredit, Run
from broadcasts.reporting import clicks, forecast, large_runs
from broadcasts.reporting.report import Report
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import lifecycle, planning
from broadcasts.team.actors import OPERATOR
from subscribers import clock, selection
from subscribers.errors import Refusal
from subscribers.models import Bot, ConsentEvent, Route
from subscribers.tagging import change, subject_of
from tests.harness.by_hand import Hand
from tests.harness.cleanup import clean_up_after
from tests.harness.data import fresh, make_bot, make_campaign, make_staff, send, settled, start
from tests.harness.direct import message, published
from tests.harness.forms import words_on

LINKS = '<a href="https://example.org/a">A</a> <a href="https://example.org/b">B</a>'


def ended(run, clicked=(), **others):
    """Ends a run as sent to all but `others`, which gives a chat id for each `state__reason`."""
    planning.complete(fresh(run))
    run.deliveries.update(state="sent", at=clock.now())
    for outcome, chat_id in others.items():
        state, reason = outcome.split("__")
        run.deliveries.filter(chat_id=chat_id).update(state=state, reason=reason)
    Run.objects.filter(pk=run.pk).update(sent=run.deliveries.filter(state="sent").count())
    lifecycle.end_if_done(fresh(run))
    for person in run.bot.subscribers.filter(chat_id__in=clicked):
        for link in run.links.all():
            clicks.record(link, person.pk)
    return fresh(run)


def follow_up(client, run, group, **form):
    client.post(address(run, "follow_up", group=group), form)
    return Campaign.objects.latest("pk")


def audience(campaign):
    people = selection.recipients(campaign.bot_id, versions.audience_of(campaign))
    return set(people.values_list("chat_id", flat=True))


def test_it_opens_with_the_outcome_and_rates_beside_the_usual_ones(admin, login):
    bot = make_bot(people=41)
    ended(send(make_bot(people=3), LINKS, track_clicks=True), clicked=[1, 2, 3])
    ended(send(bot, LINKS, track_clicks=True), clicked=range(1, 5), failed__refused=41)
    uncounted = ended(send(bot, LINKS, goal_event="signup"))
    run = send(bot, LINKS, track_clicks=True, goal_event="purchase")
    run = ended(run, range(1, 21), skipped__control=41)

    page = words_on(admin.get(address(run)))

    assert "Sent to 40 of 40 recipients. 1 more was held out. 20 clicked." in page
    assert "Clicked 50.0% 20 people ▲ usually 10.0% Reached goal 0.0% 0 people Unsub" in page
    assert "20 Did not click" in page and "Missed it" not in page
    assert "Clicks were not counted." in words_on(admin.get(address(uncounted)))
    assert " 41 – 0 0" in words_on(admin.get(address(uncounted.campaign)))
    assert " 40 20 0 0" in words_on(admin.get(address(run.campaign)))
    clean_up_after(days=400)
    page = words_on(login(make_staff("Manager")).get(address(run)))
    assert "Clicked 50.0% 20 people" in page and "Write to them" not in page
    assert Report(fresh(run), clock.now()).response_chart.series[0].values[-1] == 20


def test_clicks_and_goals_are_charted_by_person_on_the_readers_clock(bot, admin):
    run = ended(send(bot, LINKS, track_clicks=True, goal_event="purchase"), clicked=[1, 2, 3])
    began = datetime(2026, 3, 1, 9, 20, tzinfo=UTC)
    Run.objects.update(started_at=began, ended_at=began)
    for chat_id, later in {1: timedelta(hours=1), 2: timedelta(days=40), 3: None}.items():
        Click.objects.filter(subscriber__chat_id=chat_id).update(first_at=later and began + later)
    row = run.deliveries.get(chat_id=1)
    credit = {
        "delivery": row,
        "subscriber": row.subscriber,
        "name": "purchase",
        "after_click": True,
        "value": 5,
    }
    for hours in (7, 30):
        GoalCredit.objects.create(run=run, at=began + timedelta(hours=hours), **credit)
    Bot.objects.update(currency="EUR")
    admin.cookies["browser_zone"] = "Asia/Kolkata"

    page = words_on(admin.get(address(run)))

    assert "1 Mar 12:00 0 0 1 Mar 18:00 1 0 2 Mar 00:00 1 1" in page
    assert "3 clicked. 1 reached the goal, worth 10" in page and "EUR" in page
    assert "Later 2 1" in page and "Clicks whose time is not known are left out." in page


@pytest.mark.parametrize("waits", [False, True])
def test_while_it_sends_it_ends_when_the_confirmation_said(admin, monkeypatch, waits):
    monkeypatch.setattr(large_runs, "LARGE", 1)
    bot, now = make_bot(people=60, rate=1), clock.now()
    if waits:
        quiet = {"quiet_from": now - timedelta(hours=1), "quiet_until": now + timedelta(hours=2)}
        Bot.objects.update(**{name: at.time() for name, at in quiet.items()})
    campaign = make_campaign(fresh(bot))
    promised = forecast.of(versions.draft(campaign)).duration
    run = start(campaign)
    planning.complete(fresh(run))

    report = Report(fresh(run), clock.now())

    assert abs(report.time_left - promised) < timedelta(seconds=10) < promised
    assert report.sending_chart.series[-1].values[-1] == 60
    assert "Ends in about" in words_on(admin.get(address(run)))
    runs.pause(run, OPERATOR)
    assert "Ends in about" not in words_on(admin.get(address(run)))


@pytest.mark.any_database
def test_a_large_runs_page_asks_for_its_chart_and_groups_afterwards(bot, admin, monkeypatch):
    monkeypatch.setattr(large_runs, "LARGE", 3)
    run = ended(send(bot, LINKS, track_clicks=True), clicked=[1])

    first = admin.get(address(run)).text
    then = admin.get(address(run), headers={"HX-Request": "true"}).text

    for words in ("Did not click", "Clicks and goals over time"):
        assert (words in first, words in then) == (False, True)
    assert ("hx-get" in first, "hx-get" in then) == (True, False)


def test_each_group_opens_its_people_and_becomes_a_drafts_audience(admin):
    bot = make_bot(people=9)
    campaign = make_campaign(bot, LINKS, track_clicks=True, goal_event="purchase")
    ended(start(campaign), clicked=[2])
    others = {"failed__refused": 5, "skipped__capped": 6, "skipped__control": 7}
    run = ended(start(campaign), [1], unknown__no_answer=8, skipped__left_topic=9, **others)
    buyer = bot.subscribers.get(chat_id=3)
    buyer.activity.create(bot=bot, name="purchase", at=clock.now())
    expected = {
        "sent": {1, 2, 3, 4},
        "clicked": {1},
        "not_clicked": {2, 3, 4},
        "no_goal": {1, 2, 4},
        "missed": {5, 6},
    }

    assert dict(Report(run, clock.now()).groups) == {g: len(ids) for g, ids in expected.items()}
    for group, chat_ids in expected.items():
        listed = admin.get(address(Delivery, run=run.pk, group=group)).context["cl"].result_list
        assert {row.chat_id for row in listed} == audience(follow_up(admin, run, group)) == chat_ids
    ended(start(follow_up(admin, run, "missed", copies="on")), skipped__capped=6)
    assert audience(follow_up(admin, run, "missed")) == {6}


@pytest.mark.any_database
def test_a_follow_up_follows_its_people_until_clean_up_and_then_says_so(admin, login):
    bot = make_bot(people=4)
    topic, people = bot.tags.create(name="news"), list(bot.subscribers.order_by("chat_id"))
    change(add=[(person.pk, topic.pk) for person in people])
    campaign = make_campaign(bot, LINKS, track_clicks=True)
    campaign.tags.add(topic)
    run = ended(start(campaign))
    page = address(run, "follow_up", group="not_clicked")
    assert "written to now: 4." in words_on(admin.get(page))
    assert login(make_staff("Viewer")).post(page).status_code == 403
    draft = follow_up(admin, run, "not_clicked", copies="on")

    clicks.record(run.links.first(), people[0].pk)
    change(remove=[(person.pk, topic.pk) for person in people[1:3]])
    left = {"kind": ConsentEvent.Kind.TOPIC_OFF, "subject": subject_of(topic.pk)}
    people[1].events.create(at=clock.now(), route=Route.BOT, **left)

    assert (audience(draft), draft.first_part.text) == ({3, 4}, campaign.first_part.text)
    clean_up_after(days=400)
    with pytest.raises(Refusal, match=f"run {run.pk}, which has been cleaned up"):
        start(draft)
    assert "have been cleaned up" in words_on(login(make_staff("Editor")).get(page, follow=True))


@pytest.mark.postgresql_only
def test_those_who_missed_it_get_it_once(bot, admin, worker):
    bot.telegram.configure(chats={2: {"state": "no_rights"}})
    run = settled(send(bot))
    bot.telegram.configure(chats={2: {"state": "open"}})

    settled(start(follow_up(admin, run, "missed", copies="on")))
    recall = settled(amendments.recall(run, "key", OPERATOR)[0])

    assert bot.telegram.count() == 3 and len(bot.telegram.chat(2)) >= 1
    page = words_on(admin.get(address(recall)))
    assert "Deleted from 2 of 2 chats." in page and "What next?" not in page


def test_a_retry_leaves_out_whoever_a_follow_up_has_reached(bot, admin):
    run = ended(send(bot), failed__refused=1, failed__no_rights=2, failed__throttled=3)
    second = start(follow_up(admin, run, "missed", copies="on"))
    assert not runs.can_retry(run)  # they are waiting for it
    second = ended(second, failed__refused=2, failed__no_rights=3)
    ended(start(follow_up(admin, second, "missed", copies="on")), failed__refused=3)

    assert runs.retry(run, OPERATOR) == 1
    assert run.deliveries.get(state="pending").chat_id == 3
    assert runs.retry(second, OPERATOR) == 0
    assert audience(follow_up(admin, second, "missed")) == set()
    run.deliveries.filter(chat_id=1).update(state="unknown", reason="restored")
    assert runs.resend_unknown(run, OPERATOR, clock.now()) == 0


def test_a_follow_up_yields_to_a_retry_that_came_while_it_was_planned(bot, admin):
    run = ended(send(bot), failed__refused=1)
    second = start(follow_up(admin, run, "missed", copies="on"))
    planning.complete(fresh(second))
    run.deliveries.filter(chat_id=1).update(state="sent", reason="")

    assert not Hand(bot).claim()
    assert second.deliveries.values_list("state", "reason").get() == ("skipped", "not_in_audience")


def test_whoever_got_another_direct_message_of_the_day_did_not_miss_it(bot, admin):
    offer = published(bot)
    for chat_id in (1, 1, 2):
        message(offer, chat_id, order="A")
    run = offer.runs.get()
    run.deliveries.update(state="failed", reason="refused")
    run.deliveries.filter(pk=run.deliveries.earliest("pk").pk).update(state="sent", reason="")
    Run.objects.update(sent=1)

    assert "Sent 1 of this day's 3 messages." in words_on(admin.get(address(run)))
    assert audience(follow_up(admin, run, "missed")) == {2}


def test_find_a_recipient_puts_an_exact_match_first(admin):
    bot = make_bot(people=5)
    names = [("Bo", "", "ann"), ("Ann", "", ""), ("Ann", "Lee", ""), ("Joanna", "", "jo")]
    for chat_id, (first, last, username) in enumerate([*names, ("Annika", "", "")], 1):
        row = bot.subscribers.filter(chat_id=chat_id)
        row.update(first_name=first, last_name=last, username=username, subscribed=chat_id < 5)
    run = ended(send(bot))

    page = admin.get(address(Delivery, run=run.pk, q="ANN"))

    assert [row.chat_id for row in page.context["cl"].result_list] == [1, 2, 3, 4]
    assert "@jo" in words_on(page) and page.context["cl"].filter_form.lookup.is_folded
    page = admin.get(address(Delivery, run=run.pk, q="annika"))
    assert not page.context["cl"].filter_form.lookup.is_folded
