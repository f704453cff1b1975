"""The "When" of a campaign's page, and the confirmation that every time goes through."""

import re
from datetime import UTC, datetime, timedelta
from html import unescape
from unittest.mock import patch

import pytest

from broadcasts.campaigns import templates
from broadcasts.models import Approval, Campaign, Run, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot
from tests.harness.data import fresh, make_bot, make_campaign, make_staff, set_text
from tests.harness.forms import confirmed, hidden_inputs, words_on
from tests.harness.tab import Tab

TEN, NOON = (datetime(2040, 2, 3, hour, tzinfo=UTC) for hour in (10, 12))


def later(moment):
    return {"when": "later", "at": f"{moment:%Y-%m-%dT%H:%M}"}


def schedule_for(client, campaign, moment):
    return confirmed(client, Tab(client, address(campaign)).save(**later(moment), _send=""))


def times():
    return [schedule.next_due_at for schedule in Schedule.objects.order_by("pk")]


def text_to_send(campaign):
    return fresh(campaign).published.message["variants"][""]["text"]


@pytest.fixture
def scheduled(bot, admin):
    schedule_for(admin, campaign := make_campaign(bot, "Old"), TEN)
    return campaign


def test_a_new_post_is_named_and_scheduled_in_the_planners_zone(bot, admin):
    admin.cookies["chosen_zone"] = "Europe/Berlin"
    tab = Tab(admin, address(Campaign, "add", bot=bot.pk, at="2040-02-03"))
    assert (tab.fields["when"], tab.fields["at"]) == (["later"], ["2040-02-03T09:00"])

    asked = tab.save(text="<b>Fresh</b> bread", at="2040-02-03T11:00", _send="")
    shown = words_on(admin.get(asked.url))
    assert "(Europe/Berlin) · Fri 10:00 for the bot (UTC)" in shown
    assert "3 Recipients" in shown and not times()

    confirmed(admin, asked)
    campaign = Campaign.objects.get()
    assert (times(), campaign.name, campaign.planned_at) == ([TEN], "Fresh bread", None)


@pytest.mark.any_database
def test_those_who_wait_for_their_local_time_are_not_said_to_have_quiet_hours(bot, admin):
    bot.subscribers.filter(chat_id=1).update(time_zone="Asia/Tokyo")
    tab = Tab(admin, address(make_campaign(bot)))
    asked = tab.save(**later(TEN), local_time="on", _send="")
    assert "2 Sent later, at their own local time" in words_on(admin.get(asked.url))


def test_a_name_follows_the_first_words_until_one_is_given(bot, admin):
    page = Tab(admin, address(Campaign, "add")).save(text="One").url
    for typed, name in [({"text": "Two"}, "Two"), ({"name": "A"}, "A"), ({"text": "Six"}, "A")]:
        Tab(admin, page).save(**typed)
        assert Campaign.objects.get().name == name


@pytest.mark.any_database
@pytest.mark.parametrize("button", [{"_send": ""}, {}])
def test_another_time_moves_the_post(admin, scheduled, button):
    asked = Tab(admin, address(scheduled)).save(**later(NOON), **button)
    assert "This takes the place of" in words_on(admin.get(asked.url)) and times() == [TEN]
    confirmed(admin, asked)
    assert times() == [NOON]


@pytest.mark.any_database
def test_two_tabs_make_one_schedule(bot, admin):
    campaign = make_campaign(bot)
    pages = [Tab(admin, address(campaign)).save(**later(at), _send="").url for at in (TEN, NOON)]
    forms = [hidden_inputs(admin.get(page)) for page in pages]

    admin.post(pages[0], forms[0])
    again = admin.post(pages[1], forms[1])
    assert "This takes the place of" in words_on(again) and times() == [TEN]
    admin.post(pages[1], hidden_inputs(again))
    assert times() == [NOON]


@pytest.mark.any_database
def test_now_takes_the_place_of_a_single_time(admin, scheduled):
    asked = Tab(admin, address(scheduled)).save(when="now", _send="")
    assert "It goes now, and not on" in words_on(admin.get(asked.url))
    confirmed(admin, asked)
    assert (times(), Run.objects.count()) == ([], 1)


@pytest.mark.any_database
@pytest.mark.parametrize("typed", [{"when": "now"}, later(NOON)])
def test_a_post_that_went_while_it_was_being_moved_is_asked_about_again(admin, scheduled, typed):
    page = Tab(admin, address(scheduled)).save(**typed, _send="").url
    form = hidden_inputs(admin.get(page))
    with patch.object(clock, "now", return_value=TEN + timedelta(seconds=1)):
        firing.fire(Schedule.objects.get().pk)

    assert "will get it twice" in words_on(admin.post(page, form))
    assert (times(), Run.objects.count()) == ([None], 1)


def test_a_further_time_says_that_people_get_it_again(admin, scheduled):
    asked = Tab(admin, address(Schedule, "add", campaign=scheduled.pk)).save(**later(NOON))
    assert "the same people will get it again" in words_on(admin.get(asked.url))
    confirmed(admin, asked)
    assert times() == [TEN, NOON]


@pytest.mark.any_database
def test_an_ended_one_off_shows_and_sends_the_present_text(admin, scheduled):
    with patch.object(clock, "now", return_value=TEN + timedelta(seconds=1)):
        firing.fire(Schedule.objects.get().pk)
    set_text(scheduled, "Newer")

    asked = Tab(admin, address(Schedule.objects.get())).save(**later(NOON))
    assert "Newer" in words_on(admin.get(asked.url))
    confirmed(admin, asked)
    assert (times(), text_to_send(scheduled)) == ([NOON], "Newer")


