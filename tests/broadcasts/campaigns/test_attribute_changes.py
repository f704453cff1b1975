"""Adding, renaming and deleting attributes, and what staff keep on a person's page."""

import pytest

from broadcasts.campaigns import attribute_changes, campaigns, runs
from broadcasts.composing import field_names, versions
from broadcasts.features.automations import actions
from broadcasts.models import AuditEntry
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import attributes, batches
from subscribers.errors import Refusal
from subscribers.models import AttributeChange
from tests.harness.api import caller, refusal
from tests.harness.automations import Question, automation, person
from tests.harness.by_hand import drained, hear
from tests.harness.data import add_people, fresh, make_bot, make_campaign, start
from tests.harness.processes import wait_for


@pytest.fixture
def bot(db):
    bot = make_bot(updates="relay", welcome_text="Hi from {{ city }}")
    attributes.register(bot, ["city"])
    add_people(bot, [1, 2, 3], attributes={"city": "Oslo", "город": "Осло"})
    return bot


@pytest.fixture
def city(bot):
    return bot.attributes.get(name="city")


@pytest.fixture
def long_list(monkeypatch):
    """The request does none of the work, and a batch is one person."""
    monkeypatch.setattr(attribute_changes, "_SECONDS_IN_REQUEST", -1)
    monkeypatch.setattr(batches, "size", lambda: 1)


def work(steps=100):
    stops = iter([False] * steps + [True])
    attribute_changes.work_on(AttributeChange.objects.get().pk, lambda: next(stops))


def values(bot, name):
    return [each.attributes.get(name) for each in bot.subscribers.order_by("chat_id")]


def test_renaming_carries_values_drafts_segments_and_automations_along(bot, city, monkeypatch):
    monkeypatch.setattr(attribute_changes, "_SECONDS_IN_REQUEST", 60)  # even on a busy machine
    condition = {"field": "attribute", "name": "city", "operator": "is", "value": "Oslo"}
    segment = bot.segments.create(name="Locals", conditions=[condition])
    draft = make_campaign(bot, 'city: {{ city | default: "city" }}')
    draft.segments.add(segment)
    draft.first_part.translations.create(language="de", text="{% if city %}Ja{% endif %}!")
    draft.first_part.buttons.create(label="{{city}}", value="https://example.org/city/{{ city }}")
    series = automation(
        bot, Question("Where?", store="city"), "In {{ city }}", kind="date", attribute="city"
    )
    api, route = caller(bot), f"PATCH /attributes/{city.pk}"
    assert (
        "“Series” sends it: switch that off"
        in api(route, {"name": "town"}).json()["errors"][0]["message"]
    )
    actions.switch_off(series, OPERATOR)

    assert api(route, {"name": "Home town"}).json() == {
        "id": city.pk,
        "name": "home_town",
        "has_typed_answers": True,
        "renaming_to": None,
        "problem": "",
    }
    assert person(bot, 1).attributes == {"home_town": "Oslo", "город": "Осло"}
    assert fresh(bot).welcome_text == "Hi from {{ home_town }}"
    assert (fresh(series).attribute, series.live_steps[0].store) == ("home_town", "home_town")
    actions.switch_on(series, OPERATOR)
    drained(start(fresh(draft)))
    (sent,) = bot.telegram.chat(1)
    assert sent["text"] == "city: Oslo"
    assert sent["buttons"] == [[{"text": "Oslo", "url": "https://example.org/city/Oslo"}]]
    assert AuditEntry.objects.filter(detail__contains="home_town", action="edit").exists()


@pytest.mark.any_database
def test_what_is_frozen_stands_in_the_way_and_nothing_goes_out_with_a_gap(bot, city):
    campaigns.publish(
        versions.draft(used := make_campaign(bot, "{{ city }}", name="Used")), OPERATOR
    )
    run = start(make_campaign(bot, "{{ city }}", name="Waiting"))
    with pytest.raises(Refusal, match=f"“Used” goes out with it.*Run {run.pk} of “Waiting”"):
        attribute_changes.rename(city, "town", OPERATOR)
    campaigns.set_archived(used, True, OPERATOR)
    drained(run)
    with pytest.raises(Refusal, match="would mean something else"):
        attribute_changes.rename(city, "true", OPERATOR)
    attribute_changes.rename(city, "town", OPERATOR)
    assert fresh(used).published is None
    with pytest.raises(Refusal, match="“city”, which has been renamed"):
        runs.retry(run, OPERATOR)


