"""Groups and channels: choosing them, the bot's rights there, and their members."""

import io
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from python_calamine import CalamineWorkbook

from broadcasts.campaigns import campaigns, defaults
from broadcasts.composing import versions
from broadcasts.features.channels import checks, groups, maintenance
from broadcasts.features.overview import headlines, workbook
from broadcasts.features.overview.figures import Overview
from broadcasts.features.overview.periods import Period
from broadcasts.models import Campaign, Schedule
from broadcasts.reporting import forecast, rates
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.sending import planning, supergroups
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import clock, selection
from subscribers.errors import Refusal
from subscribers.models import Channel, Route, Subscriber
from tests.harness.aiogram_models import checked_requests
from tests.harness.automations import automation, give, go_on
from tests.harness.by_hand import Hand, hear
from tests.harness.data import (
    add_people,
    fresh,
    make_bot,
    make_campaign,
    make_staff,
    outcomes,
    settled,
    start,
)
from tests.harness.posts import as_far_as_it_goes

NEWS, INSIDERS, CLUB = -1_001_000_000_001, -1_001_000_000_002, -50
CHATS = {
    NEWS: {"type": "channel", "name": "Daily", "username": "sample_news", "members": 5000},
    INSIDERS: {"type": "channel", "name": "Insiders", "members": 300},
    CLUB: {"type": "group", "name": "Club", "members": 20},
}
NO_ROWS = {
    f"{rows}-{count}_FORMS": 0
    for rows in ("translations", "buttons", "attachments")
    for count in ("TOTAL", "INITIAL")
}


def outlet():
    bot = make_bot(people=2, updates="poll")
    bot.telegram.configure(chats=CHATS)
    return bot, *(groups.add(bot, str(chat_id), None, OPERATOR) for chat_id in CHATS)


def only_to(bot, *chats, **fields):
    campaign = make_campaign(bot, only_channels=True, matching_channels=False, **fields)
    campaign.channels.set(chats)
    return campaign


def reached(campaign):
    audience = versions.audience_of(fresh(campaign))
    return set(selection.recipients(campaign.bot_id, audience).values_list("chat_id", flat=True))


def test_the_admin_sends_to_a_channel_only_if_it_is_chosen(admin):
    bot, news, _insiders, _club = outlet()
    form = {"text": "Hi {{ first_name }}", **NO_ROWS}
    admin.post(address(Campaign, "add"), form)
    campaign = bot.campaigns.get()
    assert reached(campaign) == {1, 2}

    campaign.excluded_tags.add(tag := bot.tags.create(name="quiet"))
    tag.subscribers.add(news, bot.subscribers.get(chat_id=2))
    admin.post(address(campaign), form | {"channels": news.pk, "excluded_tags": tag.pk})
    assert reached(campaign) == {1, NEWS}

    form |= {"channels": news.pk, "only_channels": "on"}
    admin.post(address(campaign), form)
    assert reached(campaign) == {NEWS}
    counts = admin.post(address(Campaign, "preview", campaign=campaign.pk, count=1), form).text
    assert "Only Daily" in counts and "Members: 5,000" in counts
    assert (
        "has no first name"
        in admin.post(address(Campaign, "preview", campaign=campaign.pk), form).text
    )
    assert (
        "no first name"
        not in admin.post(
            address(Campaign, "preview", campaign=campaign.pk), {"text": form["text"], **NO_ROWS}
        ).text
    )


@pytest.mark.any_database
def test_a_stored_campaign_keeps_its_groups_and_says_so(admin):
    bot, *_chats = outlet()
    stored = make_campaign(bot, link_preview=False)
    before = versions.draft(stored)
    form = {"text": "Hello", "name": "News", "matching_channels": "on", **NO_ROWS}

    assert 'id="id_matching_channels" checked' in admin.get(address(stored)).text
    admin.post(address(stored), form)

    assert before.audience == {} and versions.digest_of(fresh(stored)) == before.digest
    assert reached(stored) == {1, 2, *CHATS}
    counts = admin.post(address(Campaign, "preview", campaign=stored.pk, count=1), form).text
    assert "All subscribers, and every channel and group that matches" in counts
    service = defaults.create_campaign(bot, OPERATOR, service=True)
    assert versions.audience_of(service) == {}