@pytest.mark.any_database
def test_saving_a_scheduled_post_asks_whether_to_use_the_changes(admin, scheduled):
    asked = Tab(admin, address(scheduled)).save(text="Newer")
    assert "Use these changes Keep them as a draft" in words_on(admin.get(asked.url))
    assert text_to_send(scheduled) == "Old"
    confirmed(admin, asked)
    assert (times(), text_to_send(scheduled)) == ([TEN], "Newer")


@pytest.mark.parametrize(("query", "text"), [("", "Newer"), ("&version=published", "Old")])
def test_a_move_can_use_or_leave_the_changes(admin, scheduled, query, text):
    page = Tab(admin, address(scheduled)).save(text="Newer", **later(NOON)).url + query
    admin.post(page, hidden_inputs(admin.get(page)))
    assert (times(), text_to_send(scheduled)) == ([NOON], text)


@pytest.mark.any_database
def test_a_past_time_returns_to_the_page_with_what_was_typed(bot, admin):
    asked = Tab(admin, address(make_campaign(bot))).save(
        when="later", at="2020-01-01T10:00", _send=""
    )
    page = admin.get(asked.url, follow=True).text
    assert "is in the past" in page and 'value="2020-01-01T10:00"' in page and not times()


@pytest.mark.any_database
def test_a_rule_survives_a_button_that_saves(bot, admin):
    tab = Tab(admin, address(make_campaign(bot)))
    page = tab.save(when="later", kind="weekly", weekdays=["1", "3"], _then="add_part").url
    confirmed(
        admin, Tab(admin, page).save(_send="", **{f"part{page.rpartition('-')[2]}-text": "2"})
    )
    assert Schedule.objects.get().next_due_at.isoweekday() in (1, 3)


@pytest.mark.any_database
def test_an_editor_plans_and_the_approver_sees_it_and_a_sender_confirms(bot, admin, login):
    Bot.objects.update(requires_approval=True)
    campaign, editor = make_campaign(bot), login(make_staff("Editor"))
    older = Tab(editor, address(campaign))
    Tab(editor, address(campaign)).save(**later(TEN), _then="request_approval")
    older.save()
    assert (fresh(campaign).planned_at, times()) == (TEN, [])

    request = address(Approval.objects.get())
    assert "Planned for Friday" in words_on(admin.get(request))
    admin.post(request, {"_approve": ""})
    confirmed(admin, Tab(admin, address(campaign)).save(_send=""))
    assert (fresh(campaign).planned_at, times()) == (None, [TEN])


def test_the_day_is_kept_while_a_bot_is_chosen(bot, admin):
    make_bot()
    page = admin.get(address(Campaign, "add", at="2040-02-03")).text
    assert f"?at=2040-02-03&amp;bot={bot.pk}" in page


def target(page, attribute, part):
    return unescape(re.search(f'{attribute}="([^"]*{part}[^"]*)"', page.text)[1])


def skip(client):
    page = address(Schedule.objects.get(), "skip", due=TEN.isoformat(), view="month")
    return client.post(page, follow=True)


@pytest.mark.any_database
def test_a_skip_on_the_calendar_is_reported_and_can_be_undone(admin, scheduled):
    page = skip(admin)
    assert "will not go on" in page.text and times() == [None]
    admin.post(target(page, "formaction", "unskip"))
    assert times() == [TEN]


@pytest.mark.any_database
@pytest.mark.parametrize("moment", [TEN, NOON])
def test_a_new_time_takes_the_place_of_a_skipped_one(admin, scheduled, moment):
    undo = target(skip(admin), "formaction", "unskip")
    schedule_for(admin, scheduled, moment)
    admin.post(undo)
    assert times() == [moment]


@pytest.mark.any_database
def test_an_old_tab_keeps_a_move(admin, scheduled):
    older = Tab(admin, address(scheduled))
    schedule_for(admin, scheduled, NOON)
    confirmed(admin, older.save(text="Newer", _send=""))
    assert (times(), text_to_send(scheduled)) == ([NOON], "Newer")


@pytest.mark.parametrize("button", [{"_send": ""}, {}])
def test_an_old_tab_says_that_the_post_has_been_sent(admin, scheduled, button):
    older = Tab(admin, address(scheduled))
    with patch.object(clock, "now", return_value=TEN + timedelta(seconds=1)):
        firing.fire(Schedule.objects.get().pk)
    page = admin.get(older.save(text="Newer", **button).url).text
    assert "has already been sent" in page and f'href="{address(Run.objects.get())}"' in page


@pytest.mark.any_database
@pytest.mark.parametrize("moment", [TEN, NOON])
def test_going_back_from_a_move_says_that_the_old_time_stands(admin, scheduled, moment):
    asked = admin.get(Tab(admin, address(scheduled)).save(**later(moment), _send="").url)
    page = admin.get(target(asked, "href", "when=later")).text
    assert ("Not confirmed yet. It still goes on" in page) == (moment == NOON)


def test_the_question_about_changes_gives_the_next_time(admin, scheduled):
    shown = words_on(admin.get(Tab(admin, address(scheduled)).save(text="Newer").url))
    assert "If you confirm" in shown and re.search("Next .*10:00", shown)


@pytest.mark.any_database
def test_the_day_is_kept_while_a_template_is_chosen(bot, admin):
    templates.keep(make_campaign(bot), "Sale", OPERATOR)
    page = admin.get(address(Campaign, "add", bot=bot.pk, at="2040-02-03"))
    page = admin.get(target(page, "href", re.escape(address(bot, "templates"))))
    started = admin.post(target(page, "action", "template="))
    assert Tab(admin, started.url).fields["at"] == ["2040-02-03T09:00"]
