"""The audience adds up, whatever happens to its people, and each number opens them."""

import random
import re
from datetime import UTC, datetime, timedelta
from html import unescape
from importlib import import_module
from threading import Event, Thread
from unittest.mock import patch

import pytest
from django.apps import apps
from django.db import connection, transaction

from broadcasts.bot import admission_decisions
from broadcasts.features.overview import counting, periods
from broadcasts.maintenance import person_erasure
from broadcasts.models import Campaign, Click, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team import audience_wording
from broadcasts.team.actors import OPERATOR
from subscribers import admission, batches, clock, consent, import_undo, selection
from subscribers.importing import batch_store
from subscribers.importing.batch import Batch, Record
from subscribers.models import Bot, ConsentEvent, DailyTotal, Import, Reachability, Route, Status
from tests.harness.api import caller
from tests.harness.by_hand import hear
from tests.harness.data import add_people, make_bot, send
from tests.harness.forms import hidden_inputs, words_on
from tests.harness.lists import load
from tests.harness.overview import audience_of, overview_of

DAY = timedelta(days=1)


def figures(bot, since=None, until=None):
    found = audience_of(bot, since, until)
    counts = {name: found.count(name) for name in ("at_start", "new", "returned", "at_end")}
    return {name: count for name, count in (counts | found.left_by).items() if count}


def person(bot, chat_id):
    return bot.subscribers.get(chat_id=chat_id)


def block(bot, chat_id, status="kicked", **options):
    hear(bot, chat_id, kind="my_chat_member", new_chat_member={"status": status}, **options)


def listed(bot, figure, since, until):
    chosen = {"bot": bot.pk, "counted": f"{figure}:{since}:{until}"}
    return sorted(selection.selected(chosen).values_list("chat_id", flat=True))


def test_every_way_in_and_out_is_counted_once_and_opens_its_people(db, admin):
    bot = make_bot()
    today = periods.today_of([bot])
    for chat_id in range(1, 9):
        hear(bot, chat_id, "/start", ago=40 * DAY)
    hear(bot, -5, "/start")  # a group
    hear(bot, 20, "/stop")  # a stranger
    assert figures(bot) == {"at_start": 8, "at_end": 8}

    hear(bot, 1, "/stop", ago=3 * DAY), block(bot, 1)
    block(bot, 2, ago=2 * DAY), block(bot, 2, "member")
    consent.set_reachability(person(bot, 3), Reachability.UNREACHABLE, consent.Cause.now(Route.API))
    consent.unsubscribe_many([person(bot, 4).pk], consent.Cause.now(Route.ADMIN))
    admission_decisions.ban(person(bot, 5), OPERATOR)
    hear(bot, 9, "/start"), hear(bot, 10, "/start")
    for chat_id in (5, 6, 10):  # of whom the last has never been counted
        person_erasure.erase(person(bot, chat_id), OPERATOR)

    leavers = {"unsubscribed": 1, "blocked": 1, "unreachable": 1, "removed": 1, "banned": 1}
    expected = {"at_start": 8, "new": 2, "returned": 1, "erased": 2, "at_end": 4} | leavers
    assert figures(bot) == expected
    assert figures(bot, today - 3 * DAY, today - DAY)["at_end"] == 6
    assert listed(bot, "at_start", today, today) == [3, 4, 7, 8]
    assert listed(bot, "at_end", today, today) == [2, 7, 8, 9]
    assert listed(bot, "left", today - 2 * DAY, today) == [2, 3, 4]

    page = admin.get(address(Run, "overview"))
    assert "At the start 8 0 Joined 3 8 New 2 8 Came back 1 0 Left 7 0" in words_on(page)
    link = unescape(re.search(r'href="([^"]*counted=returned[^"]*)"', page.text)[1])
    people = admin.get(link)
    assert [each.chat_id for each in people.context["cl"].result_list] == [2]
    writing = link.replace("?", "write/?")
    admin.post(writing, hidden_inputs(admin.get(writing)))
    audience = {"selection": Campaign.objects.get().selection}
    assert [each.chat_id for each in selection.recipients(bot.pk, audience)] == [2]
    assert "In the overview: Came back" in str(audience_wording.in_full(bot, audience))
    assert not admin.get(link.replace("returned", "%00")).context["cl"].result_list