def test_a_published_segment_that_goes_first_stands_in_the_way(bot, city):
    rule = [{"field": "attribute", "name": "city", "operator": "is", "value": "Oslo"}]
    campaign = make_campaign(bot, name="Sale")
    campaign.first_segments.create(bot=bot, name="Locals", conditions=rule)
    campaigns.publish(versions.draft(campaign), OPERATOR)
    with pytest.raises(Refusal, match="“Sale” goes out with it"):
        attribute_changes.rename(city, "town", OPERATOR)


def test_on_a_long_list_the_name_in_force_always_has_every_value(bot, city, long_list):
    api = caller(bot)
    assert api(f"PATCH /attributes/{city.pk}", {"name": "town"}).json()["renaming_to"] == "town"
    work(steps=2)
    api("PUT ~/subscribers/1", {"attributes": {"city": "Rome"}})
    assert refusal(api("POST ~/attributes", {"name": "town"})) == (422, "name")
    assert (fresh(city).name, values(bot, "city")) == ("city", ["Rome", "Oslo", "Oslo"])
    work(steps=2)
    assert (fresh(city).name, values(bot, "town")) == ("town", ["Rome", "Oslo", "Oslo"])
    assert api("PUT ~/subscribers/2", {"attributes": {"city": "Lost"}}).status_code == 422
    api("PUT ~/subscribers/3", {"attributes": {"town": "Bern"}})
    work()
    assert (values(bot, "town"), values(bot, "city")) == (["Rome", "Oslo", "Bern"], [None] * 3)
    assert not AttributeChange.objects.exists()


@pytest.mark.any_database
def test_a_renaming_is_given_up_if_the_old_name_was_frozen_meanwhile(bot, city, long_list):
    attribute_changes.rename(city, "town", OPERATOR)
    campaigns.publish(versions.draft(make_campaign(bot, "{{ city }}", name="New")), OPERATOR)
    work()
    assert "“New” goes out with it" in fresh(city).problem
    assert (city.name, values(bot, "city"), values(bot, "town")) == (
        "city",
        ["Oslo"] * 3,
        [None] * 3,
    )


@pytest.mark.any_database
def test_a_worker_clears_a_deleted_attribute(bot, city, long_list, worker):
    api = caller(bot)
    assert refusal(api(f"DELETE /attributes/{city.pk}")) == (422, None)
    bot.welcome_text = ""
    bot.save(update_fields=["welcome_text"])
    assert api(f"DELETE /attributes/{city.pk}").status_code == 204
    assert api("GET ~/attributes").json()["items"] == []
    wait_for(lambda: not AttributeChange.objects.exists())
    assert person(bot, 3).attributes == {"город": "Осло"}
    assert api("POST ~/attributes", {"name": "City"}).status_code == 201
    for taken in ("city", "first name", "!", "2nd"):
        assert refusal(api("POST ~/attributes", {"name": taken})) == (422, "name")


@pytest.mark.any_database
def test_only_the_field_itself_is_renamed():
    kept = "date {{ data.date }} {{ x | date: 'date' }} {{ dates }} {{ x | default: “date” }}"
    assert field_names.renamed(kept, "date", "day") == kept
    written = "{{-date-}} {% if x and date > 1 %}{{ x | default: date }}{% endif %}"
    assert field_names.renamed(written, "date", "day") == written.replace("date", "day")


@pytest.mark.any_database
def test_a_name_that_was_given_is_kept_and_any_other_follows_telegram(db, admin):
    api = caller(bot := make_bot(updates="relay"))
    for chat_id in (1, 2, 3):
        hear(bot, chat_id, "/start", first_name="Old")
    form = {"first_name": "By staff", "note": "Prefers mornings"}
    admin.post(address(person(bot, 1)), form)
    rows = [{"chat_id": 2, "first_name": "Listed"}, {"chat_id": 3, "first_name": "Old"}]
    rows += [{"chat_id": 4, "first_name": "Listed"}, {"chat_id": 5}]
    assert api("POST ~/subscribers", {"subscribers": rows}).json()["unchanged"] == 1
    for name in ("Newer", "Newest"):
        for chat_id in range(1, 6):
            hear(bot, chat_id, "/settings", first_name=name)
    names = [str(each) for each in bot.subscribers.order_by("chat_id")]
    assert names == ["By staff", "Listed", "Newest", "Listed", "Newest"]

    assert api("GET ~/subscribers/1").json()["note"] == "Prefers mornings"
    assert api("PUT ~/subscribers/1", {"note": "Moved"}).json()["note"] == "Moved"
    admin.post(address(person(bot, 1)), {"first_name": ""})
    hear(bot, 1, "/settings", first_name="Newest")
    assert str(person(bot, 1)) == "Newest"
