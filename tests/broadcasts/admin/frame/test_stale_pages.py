"""A page that was opened before somebody else's change, and is saved after it."""

from functools import partial

import pytest
from django.test import Client

from broadcasts.models import FormKey
from broadcasts.runtime.admin_urls import address
from tests.harness.at_once import at_once
from tests.harness.data import fresh, make_campaign, make_staff
from tests.harness.furniture import furnished
from tests.harness.tab import Tab


def test_an_older_tab_keeps_the_new_price_and_the_tag(bot, admin):
    campaign, tag = make_campaign(bot, "Only 10"), bot.tags.create(name="vip")
    older = Tab(admin, address(campaign))
    Tab(admin, address(campaign)).save(text="Only 12", tags=tag.pk)

    older.save(name="Spring")

    assert older.changes == ["Message: Only -10 +12", "Tags: +vip"]
    assert fresh(campaign).name == "News"

    older.save()

    assert (fresh(campaign).name, campaign.first_part.text, campaign.tags.get()) == (
        "Spring",
        "Only 12",
        tag,
    )


def test_a_subscriber_keeps_what_they_chose_in_the_bot(bot, admin):
    subscriber = bot.subscribers.first()
    topic, vip = bot.tags.create(name="news", public=True), bot.tags.create(name="vip")
    tab = Tab(admin, address(subscriber))
    bot.subscribers.update(language="de", time_zone="Europe/Berlin")
    subscriber.tags.add(topic)

    tab.save(last_name="Sample", tags=vip.pk)
    assert len(tab.changes) == 3 and fresh(subscriber).last_name == ""
    tab.save()

    assert (fresh(subscriber).language, subscriber.time_zone) == ("de", "Europe/Berlin")
    assert (subscriber.last_name, set(subscriber.tags.all())) == ("Sample", {topic, vip})


@pytest.mark.any_database
def test_when_both_changed_a_field_the_typed_text_stays_and_the_other_is_shown(bot, admin):
    campaign = make_campaign(bot, "Only 10")
    older = Tab(admin, address(campaign))
    Tab(admin, address(campaign)).save(text="Only 12")

    older.save(text="Only 9")
    assert (older.changes, campaign.first_part.text) == (["Message: Only -12 +9"], "Only 12")

    older.save()
    assert campaign.first_part.text == "Only 9"


@pytest.mark.any_database
def test_the_same_change_twice_and_a_change_outside_the_form_are_no_obstacle(bot, admin):
    subscriber = bot.subscribers.first()
    tab = Tab(admin, address(subscriber))
    bot.subscribers.update(last_name="Sample", subscribed=False)

    tab.save(last_name="Sample", source="fair")

    assert (fresh(subscriber).source, subscriber.subscribed) == ("fair", False)


@pytest.mark.any_database
def test_rows_that_came_and_went_meanwhile_are_merged_with_the_typed_ones(bot, admin):
    campaign = make_campaign(bot)
    add = partial(campaign.first_part.buttons.create, value="https://example.org")
    untouched, edited, _kept = add(label="Untouched"), add(label="Edited"), add(label="Kept")
    tab = Tab(admin, address(campaign))
    untouched.delete()
    edited.delete()
    add(label="Theirs")

    tab.add_row("buttons", label="Mine", kind="url", row=1, value="https://example.org")
    tab.save(**{"buttons-1-label": "Edited again"})
    assert len(tab.changes) == 3 and campaign.first_part.buttons.count() == 2
    tab.save()

    labels = campaign.first_part.buttons.values_list("label", flat=True)
    assert sorted(labels) == ["Edited again", "Kept", "Mine", "Theirs"]


@pytest.mark.any_database
def test_a_segments_conditions_are_shown_in_words(admin):
    segment = furnished("fair").segment
    tab = Tab(admin, address(segment))
    segment.conditions[0]["value"] = "shop"
    segment.save()

    tab.save(name="Visitors")

    assert tab.changes == ["Conditions: Source is -“fair” +“shop”"]


@pytest.mark.parametrize(
    ("kind", "field"),
    [("campaign", "name"), ("schedule", "lateness_minutes"), ("user", "first_name")],
)
def test_of_saves_at_one_moment_one_wins(login, kind, field):
    user = make_staff()
    row = getattr(furnished("Sample"), kind, user)
    tabs = {str(n): Tab(login(user), address(row)) for n in (11, 12, 13)}

    answers = at_once(*(partial(tab.save, **{field: value}) for value, tab in tabs.items()))

    winners = [
        value for value, answer in zip(tabs, answers, strict=True) if answer.has_header("Location")
    ]
    assert winners == [str(getattr(fresh(row), field))]


@pytest.mark.any_database
def test_the_words_of_a_deleted_campaign_can_be_copied(bot, admin):
    campaign = make_campaign(bot)
    tab = Tab(admin, address(campaign))
    campaign.delete()

    answer = tab.save(text="An hour's <b>work</b>")

    assert answer.status_code == 404 and "&lt;b&gt;work&lt;/b&gt;" in answer.text


@pytest.mark.any_database
def test_putting_work_back_saves_nothing_and_shows_no_errors(bot, admin):
    tag = bot.tags.create(name="old")
    for name in ("new", ""):
        tab = Tab(admin, address(tag))
        answer = tab.save(name=name, _put_back="")
        assert tab.fields["name"] == [name] and "errorlist" not in answer.text

    assert admin.post(address(tag, "delete"), {"_put_back": ""}).status_code == 200
    assert fresh(tag).name == "old" and not FormKey.objects.exists()


@pytest.mark.any_database
def test_after_a_login_a_button_leads_to_its_page_and_an_old_token_is_explained(bot, login):
    campaign, client = make_campaign(bot), Client(enforce_csrf_checks=True)
    page = {"Referer": f"http://testserver{address(campaign)}"}

    led_to = client.post(address(campaign, "archive"), headers=page).url
    assert led_to == f"/admin/login/?next={address(campaign)}"

    client.cookies = login(make_staff()).cookies
    answer = client.post(address(campaign, "archive"), headers=page)
    assert answer.status_code == 403 and "what you typed is still there" in answer.text
    assert not fresh(campaign).archived
