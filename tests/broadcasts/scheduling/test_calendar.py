"""The calendar, in the admin and through the API."""

import html
import re
from zoneinfo import ZoneInfo

import pytest
from django.template.loader import render_to_string

from broadcasts.campaigns import plans
from broadcasts.models import Campaign, Delivery, Part, Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import outlook, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team import approvals
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot
from tests.harness.api import caller
from tests.harness.calendars import BERLIN, berlin, marked, short
from tests.harness.data import fresh, make_bot, make_campaign, make_staff, send, start
from tests.harness.forms import words_on

DAILY = "0 9 * * *"


@pytest.fixture
def as_role(move_to, login):
    def client(role=None):
        logged_in = login(make_staff(role))
        logged_in.cookies["browser_zone"] = "Europe/Berlin"
        return logged_in

    return client


def page(name="calendar", **query):
    return address(Schedule, name, **query)


def test_the_api_lists_every_state_in_order_and_moves_one(bot, plan, wake):
    schedule, by_hand = plan(cron=DAILY), send(bot)
    draft = make_campaign(bot)
    plans.set_time(draft, berlin("2031-03-04 12:00"), OPERATOR)
    plan(campaign=make_campaign(make_bot(people=1)), cron=DAILY)
    wake(schedule, "2031-03-03 09:00", finish=False)
    Run.objects.filter(pk=by_hand.pk).update(state="finished")
    call, one = caller(bot), f"POST /schedules/{schedule.pk}"
    move = {"from": "2031-03-05T08:00:00Z", "to": "2031-03-05T15:00:00+01:00"}

    assert call(f"{one}/skip", {"at": "2031-03-04T08:00:00Z"}).status_code == 200
    assert call(f"{one}/move", move).status_code == 200
    assert "go out again" in call(f"{one}/move", move | {"from": "2031-03-03T08:00:00Z"}).text
    path = f"GET /bots/{bot.username}/calendar?since=2031-03-01T00:00:00Z&until="
    items = call(path + "2031-03-06T08:00:00Z").json()["items"]

    assert [(i["at"][5:16], i["state"], i["schedule_id"], i["run_id"]) for i in items] == [
        ("03-01T11:00", "sent", None, by_hand.pk),
        ("03-02T08:00", "missed", schedule.pk, None),
        ("03-03T08:00", "sending", schedule.pk, schedule.campaign.runs.get().pk),
        ("03-04T08:00", "skipped", schedule.pk, None),
        ("03-04T11:00", "planned", None, None),
        ("03-05T14:00", "scheduled", schedule.pk, None),
    ]
    assert call(path + "2031-02-01T00:00:00Z").status_code == 422


@pytest.mark.any_database
def test_a_period_with_too_much_says_where_the_rest_begins(bot, plan):
    plan(cron="* * * * *")
    path, times = f"GET /bots/{bot.username}/calendar?until=2900-01-02T00:00:00Z&since=", []
    since = "2900-01-01T00:00:00Z"
    while since:
        answer = caller(bot)(path + since).json()
        times, since = times + [item["at"] for item in answer["items"]], answer["next"]

    assert len(times) == len(set(times)) == 24 * 60


@pytest.mark.any_database
def test_it_is_by_the_readers_day_with_words_authors_and_results(bot, plan, as_role):
    author = make_staff("Editor")
    late = make_campaign(bot, "<b>Good</b> night &amp; all", name="Late", created_by=author)
    schedule = plan(ZoneInfo("UTC"), campaign=late, cron="30 23 2 3 *")
    once = plan(
        campaign=make_campaign(bot, "Once only", name="Once"), at=berlin("2031-03-02 09:00")
    )
    schedules.skip(once, once.next_due_at, OPERATOR)
    send(bot, "Gone", name="Past")
    client = as_role("Viewer")

    words = words_on(client.get(page(view="list")))

    assert "12:00 Past Gone Sending · 0 of 3 sent" in words
    assert "Sunday, 2 Mar 2031 09:00 Once only Skipped" in words
    assert f"Monday, 3 Mar 2031 00:30 Late Good night & all Scheduled · {author}" in words
    assert 'draggable="true"' not in client.get(page()).text
    schedules.set_paused(schedule, True, OPERATOR)
    assert "00:30 Late" not in words_on(client.get(page(view="week", date="2031-03-03")))
    assert client.get(page(view="x", date="9999-12-31", bot="y")).status_code == 200


@pytest.mark.any_database
def test_a_day_leads_to_writing_and_requests_are_shown(bot, as_role):
    Bot.objects.update(requires_approval=True)
    for name in ("Dated", "Undated"):
        approvals.request(make_campaign(fresh(bot), "Words", name=name), OPERATOR)
    plans.set_time(Campaign.objects.get(name="Dated"), berlin("2031-03-04 12:00"), OPERATOR)

    response = as_role("Editor").get(page(bot=bot.pk))

    assert html.escape(address(Campaign, "add", at="2031-03-09", bot=bot.pk)) in response.text
    assert "at=2031-02-28" not in response.text
    assert "12:00 Dated Words Waiting for approval" in words_on(response)
    assert "Waiting for approval Undated Words" in words_on(response)