@pytest.mark.any_database
def test_the_api_lists_them_and_a_draft_names_them(db, client):
    bot, *_chats = outlet()
    key = api_keys.create("Shop", [bot], list(api_keys.SCOPES), Actor(Route.ADMIN, make_staff()))[1]
    headers = {"Authorization": f"Bearer {key}"}

    def call(method, path, body=None):
        ask = getattr(client, method)
        return ask(f"/api/v1{path}", body, content_type="application/json", headers=headers).json()

    items = call("get", f"/bots/{bot.username}/channels")["items"]
    listed = [(each["chat_id"], each["title"], each["members"]) for each in items]
    assert listed == [(NEWS, "Daily", 5000), (INSIDERS, "Insiders", 300), (CLUB, "Club", 20)]
    made = call("post", f"/bots/{bot.username}/campaigns", {"text": "Hello"})
    campaign, path = bot.campaigns.get(), f"/campaigns/{made['id']}"
    assert reached(campaign) == {1, 2, *CHATS}

    call("patch", path, {"channels": ["@Sample_News", CLUB], "only_channels": True})
    call("put", path, call("get", path)["draft"])
    call("put", path, {"text": "Changed"})
    assert reached(campaign) == {NEWS, CLUB}
    assert "no group or channel 1" in str(call("patch", path, {"channels": [1]}))
    overview = call("get", f"/bots/{bot.username}/overview")
    assert (overview["audience"]["at_end"], overview["channels"][0]["at_end"]) == (2, 5000)


def test_a_group_stays_chosen_as_a_supergroup(db):
    bot, _news, _insiders, club = outlet()
    add_people(bot, [new_id := -(10**12) - 50], chat_type="group")
    both = [only_to(bot, chat) for chat in (club, bot.subscribers.get(chat_id=new_id))]
    for campaign in both:
        campaigns.publish(versions.draft(campaign), OPERATOR)
    bot.telegram.configure(chats={CLUB: {"migrated_to": new_id}})

    checks.check(club)

    for campaign in map(fresh, both):
        assert reached(campaign) == {new_id}
        assert fresh(campaign.published).audience["chats"] == [club.pk]
        assert campaign.published.digest == versions.digest_of(campaign)


def test_a_lost_right_needs_attention_before_the_post_is_due(admin):
    bot, news, insiders, _club = outlet()
    campaign, now = only_to(bot, news), clock.now()
    rule = Rule(ZoneInfo("UTC"), at=now + timedelta(minutes=30))
    schedules.save(Schedule(campaign=campaign), rule, OPERATOR)
    bot.telegram.configure(chats={NEWS: {"rights": {"can_post_messages": False}}})
    assert "may not post" not in admin.get("/admin/").text
    assert not checks.due(now).exists() and news in checks.due(now + timedelta(minutes=2))

    checks.check(news)

    calendar = address(Schedule, "calendar", day=rule.at.date())
    for page in ("/admin/", calendar, address(Channel(pk=news.pk))):
        assert "may not post" in admin.get(page).text, page
    assert "Daily" in forecast.of(fresh(campaign).published).warnings[0]
    with pytest.raises(Refusal, match="cannot post in “Daily”"):
        start(campaign)
    run = start(only_to(bot, news, insiders))
    planning.complete(run)
    assert "“Daily” was chosen, but left out" in admin.get(address(run)).text

    bot.telegram.configure(chats={NEWS: {"rights": {}}})
    admin.post(address(Channel(pk=news.pk), "check_now"))
    assert reached(campaign) == {NEWS} and "may not post" not in admin.get("/admin/").text


def test_the_month_marks_a_planned_post_and_shows_it_before_sent_ones(admin, time_machine):
    time_machine.move_to(clock.now().replace(hour=12))
    bot, news, *_others = outlet()
    only_to(bot, news, planned_at=clock.now() + timedelta(hours=1))
    for _each in range(3):
        as_far_as_it_goes(Hand(bot), start(only_to(bot, news)))
    bot.telegram.configure(chats={NEWS: {"rights": {"can_post_messages": False}}})

    checks.check(news)

    month = admin.get(address(Schedule, "calendar")).text
    assert "may not post in “Daily”" in month and "1 more</a>" in month


