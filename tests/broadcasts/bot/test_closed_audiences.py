"""Every way into a closed audience, and past a ban."""

from datetime import timedelta

import pytest
from django.db import IntegrityError
from django.test import Client

from broadcasts.bot import admission_decisions, staff_chats, telegram_setup
from broadcasts.campaigns import amendments, events, tags_and_links
from broadcasts.composing import links, versions
from broadcasts.features.channels import groups
from broadcasts.maintenance import cleanup, person_erasure
from broadcasts.models import Answer, AuditEntry, Click, Conversation, Enrolment, Reply
from broadcasts.monitoring import metrics
from broadcasts.reporting import absence, forecast
from broadcasts.sending import leavers, planning, supergroups
from broadcasts.team.actors import OPERATOR
from subscribers import clock, consent
from subscribers.errors import Refusal
from subscribers.models import Bot, ConsentEvent, Route, Subscriber
from tests.harness.at_once import at_once
from tests.harness.automations import automation, endings, person, texts
from tests.harness.by_hand import Hand, hear
from tests.harness.data import (
    add_people,
    fresh,
    make_bot,
    make_campaign,
    make_staff,
    outcomes,
    send,
    set_text,
    settled,
    start,
)
from tests.harness.direct import message, outcome, published, send_all
from tests.harness.processes import wait_for

WAIT = "Your request to join is waiting for approval. You will be told here."
UNINVITED = "You need a valid invitation link to join. Please ask for a new one."
EVERYTHING_ELSE = ("/settings", "/timezone UTC", "/help", "hours", "stop", "Let me in")


def said_to(chat_id):
    replies = Reply.objects.filter(chat_id=chat_id, method="sendMessage").order_by("pk")
    return [reply.params["text"] for reply in replies]


def status(bot, chat_id):
    return str(person(bot, chat_id).status)


def link_with_tag(bot, code, **fields):
    link = bot.links.create(code=code, **fields)
    link.tags.add(bot.tags.get_or_create(name="staff")[0])
    return link


def add_bot_to(bot, chat_id, by=900):
    change = {"new_chat_member": {"status": "member"}, "from": {"id": by}}
    hear(bot, chat_id, kind="my_chat_member", **change)


def tap(bot, chat_id, data, by=None):
    shown = {"chat": {"id": chat_id}, "message_id": 1}
    query = {"id": f"{chat_id}{by}", "from": {"id": by or chat_id}, "message": shown}
    hear(bot, chat_id, kind="callback_query", data=data, **query)


def test_a_newcomer_waits_and_then_gets_what_their_start_would_have_brought(listening):
    bot = listening("webhook")
    bot.joining = "approval"
    bot.save()
    add_people(bot, [1])
    link_with_tag(bot, "door")
    automation(bot, "Welcome aboard")

    assert bot.telegram.ask(7, text="/start door")["text"] == WAIT
    assert outcomes(settled(run := send(bot, "Secret"))) == {1: "sent"}
    assert not person(bot, 7).tags.exists() and not Enrolment.objects.exists()
    assert "Waiting to join" in absence.why(run, person(bot, 7))
    assert admission_decisions.accept(person(bot, 7), OPERATOR)
    assert not admission_decisions.accept(person(bot, 7), OPERATOR)

    wait_for(lambda: len(texts(bot, 7)) == 3)
    assert texts(bot, 7) == [WAIT, "Your request to join was accepted.", "Welcome aboard"]
    accepted = person(bot, 7)
    assert (accepted.status, accepted.source, accepted.tags.get().name) == (
        "active",
        "door",
        "staff",
    )


@pytest.mark.any_database
@pytest.mark.parametrize("who", ["waiting", "banned", "stranger", "removed"])
def test_an_outsider_opens_and_starts_nothing(db, who):
    joining = {"waiting": "approval", "banned": "open"}.get(who, "invitation")
    bot = make_bot(updates="poll", joining=joining, acknowledgement="Thanks")
    topic = bot.tags.create(name="Offers", public=True)
    automation(bot, "We are open", kind="keyword", keywords=["hours"])
    automation(bot, "Thank you", kind="event", event="purchase")
    if who == "waiting":
        hear(bot, 7, "/start")
    elif who != "stranger":
        add_people(bot, [7])
        if who == "banned":
            admission_decisions.ban(person(bot, 7), OPERATOR)
        else:
            leavers.unsubscribe(person(bot, 7), consent.Cause.now(Route.ADMIN))

    for text in ("/start", "/start", *EVERYTHING_ELSE):
        hear(bot, 7, text)
    hear(bot, 7, "Let me in now", kind="edited_message")
    tap(bot, 7, f"telecast:follow:{topic.pk}")
    for listed in bot.subscribers.all():
        events.record(listed, "purchase", "key", OPERATOR)

    assert said_to(7) == {"waiting": [WAIT], "banned": []}.get(who, [UNINVITED])
    assert not Reply.objects.filter(method="editMessageText").exists()
    assert not (Conversation.objects.exists() or Enrolment.objects.exists())
    assert not topic.subscribers.exists()
    left = {"stranger": [], "removed": ["unsubscribed"]}.get(who, [who])
    assert [each.status for each in bot.subscribers.all()] == left