@pytest.mark.any_database
def test_an_entry_shows_what_will_go_and_a_move_can_be_undone(bot, plan, as_role):
    schedule = plan(campaign=make_campaign(bot, "Agreed words"), cron=DAILY)
    Part.objects.update(text="Half-written")
    client, key = as_role("Sender"), {"schedule": schedule.pk, "due": "2031-03-02T08:00:00+00:00"}

    words = words_on(client.get(page("entry", **key)))
    assert "Agreed words" in words and "Half-written" not in words
    assert "changes that will not go out" in words

    for bad in ("", "soon", "2031-03-30T02:30", "0001-01-01T00:00", "2031-03-01T08:00"):
        assert client.post(page("move", **key), {"to": bad}).status_code == 302
        assert short(fresh(schedule).next_due_at) == "03-02 09:00"
    moved = client.post(page("move", **key), {"to": "2031-03-02T15:00"}, follow=True)
    assert short(fresh(schedule).next_due_at) == "03-02 15:00"
    assert "no longer to come" in client.get(page("entry", **key), follow=True).text
    client.post(html.unescape(re.search('formaction="(.*?)"', moved.text)[1]))
    assert short(fresh(schedule).next_due_at) == "03-02 09:00"


@pytest.mark.any_database
def test_an_editor_moves_a_plan_but_no_schedule(bot, plan, as_role):
    schedule, draft, client = plan(cron=DAILY), make_campaign(bot, "An idea"), as_role("Editor")
    plans.set_time(draft, berlin("2031-03-04 12:00"), OPERATOR)
    to = {"to": "2031-03-05T15:00"}

    assert "An idea" in words_on(client.get(page("entry", campaign=draft.pk)))
    client.post(page("move", campaign=draft.pk), to)
    assert short(fresh(draft).planned_at) == "03-05 15:00"
    refused = client.post(page("move", schedule=schedule.pk, due="2031-03-02T08:00:00Z"), to)
    assert refused.status_code == 403


def test_runs_that_overlap_on_one_bot_are_marked(plan):
    first, second = plan(cron=DAILY), plan(cron="0 9 3 * *")
    plan(campaign=make_campaign(make_bot(people=1)), at=berlin("2031-03-02 09:00"))

    expected = [None, None, second.campaign, first.campaign, None]
    assert [item.overlaps for item in marked()[:5]] == expected


def test_people_at_the_cap_are_foreseen_from_what_went_and_what_will(bot, plan):
    Bot.objects.update(cap_per_day=1)
    tag = bot.tags.create(name="few")
    bot.subscribers.get(chat_id=1).tags.add(tag)
    few = make_campaign(bot)
    few.tags.add(tag)
    run = start(few)
    Delivery.objects.update(state="sent", at=run.started_at)
    plan(cron=DAILY)
    plan(campaign=few, at=berlin("2031-03-03 18:00"))

    assert [(short(item.at), item.capped) for item in marked()[1:5]] == [
        ("03-02 09:00", 1),
        ("03-03 09:00", 0),
        ("03-03 18:00", 1),
        ("03-04 09:00", 0),
    ]


@pytest.mark.any_database
def test_an_empty_slot_offers_to_write_its_issue(bot, plan, as_role):
    pattern = make_campaign(bot, "A pattern")
    schedule = plan(campaign=pattern, cron="0 9 * * 1", options={"needs_new_text": True})
    client, due = as_role("Editor"), "2031-03-03T08:00:00+00:00"

    words = words_on(client.get(page()))
    assert "Empty slot" in words and "A pattern" not in words
    assert words.count("Empty slot") > words.count("It is skipped unless") == 1  # the near one
    entry = client.get(page("entry", schedule=schedule.pk, due=due)).text
    client.post(html.unescape(re.search('action="([^"]*write-issue.*?)"', entry)[1]))
    schedule.issues.get().campaign.parts.update(text="This week")
    assert "This week Draft" in words_on(client.get(page()))
    assert "This week" in words_on(client.get(page("entry", schedule=schedule.pk, due=due)))


@pytest.mark.any_database
def test_a_later_hour_for_the_rule_says_that_today_would_go_again(plan, wake):
    wake(schedule := plan(cron=DAILY), "2031-03-02 09:00")

    def preview(cron):
        rule, version = Rule(BERLIN, cron=cron), schedule.campaign.published
        edited = outlook.of_edit(fresh(schedule), rule, version, clock.now())
        return render_to_string("telecast/parts/schedule_preview.html", {"outlook": edited})

    assert "would go again" in preview("0 15 * * *")
    assert "would go again" not in preview("0 8 * * *")
