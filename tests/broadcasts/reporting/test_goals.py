from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

import pytest

from broadcasts.campaigns import campaigns, events
from broadcasts.composing import versions
from broadcasts.features.automations import figures, scheduler
from broadcasts.maintenance import person_erasure
from broadcasts.models import Automation, Delivery
from broadcasts.reporting import clicks, goals
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.api import caller
from tests.harness.by_hand import Hand
from tests.harness.data import make_bot, start
from tests.harness.direct import send_all
from tests.harness.forms import words_on
from tests.harness.posts import as_far_as_it_goes, written

GOAL = {"event": "Purchase", "days": 2}
LINK = [{"label": "Shop", "value": "https://example.org/"}]


def buy(bot, chat_id, value=None, name="purchase"):
    person = bot.subscribers.get(chat_id=chat_id)
    events.record(person, name, str(uuid4()), OPERATOR, value=value and Decimal(value))


def test_an_event_counts_for_one_campaign_and_outlives_its_person(settings, admin):
    settings.PUBLIC_URL = "https://telecast.example"
    bot = make_bot(people=4)
    hand = Hand(bot)
    buy(bot, 1, "1000")  # before any message
    older, newer, aimless = (
        as_far_as_it_goes(hand, start(written(bot, name, buttons=LINK, track_clicks=True, **goal)))
        for name, goal in (("Older", {"goal": GOAL}), ("Newer", {"goal": GOAL}), ("Aimless", {}))
    )
    clicks.record(older.links.get(), bot.subscribers.get(chat_id=1).pk)
    Delivery.objects.filter(chat_id=4).update(at=clock.now() - timedelta(days=2, minutes=1))

    buy(bot, 1, "10.50"), buy(bot, 2, "5"), buy(bot, 2, "7"), buy(bot, 3), buy(bot, 4, "99")
    buy(bot, 3, "50", name="refund")

    listed = words_on(admin.get(address(Delivery, run=older.pk, goal="clicked")))
    assert "Bo" in listed and "Chen" not in listed
    person_erasure.erase(bot.subscribers.get(chat_id=2), OPERATOR)
    assert goals.of_run(older) == [("purchase", 1, Decimal("10.5"), 1, Decimal("10.5"))]
    assert goals.of_run(newer) == [("purchase", 2, 12, 0, 0)]
    assert goals.of_run(aimless) == []
    assert "after getting the message 2 12" in words_on(admin.get(address(newer)))

    compared = caller(bot)("GET ~/comparison?since=2020-01-01T00:00:00Z").json()
    figures = [
        [line[name] for name in ("name", "reached", "clicked", "goals", "value")]
        for line in compared
    ]
    assert figures == [["Older", 4, 1, 1, 10.5], ["Newer", 4, 0, 2, 12], ["Aimless", 4, 0, 0, 0]]


def test_an_automations_goal_counts_across_its_steps(bot, admin):
    campaign, call = written(bot), caller(bot)
    campaigns.publish(versions.draft(campaign), OPERATOR)
    draft = {"name": "Basket", "active": True, "trigger": {"kind": "event", "name": "basket"}}
    made = call(
        "POST ~/automations", draft | {"steps": [{"send": campaign.pk}], "goal": GOAL}
    ).json()
    buy(bot, 1, name="basket")
    scheduler.work_on(made["id"])
    send_all(Hand(bot))

    buy(bot, 1, "20"), buy(bot, 2, "30")

    automation = Automation.objects.get()
    assert figures.Report(automation).goals == [("purchase", 1, 20, 0, 0)]
    assert call(f"GET /automations/{automation.pk}/report").json()["goals"][0]["value"] == 20
    assert "Goal: purchase" in words_on(admin.get(address(automation)))


@pytest.mark.any_database
def test_utm_parameters_are_added_and_those_that_are_there_stay(bot):
    text = (
        '<a href="https://example.org/a?utm_source=mail&amp;x=%20#top">a</a> '
        '<a href="https://example.org/{{ first_name }}">b</a> <a href="https://t.me/shop">c</a>'
    )
    campaign = written(bot, text, buttons=LINK, utm_campaign="Spring & more")
    as_far_as_it_goes(Hand(bot), start(campaign))

    (sent,) = bot.telegram.chat(1)
    added = "utm_campaign=Spring+%26+more&utm_medium=messenger"
    assert [entity["url"] for entity in sent["entities"]] == [
        f"https://example.org/a?utm_source=mail&x=%20&{added}#top",
        f"https://example.org/Bo?{added}&utm_source=telegram",
        "https://t.me/shop",
    ]
    assert sent["buttons"][0][0]["url"] == f"https://example.org/?{added}&utm_source=telegram"