def test_lists_count_by_their_join_dates_and_never_those_who_arrive_gone(db):
    bot = make_bot()
    old = periods.today_of([bot]) - 100 * DAY
    load(bot, f"chat_id,status,joined_at\n1,active,{old}\n2,unsubscribed,{old}\n3,blocked,\n4,,")
    assert figures(bot) == {"at_start": 1, "new": 1, "at_end": 2}

    job = Import.objects.create(bot=bot, state="done")
    batch = Batch({n: Record(n, {Status.UNSUBSCRIBED}) for n in (1, 4, 5)})
    batch_store.store(bot, batch, [], consent.Cause(Route.IMPORT, clock.now(), import_id=job.pk))
    assert figures(bot) == {"at_start": 1, "new": 1, "removed": 2}

    ids = list(bot.subscribers.values_list("pk", flat=True))
    with transaction.atomic():
        import_undo.undo(job.pk, ids, ids, consent.Cause.now(Route.ADMIN))
    load(bot, f"chat_id,joined_at\n4,{old}")
    assert figures(bot) == {"at_start": 2, "new": 1, "returned": 2, "removed": 2, "at_end": 3}


def test_the_upgrade_tells_who_arrived_gone_from_who_was_removed(db):
    bot = make_bot()
    old = periods.today_of([bot]) - 100 * DAY
    load(bot, f"chat_id,status,joined_at\n1,active,{old}\n2,unsubscribed,{old}")
    send(bot).deliveries.update(state="sent", at=clock.now())
    load(bot, "chat_id,status\n1,unsubscribed")
    ConsentEvent.objects.update(on_arrival=False)

    migration = import_module("broadcasts.migrations.0049_overview_totals")
    migration.mark_those_who_arrived_gone(apps, None)

    assert figures(bot) == {"at_start": 1, "removed": 1}


@pytest.mark.any_database
def test_whoever_waits_joins_on_being_accepted(db):
    bot = make_bot(joining=Bot.Joining.APPROVAL)
    for chat_id in (1, 2, 3):
        hear(bot, chat_id, "/start", ago=35 * DAY)
    assert figures(bot) == {}

    cause = consent.Cause.now(Route.ADMIN)
    admission.decline(person(bot, 2), cause), admission.ban(person(bot, 3), cause)
    admission.accept(person(bot, 1), cause)

    assert figures(bot) == {"new": 1, "at_end": 1}


@pytest.mark.any_database
def test_any_history_adds_up_to_those_who_are_active(db):
    bot, dice = make_bot(people=3), random.Random(1)
    steps = [
        lambda n: hear(bot, n, dice.choice(["/start", "/stop"]), ago=dice.randrange(3) * DAY),
        lambda n: block(bot, n, dice.choice(["kicked", "member"])),
        lambda n: [admission_decisions.ban(p, OPERATOR) for p in bot.subscribers.filter(chat_id=n)],
        lambda n: [
            admission.lift_ban(each, consent.Cause.now(Route.ADMIN))
            for each in bot.subscribers.filter(admission="banned")
        ],
        lambda n: [person_erasure.erase(p, OPERATOR) for p in bot.subscribers.filter(chat_id=n)],
    ]
    for _round in range(12):
        for step in dice.choices(steps, (8, 4, 1, 2, 1), k=5):
            step(dice.randrange(1, 7))
        found = audience_of(bot)
        assert found.at_end == bot.subscribers.filter(Status.ACTIVE.condition).count()
        assert found.at_start == 0 and min(found.left_by.values()) >= 0


