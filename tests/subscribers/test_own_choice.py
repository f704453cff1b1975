"""What a person chose themselves holds against staff, the API and any list."""

from datetime import timedelta

import pytest

from broadcasts.runtime.admin_urls import address
from broadcasts.sending import planning
from subscribers import bulk, clock, consent
from subscribers.models import BulkChange, Import, Route, SignUpLink, Subscriber, Tag
from tests.harness.api import json_caller
from tests.harness.by_hand import drained, hear
from tests.harness.data import fresh, make_campaign, outcomes, start
from tests.harness.lists import column, load
from tests.harness.overview import audience_of

ANN, BO, CY = 7100000011, 7100000012, 7100000013


def leave(person, topic):
    consent.choose_topic(person, topic, False, consent.Cause.now(Route.BOT))


def do_bulk_change():
    job = BulkChange.objects.latest("pk")
    bulk.work_on(job.pk, lambda: False)
    return fresh(job)


def status_of(bot, chat_id):
    return bot.subscribers.get(chat_id=chat_id).status


def test_whoever_left_a_topic_stays_out_by_every_route(bot, admin):
    topic, person = Tag.objects.create(bot=bot, name="Offers", public=True), bot.subscribers.first()
    leave(person, topic)
    Tag.objects.update(name="Deals")
    call = json_caller(bot)

    admin.post(address(Subscriber, "tag", bot=bot.pk), {"name": "Deals"})
    job = do_bulk_change()
    call("POST ~/subscribers/1/tags", {"add": ["deals"]})
    call("PUT ~/subscribers/1", {"tags": ["Deals"]})
    said = load(bot, "chat_id,tags\n1,Deals", "--tag", "deals").said
    form = admin.post(address(person), {"first_name": "Bo", "tags": [topic.pk]})

    assert (job.done, job.kept_out) == (2, 1)
    assert "1 unchanged" in said and "They left the topic" in form.text
    assert not person.tags.exists()

    SignUpLink.objects.create(bot=bot, code="deals").tags.add(topic)
    hear(bot, 1, "/start deals")
    assert person.tags.get() == topic


def test_leaving_a_topic_takes_effect_on_a_waiting_delivery(bot):
    offers, news = (Tag.objects.create(bot=bot, name=name, public=True) for name in "ab")
    first, second, third = bot.subscribers.order_by("chat_id")
    offers.subscribers.set([first, second, third])
    news.subscribers.set([second])
    campaign = make_campaign(bot)
    campaign.tags.set([offers, news])
    run = start(campaign)
    planning.work_on(run.pk, seconds=60)

    leave(first, offers)
    leave(second, offers)

    assert outcomes(drained(run)) == {1: "skipped left_topic", 2: "sent", 3: "sent"}
    assert bot.telegram.copies() == {2: 1, 3: 1}


def test_a_list_beats_a_start_only_with_a_later_date(bot):
    for chat_id in (ANN, BO, CY):
        hear(bot, chat_id, "/start spring", ago=timedelta(days=30))
    lately = (clock.now() - timedelta(days=3)).date()
    rows = f"{ANN},2021-05-04,crm,2020-01-01\n{BO},yes,crm,{lately}\n{CY},{lately},crm,"

    warned = load(bot, f"chat_id,unsubscribed_at,source,joined\n{rows}").warned

    assert column(bot, "status")[3:] == ["active", "active", "unsubscribed"]
    assert column(bot, "source")[3:] == ["spring"] * 3
    earlier, kept, untouched = (day[:10] for day in column(bot, "joined_at")[3:])
    assert (earlier, kept) == ("2020-01-01", untouched)
    assert "kept active" in warned and warned.strip().endswith(": 2.")

    json_caller(bot)(f"PUT ~/subscribers/{ANN}", {"status": "unsubscribed"})
    assert status_of(bot, ANN) == "unsubscribed"


def test_writing_to_the_bot_is_neither_joining_nor_opting_out(bot):
    bot.subscribers.all().delete()
    hear(bot, ANN, "/settings")
    hear(bot, BO, "/stop")
    hear(bot, CY, "/settings")
    assert column(bot, "joined_at") == [""] * 3
    assert audience_of(bot).joined == 0

    load(bot, f"chat_id,status\n{CY},stopped")
    load(bot, f"{ANN}\n{BO}\n{CY}")

    assert column(bot, "status") == ["active", "unsubscribed", "unsubscribed"]
    assert audience_of(bot).joined == 1


def test_an_unsubscribed_group_returns_by_start_or_by_being_added_again(bot):
    def membership(old, new):
        members = {"old_chat_member": {"status": old}, "new_chat_member": {"status": new}}
        hear(bot, -500, kind="my_chat_member", **members)

    def unsubscribe():
        consent.unsubscribe(bot.subscribers.get(chat_id=-500), consent.Cause.now(Route.ADMIN))

    membership("left", "member")
    unsubscribe()
    membership("member", "administrator")
    hear(bot, -500, "/start@another_bot")
    assert status_of(bot, -500) == "unsubscribed"

    hear(bot, -500, f"/start@{bot.username}")
    assert status_of(bot, -500) == "active"

    unsubscribe()
    membership("administrator", "left")
    membership("left", "member")
    assert status_of(bot, -500) == "active"


@pytest.mark.any_database
def test_an_empty_selection_is_nobody(bot, admin):
    page = address(Subscriber, "unsubscribe") + f"?bot={bot.pk}&ids="

    admin.post(page)

    for job in BulkChange.objects.all():
        bulk.work_on(job.pk, lambda: False)
    assert column(bot, "status") == ["active"] * 3


def test_undoing_an_import_spares_what_was_said_otherwise_too(bot, admin):
    bot.subscribers.all().delete()
    load(bot, "chat_id,status\n11111,stopped")
    ids = ["11111,stopped", "22222,stopped", "33333,blocked", "44444,stopped", "55555,stopped"]
    load(bot, "\n".join(["chat_id,status", *ids, "66666,stopped"]))
    wrong = Import.objects.latest("pk")
    hear(bot, 44444, "/stop")
    json_caller(bot)("PUT ~/subscribers/55555", {"status": "unsubscribed"})
    load(bot, "chat_id,status\n66666,stopped")
    later = Import.objects.latest("pk")

    assert "taken back: 2." in admin.get(address(wrong, "undo")).text
    admin.post(address(wrong, "undo"))
    do_bulk_change()

    gone = "unsubscribed"
    assert column(bot, "status") == [gone, "active", "active", gone, gone, gone]
    assert "Undo the opt-outs" not in admin.get(address(wrong)).text

    admin.post(address(later, "undo"))
    do_bulk_change()
    assert status_of(bot, 66666) == "active"


@pytest.mark.any_database
def test_deleting_a_tag_names_its_links(bot, admin):
    tag = Tag.objects.create(bot=bot, name="Poster")
    SignUpLink.objects.create(bot=bot, code="at_the_fair").tags.add(tag)

    assert "at_the_fair" in admin.get(address(tag, "delete")).text
