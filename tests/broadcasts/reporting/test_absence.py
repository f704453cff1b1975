"""Looking someone up on a report says why they did or did not get it."""

from datetime import timedelta

import pytest

from broadcasts.campaigns import amendments
from broadcasts.models import Delivery, Run
from broadcasts.reporting import absence
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import planning
from broadcasts.team.actors import OPERATOR
from subscribers import clock, consent
from subscribers.models import Reachability, Route
from tests.harness.by_hand import drained
from tests.harness.data import add_people, fresh, make_bot, make_campaign, make_staff, send, start
from tests.harness.forms import words_on


def ago(route=Route.BOT, **span):
    return consent.Cause(route, clock.now() - timedelta(**span))


def test_each_way_of_being_left_out_has_its_answer(db):
    bot = make_bot(people=11)
    person = {row.chat_id: row for row in bot.subscribers.all()}
    news, staff = bot.tags.create(name="News", public=True), bot.tags.create(name="Staff")
    news.subscribers.set(bot.subscribers.exclude(chat_id__in=(6, 7)))
    staff.subscribers.set([person[8]])
    consent.set_reachability(person[2], Reachability.BLOCKED, ago(days=3))
    consent.unsubscribe(person[3], ago(days=3))
    consent.unsubscribe(person[4], ago(Route.IMPORT, days=3))
    consent.choose_topic(person[5], news, False, ago(days=3))
    bot.subscribers.filter(chat_id=9).update(subscribed=False)
    bot.subscribers.filter(chat_id=10).update(subscribed=False, joined_by="")
    consent.set_reachability(person[11], Reachability.UNREACHABLE, ago(days=3))
    campaign = make_campaign(bot)
    campaign.tags.add(news)
    campaign.excluded_tags.add(staff)
    run = start(campaign)
    planning.complete(fresh(run))
    # What has changed since must not hide how it was.
    consent.set_reachability(person[2], Reachability.REACHABLE, ago())
    consent.unsubscribe(person[6], ago(days=-1))
    news.subscribers.add(person[7])
    add_people(bot, [12, 13])
    bot.subscribers.filter(chat_id=13).update(joined_at=clock.now() - timedelta(days=400))
    expected = {
        2: "had blocked or removed the bot",
        3: "had unsubscribed",
        4: "An import recorded that",
        5: "had left the topic “News”",
        6: "not in the audience when the run started. Which part of it left them out cannot be",
        7: "in it today. What changed cannot be known",
        8: "tag or segment that it excludes",
        9: "Since when cannot be known",
        10: "have never subscribed",
        11: "could not reach them",
        12: "They joined on",
        13: "added to Telecast after the run started",
    }

    answers = {row.chat_id: absence.why(run, row) for row in absence.left_out(run, "")}

    assert answers.keys() == expected.keys()
    assert {n: answers[n] for n, words in expected.items() if words not in answers[n]} == {}
    assert "recorded" not in answers[3]


@pytest.mark.any_database
def test_someone_who_left_while_it_was_listing_people(bot):
    leaver = bot.subscribers.get(chat_id=2)
    consent.unsubscribe(leaver, ago())
    run = send(bot)
    planning.complete(fresh(run))
    run.started_at -= timedelta(seconds=30)
    leaver.joined_at -= timedelta(days=1)

    assert "just after the start, and is the likely cause" in absence.why(run, leaver)


@pytest.mark.any_database
def test_leaving_a_topic_of_a_segment_before_the_run_or_before_ones_turn(admin):
    bot = make_bot(people=4)
    outsider, early, late, _stayer = bot.subscribers.order_by("pk")
    news = bot.tags.create(name="News", public=True)
    news.subscribers.set(bot.subscribers.exclude(pk=outsider.pk))
    has_it = {"field": "tag", "operator": "has", "value": str(news.pk)}
    campaign = make_campaign(bot)
    campaign.segments.add(bot.segments.create(name="Readers", conditions=[has_it]))
    consent.choose_topic(early, news, False, ago(days=1))
    run = start(campaign)
    planning.complete(fresh(run))
    consent.choose_topic(late, news, False, ago())
    consent.unsubscribe(outsider, ago())  # soon after the start, but once the run had passed them
    drained(run)

    def look_up(person):
        return words_on(admin.get(address(Delivery, run=run.pk, q=person.chat_id)))

    assert "They had left the topic “News”" in look_up(early)
    assert "Skipped They left the topic before their turn" in look_up(late)
    assert "not in the audience" in look_up(outsider)


@pytest.mark.any_database
def test_a_recall_explains_by_its_original(bot):
    bot.telegram.fail(chat_id=2, status=502)
    consent.unsubscribe(bot.subscribers.get(chat_id=3), ago(days=1))
    recall = drained(amendments.recall(drained(send(bot)), "recall", OPERATOR)[0])

    unknown, gone = (absence.why(recall, row) for row in absence.left_out(recall, ""))

    assert unknown.startswith("It is unknown whether they got the original")
    assert gone.startswith("They were not in the original run. They had unsubscribed")


def test_the_page_answers_also_for_strangers_and_after_the_clean_up(bot, admin, login):
    def look_up(search, client=admin):
        return words_on(client.get(address(Delivery, run=run.pk, q=search)))

    consent.unsubscribe(bot.subscribers.get(first_name="Bo"), ago(days=1))
    add_people(make_bot(), [4], first_name="Elsewhere")
    run = drained(send(bot))

    assert "They had unsubscribed" in look_up("bo")
    assert "Sent" in look_up("chen") and "Left out" not in look_up("chen")
    assert f"No subscriber of {bot} matches “elsewhere”" in look_up("elsewhere")
    only_deliveries = login(make_staff(permissions=["view_delivery"]))
    assert "They had unsubscribed" not in look_up("bo", only_deliveries)

    run.deliveries.all().delete()
    Run.objects.update(cleaned=True)
    assert "cannot be known any more" in look_up("chen")