def test_sources_follow_their_people_and_outlive_their_links(db):
    bot = make_bot()
    today, poster = periods.today_of([bot]), bot.links.create(code="poster")
    bot.links.create(code="other")
    for chat_id, code in enumerate(["poster"] * 3 + ["flyer", "ann-smith", ""], 1):
        hear(bot, chat_id, f"/start {code}", ago=50 * DAY)
    hear(bot, 1, "/stop", ago=40 * DAY), hear(bot, 2, "/stop", ago=10 * DAY)
    hear(bot, 7, "/start poster"), hear(bot, 1, "/start other")

    def sources():
        found = caller(bot)(f"GET ~/overview?since={today - 60 * DAY}").json()["sources"]
        names = ("new", "returned", "old_enough", "stayed")
        return {(s["source"], s["is_link"]): [s[name] for name in names] for s in found}

    kept = {
        ("poster", True): [4, 0, 3, 2],
        ("", False): [1, 0, 1, 1],
        ("other", True): [0, 1, 0, 0],
    }
    assert sources() == kept | {("other", False): [2, 0, 2, 2]}
    bot.links.create(code="flyer")
    poster.delete()
    person_erasure.erase(person(bot, 3), OPERATOR)
    assert sources() == kept | dict.fromkeys([("other", False), ("flyer", True)], [1, 0, 1, 1])
    assert not DailyTotal.objects.filter(source="ann-smith").exists()


def test_days_follow_a_change_of_the_bots_zone(db):
    bot = make_bot(time_zone="UTC")
    evening = clock.now().replace(hour=20) - 5 * DAY
    add_people(bot, [1])
    bot.subscribers.update(joined_at=evening)
    assert [day.day for day in overview_of(bot).days] == [evening.date()]

    bot.time_zone = "Asia/Tokyo"
    bot.save()

    assert [day.day for day in overview_of(bot).days] == [evening.date() + DAY]


@pytest.mark.any_database
def test_impossible_dates_are_counted_too(db):
    bot = make_bot(people=2, time_zone="America/Lima")
    for chat_id, year in ((1, 1), (2, 9999)):
        bot.subscribers.filter(chat_id=chat_id).update(joined_at=datetime(year, 1, 1, tzinfo=UTC))

    assert figures(bot) == {"at_start": 1, "new": 1, "at_end": 2}


def test_the_route_answers_straight_after_an_import_of_thousands(db):
    bot = make_bot(people=0)
    load(bot, "chat_id\n" + "\n".join(map(str, range(1, 3001))))

    assert caller(bot)("GET ~/overview").json()["audience"]["at_end"] == 3000


def test_a_count_that_is_cut_short_or_overtaken_goes_on_and_shows_no_wrong_figure(db, admin):
    bot = make_bot(people=7)
    with patch.object(batches, "size", return_value=2):
        with patch.object(counting, "catch_up_within", lambda _: counting.catch_up(lambda: True)):
            assert "being counted" in words_on(admin.get(address(Run, "overview")))
            assert caller(bot)("GET ~/overview").status_code == 503
        leavers = [1, 7]

        def erase_one():
            if leavers:
                person_erasure.erase(person(bot, leavers.pop()), OPERATOR)

        assert counting.catch_up(erase_one)

    assert figures(bot) == {"new": 7, "erased": 2, "at_end": 5}


@pytest.mark.postgresql_only
def test_what_is_committed_late_is_not_overlooked(bot):
    link, has_written, may_commit = send(bot).links.create(address="a"), Event(), Event()

    def slowly():
        with transaction.atomic():
            add_people(bot, [4])
            Click.objects.create(link=link, subscriber=person(bot, 4))
            has_written.set(), may_commit.wait(30)
        connection.close()

    (thread := Thread(target=slowly)).start()
    has_written.wait(30)
    Click.objects.create(link=link, subscriber=person(bot, 1))
    before = overview_of(bot)
    assert (before.audience.at_end, before.totals.shares["clicked"].count) == (3, 1)
    may_commit.set(), thread.join()

    after = overview_of(bot)
    assert (after.audience.at_end, after.totals.shares["clicked"].count) == (4, 2)