def test_only_a_link_that_works_lets_someone_in(db):
    bot = make_bot(updates="poll", joining="invitation")
    hour = timedelta(hours=1)
    link_with_tag(bot, "once", single_use=True)
    link_with_tag(bot, "late", expires_at=clock.now() - hour)
    tags_and_links.revoke_link(link_with_tag(bot, "leaked"), OPERATOR)

    for chat_id, code in enumerate(("once", "once", "late", "leaked", "guess", ""), 1):
        hear(bot, chat_id, f"/start {code}")
    hear(bot, 1, "/start once")
    hear(bot, 8, "/start late", ago=2 * hour)

    assert sorted(bot.subscribers.values_list("chat_id", "tags__name")) == [
        (1, "staff"),
        (8, "staff"),
    ]
    assert [said_to(chat_id) for chat_id in range(2, 7)] == [[UNINVITED]] * 5
    assert UNINVITED not in said_to(1)


def test_of_people_who_open_a_single_use_link_at_once_one_gets_in(db):
    bot = make_bot(updates="poll", joining="invitation")
    link_with_tag(bot, "once", single_use=True)

    at_once(*(lambda n=n: hear(bot, n, "/start once") for n in range(1, 7)))

    wait_for(lambda: Reply.objects.count() == 6)
    assert bot.subscribers.count() == 1


@pytest.mark.any_database
def test_in_an_open_audience_a_dead_link_gives_no_tag(db):
    bot = make_bot(updates="poll")
    tags_and_links.revoke_link(link_with_tag(bot, "leaked"), OPERATOR)

    hear(bot, 7, "/start leaked")

    assert (status(bot, 7), person(bot, 7).source, person(bot, 7).tags.count()) == ("active", "", 0)


@pytest.mark.any_database
def test_who_may_come_back_after_the_audience_is_closed(db):
    bot = make_bot(people=4, updates="poll")
    link_with_tag(bot, "old")
    hear(bot, 1, "/stop", ago=timedelta(minutes=1))
    telegram_setup.save_token({"telegram_id": bot.telegram_id}, OPERATOR, joining="invitation")
    bot = Bot.objects.get()
    assert [status(bot, n) for n in (2, 3, 4)] == ["active"] * 3
    hear(bot, 2, "/stop")
    leavers.unsubscribe(person(bot, 3), consent.Cause.now(Route.ADMIN))
    hear(bot, 3, "/stop")
    person_erasure.erase(person(bot, 4), OPERATOR)

    for chat_id, code in {1: "", 2: "", 3: "old", 4: "old"}.items():
        hear(bot, chat_id, f"/start {code}")
    hear(bot, 4, "/start old")

    assert dict(bot.subscribers.values_list("chat_id", "subscribed")) == {
        1: False,
        2: True,
        3: False,
    }
    bot.links.create(code="new")
    for chat_id in (1, 3, 4):
        hear(bot, chat_id, "/start new")
    assert [status(bot, n) for n in (1, 3, 4)] == ["active"] * 3


@pytest.mark.any_database
def test_a_stop_holds_against_a_request_and_against_its_acceptance(db):
    bot = make_bot(updates="poll", joining="approval")
    for chat_id in (7, 8):
        hear(bot, chat_id, "/start", ago=timedelta(minutes=2))
    hear(bot, 7, "/stop")
    admission_decisions.accept(person(bot, 8), OPERATOR)
    hear(bot, 8, "/stop", ago=timedelta(minutes=1))

    assert not admission_decisions.accept(person(bot, 7), OPERATOR)
    assert [status(bot, 7), status(bot, 8)] == ["unsubscribed"] * 2


def test_erasure_keeps_a_ban_and_a_links_use(db):
    bot = make_bot(updates="poll")
    link = link_with_tag(bot, "once", single_use=True)
    hear(bot, 7, "/start once")
    admission_decisions.ban(person(bot, 7), OPERATOR)
    with pytest.raises(IntegrityError):
        bot.subscribers.update(subscribed=True)
    person_erasure.erase(person(bot, 7), OPERATOR)

    hear(bot, 7, "/start once")
    assert not bot.subscribers.exists() and fresh(link).state == "used"
    assert admission_decisions.set_ban_by_id(bot, 7, False, OPERATOR)
    hear(bot, 7, "/start once")

    assert (status(bot, 7), person(bot, 7).tags.count()) == ("active", 0)
    assert list(AuditEntry.objects.order_by("pk").values_list("action", flat=True)) == [
        "ban",
        "erase",
        "unban",
    ]