def test_rates_are_those_of_the_subscribers(admin):
    bot, news, _insiders, club = outlet()
    campaign = make_campaign(bot, matching_channels=False)
    campaign.channels.set([news, club])
    run = as_far_as_it_goes(Hand(bot), start(campaign))
    link = run.links.create(address="https://example.org/")
    for reader in (news, club, bot.subscribers.get(chat_id=1)):
        link.clicks.create(subscriber=reader, count=1)

    shares = {rate.measure: rate.share for rate in rates.of(fresh(run), clock.now())}

    assert (shares["clicked"], shares["unsubscribed"]) == ((1, 2), (0, 2))
    assert "Channels and groups are left out" in admin.get(address(run)).text


@pytest.mark.any_database
def test_an_automations_new_message_passes_a_tagged_channel_by(db):
    bot = make_bot(people=1)
    add_people(bot, [NEWS], chat_type="channel")
    automation(bot, "Welcome", kind="tag", tag=(tag := bot.tags.create(name="new")))

    give(bot, tag, 1, NEWS)
    go_on(Hand(bot))

    assert bot.telegram.texts() == {1: "Welcome"}


@pytest.mark.slow  # aiogram takes seconds to import
@pytest.mark.any_database
def test_aiogram_takes_the_questions_about_a_chat(db):
    with checked_requests() as names:
        outlet()
    assert {"getChat", "getChatMember", "getChatMemberCount"} <= set(names)


@pytest.mark.any_database
def test_an_update_tells_of_rights_at_once(admin):
    bot, _news, _insiders, club = outlet()
    muted = {"status": "restricted", "is_member": True, "can_send_messages": False}

    hear(
        bot,
        CLUB,
        kind="my_chat_member",
        new_chat_member=muted,
        old_chat_member={"status": "member"},
        ago=timedelta(seconds=-1),
    )

    assert not Subscriber.objects.get(pk=club.pk).last_check.can_post
    assert "may not post" in admin.get("/admin/").text


@pytest.mark.any_database
def test_they_have_a_list_and_a_page_apart_from_people(admin):
    bot, news, *_others = outlet()
    assert "Daily" not in admin.get(address(Subscriber)).text
    assert "5,000" in admin.get(address(Channel)).text
    page = admin.get(address(news), follow=True).text
    assert "Members over time" in page and "first_name" not in page and "/ban/" not in page

    own = Channel(pk=news.pk)
    admin.post(address(own), {"language": "de"})
    admin.post(address(own, "stop"))
    assert (fresh(news).language, news.first_name, news.status) == ("de", "Daily", "unsubscribed")
    assert fresh(groups.add(bot, "@sample_news", None, OPERATOR)).status == "active"


def test_a_post_is_linked_and_its_members_are_counted_apart(admin, worker):
    bot, *chats = outlet()
    campaign = make_campaign(bot, matching_channels=False)
    campaign.channels.set(chats)
    campaign.first_part.buttons.create(label="App", kind="web_app", value="https://example.org/")

    run = settled(start(campaign))

    assert outcomes(run) == dict.fromkeys([1, 2, *CHATS], "sent")
    report = admin.get(address(run)).text
    assert "Subscribers reached: 2. Channels and groups: 3. Their members: 5,320." in report
    assert "https://t.me/sample_news/1" in report and "https://t.me/c/1000000002/1" in report
    supergroups.migrate(bot, CLUB, -(10**12) - 50)
    assert admin.get(address(run)).text.count("Open in Telegram") == 2

    maintenance.keep_reach(run)
    run.deliveries.all().delete()
    overview = Overview([bot], Period.of_days(7, clock.now().date()))
    figures = {each.label: each.figure for each in headlines.of(overview)}
    assert (figures["Messages sent"], figures["Members reached"]) == ("2", "5,320")
    book = CalamineWorkbook.from_filelike(io.BytesIO(workbook.of(overview)))
    assert book.get_sheet_by_name("Channels and groups").to_python()[1] == [
        "Daily",
        "Channel",
        "",
        5000,
    ]