@pytest.mark.any_database
def test_nothing_new_is_sent_to_someone_who_waits_or_is_banned(db):
    bot = make_bot(people=2, updates="poll", joining="approval")
    hand, receipt = Hand(bot), published(bot, service=True)
    planning.work_on((earlier := send(bot)).pk, seconds=60)
    send_all(hand)
    automation(bot, 3600, "Later", kind="keyword", keywords=["go"])
    hear(bot, 1, "go")
    hear(bot, 7, "/start")
    Reply.objects.all().delete()
    queued = message(receipt, 1)
    planning.work_on((run := send(bot)).pk, seconds=60)

    admission_decisions.ban(person(bot, 1), OPERATOR)
    later = [message(receipt, 1), message(receipt, 7)]
    set_text(earlier.campaign, "New words")
    correction = amendments.correct(earlier, versions.draft(earlier.campaign), "c", OPERATOR)[0]
    planning.work_on(correction.pk, seconds=60)
    send_all(hand)

    assert outcomes(run) == outcomes(correction) == {1: "skipped banned", 2: "sent"}
    assert list(map(outcome, [queued, *later])) == [
        "skipped banned",
        "skipped banned",
        "skipped waiting_to_join",
    ]
    assert (texts(bot, 1), texts(bot, 7), endings()) == (["Hello"], [], ["staff"])


@pytest.mark.any_database
def test_a_banned_persons_taps_clicks_and_staff_commands_count_for_nothing(db, settings):
    settings.PUBLIC_URL = "https://telecast.example"
    bot = make_bot(people=2, updates="poll")
    add_people(bot, [-50])
    campaign = make_campaign(bot, '<a href="https://example.org">Go</a>', track_clicks=True)
    campaign.first_part.buttons.create(kind="answer", label="Yes", value="yes")
    planning.work_on((run := start(campaign)).pk, seconds=60)
    send_all(Hand(bot))
    staff = make_staff()
    hear(bot, 1, f"/start {staff_chats.offer_code(staff, bot)}")

    admission_decisions.ban(person(bot, 1), OPERATOR)
    for chat_id, by in ((1, 1), (2, 2), (-50, 1), (-50, 2)):
        tap(bot, chat_id, bot.telegram.chat(chat_id)[0]["buttons"][0][0]["callback_data"], by)
        token = links.sign("click", run.links.get().pk, person(bot, by).pk)
        assert Client().get(f"/go/{token}/").status_code == 302
    hear(bot, 1, f"/start {staff_chats.offer_code(staff, bot)}")
    hear(bot, 1, "/broadcast Hello")

    assert list(Answer.objects.values_list("voter", flat=True)) == [2, 2]
    assert Click.objects.get().subscriber.chat_id == 2
    assert said_to(1) == [] and staff_chats.chat_of(staff, bot) is None


@pytest.mark.any_database
def test_a_group_waits_for_staff_even_with_a_link_and_keeps_their_decision_when_it_grows(db):
    bot = make_bot(updates="poll", joining="invitation")
    link_with_tag(bot, "door")
    add_bot_to(bot, -50)
    hear(bot, -50, "/start door")
    for chat_id in (-60, -70):
        add_bot_to(bot, chat_id)
    assert [status(bot, n) for n in (-50, -60, -70)] == ["waiting"] * 3
    assert f'telecast_waiting_to_join{{bot="{bot.username}"}} 3' in metrics.render().decode()

    admission_decisions.accept(person(bot, -50), OPERATOR)
    admission_decisions.ban(person(bot, -60), OPERATOR)
    for old in (-50, -60, -70):
        add_bot_to(bot, old * 100)
        supergroups.migrate(bot, old, old * 100)

    assert [status(bot, n) for n in (-5000, -6000, -7000)] == ["active", "banned", "waiting"]
    assert person(bot, -5000).tags.get().name == "staff"
    with pytest.raises(Refusal, match="banned"):
        groups.add(bot, "-6000", None, OPERATOR)
    assert groups.add(bot, "-7000", None, OPERATOR) and status(bot, -7000) == "active"


@pytest.mark.any_database
def test_an_open_audience_counts_its_groups_and_takes_none_from_a_banned_person(db):
    bot = make_bot(people=2, updates="poll")
    add_people(bot, [-80], chat_type="channel")
    admission_decisions.ban(person(bot, 1), OPERATOR)
    add_bot_to(bot, -50, by=1)
    hear(bot, -50, "/start", **{"from": {"id": 1}})
    add_bot_to(bot, -60, by=2)
    add_bot_to(bot, -70, by=2)

    expected = forecast.of(versions.draft(make_campaign(bot)))

    assert (expected.recipients, expected.groups, expected.channels) == (4, 2, 1)


def test_the_clean_up_forgets_strangers_who_were_declined_long_ago(db):
    bot = make_bot(updates="poll", joining="approval")
    for chat_id in (7, 8, 9):
        hear(bot, chat_id, "/start")
    admission_decisions.decline(person(bot, 7), OPERATOR)
    ConsentEvent.objects.update(at=clock.now() - timedelta(days=200))
    admission_decisions.decline(person(bot, 8), OPERATOR)

    cleanup.clean_up(lambda: False)

    assert sorted(Subscriber.objects.values_list("chat_id", flat=True)) == [8, 9]
