from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from broadcasts.composing import links
from broadcasts.features.channels import groups
from broadcasts.features.webhooks import actions, attempts, caller
from broadcasts.maintenance import person_erasure
from broadcasts.models import ConsentBatch, Topic, WebhookCall
from broadcasts.team.actors import OPERATOR
from subscribers import clock, consent, import_undo
from subscribers.models import Import, Route
from tests.harness.api import json_caller
from tests.harness.by_hand import drained, hear
from tests.harness.data import make_bot, send
from tests.harness.lists import load
from tests.harness.webhooks import bodies, subscribed_to


@pytest.fixture
def webhook(bot, server):
    return subscribed_to(bot, server.url, [Topic.CONSENT])


def told(server):
    caller.work(stay_seconds=0)
    found = [(b["chat_id"], b["event"].split(".")[1], b["route"]) for b in bodies(server)]
    server.calls.clear()
    return sorted(found)


def many(count):
    return "chat_id\n" + "\n".join(str(5_000_000_000 + n) for n in range(count))


@pytest.mark.any_database
def test_every_route_is_told_once(bot, webhook, server):
    api, people = json_caller(bot), {p.chat_id: p for p in bot.subscribers.all()}
    bot.links.create(code="offers").tags.add(bot.tags.create(name="offers", public=True))
    for _ in range(2):
        hear(bot, 4, "/start offers")
        api("PUT ~/subscribers/5", {})
        api("POST ~/subscribers/6/start", {})
        api("POST ~/subscribers/1/unsubscribe", {})
        Client().post(f"/unsubscribe/{links.sign('unsubscribe', people[2].pk)}/")
    bot.telegram.configure(chats={3: {"state": "blocked"}, -100: {"type": "supergroup"}})
    drained(send(bot))
    groups.add(bot, "-100", None, OPERATOR)
    hear(make_bot(), 9, "/start")
    assert told(server) == [
        (-100, "subscribed", "command"),
        (1, "unsubscribed", "api"),
        (2, "unsubscribed", "link"),
        (3, "blocked", "delivery"),
        (4, "followed_topic", "bot"),
        (4, "subscribed", "bot"),
        (5, "subscribed", "api"),
        (6, "subscribed", "api"),
    ]
    followed = WebhookCall.objects.get(event="subscriber.followed_topic").body
    assert (followed["topic"], followed["topics"]) == ("offers", ["offers"])

    consent.unsubscribe_many([p.pk for p in bot.subscribers.all()], consent.Cause.now(Route.ADMIN))
    assert told(server) == [(n, "unsubscribed", "admin") for n in (-100, 3, 4, 5, 6)]


def test_an_import_and_its_undoing_are_told(bot, webhook, server):
    a, b, c = range(5_000_000_001, 5_000_000_004)
    for _ in range(2):
        load(bot, f"chat_id,status\n{a},active\n{b},unsubscribed\n{c},unsubscribed")
    left = [(b, "unsubscribed", "import"), (c, "unsubscribed", "import")]
    assert told(server) == [(a, "subscribed", "import"), *left]

    ids = list(bot.subscribers.values_list("pk", flat=True))
    for job in Import.objects.order_by("pk"):
        with transaction.atomic():
            import_undo.undo(job.pk, ids, ids, consent.Cause.now(Route.ADMIN))
    assert told(server) == [(b, "subscribed", "admin"), (c, "subscribed", "admin")]


def test_an_import_costs_a_row_and_its_calls_come_last(bot, webhook, server):
    with CaptureQueriesContext(connection) as queries:
        load(bot, many(130))
    assert len([q for q in queries if "webhook_id" in q["sql"]]) == 1
    assert attempts.claim(webhook, 1, [], clock.now()) == []  # this makes up the first hundred
    first, second, *_others, last = bot.subscribers.filter(chat_id__gt=9).order_by("pk")
    person_erasure.erase(first, OPERATOR)
    person_erasure.erase(last, OPERATOR)
    hear(bot, second.chat_id, "/stop")
    assert actions.waiting(webhook) == 132  # with the news of two erasures

    caller.work(stay_seconds=0)

    earliest = webhook.calls.exclude(subscriber=None).order_by("tried_at", "is_bulk").first()
    assert earliest.event == "subscriber.unsubscribed"
    everyone = set(bot.subscribers.filter(chat_id__gt=9).values_list("chat_id", flat=True))
    erased = [body["chat_id"] for body in bodies(server) if body["status"] == "erased"]
    others = [body["chat_id"] for body in bodies(server) if body["status"] != "erased"]
    assert sorted(erased) == [first.chat_id, last.chat_id]
    assert len(others) == 129 and set(others) == everyone
    # The late news of their import must not make the receiver take them for subscribed.
    assert {b["status"] for b in bodies(server) if b["chat_id"] == second.chat_id} == {
        "unsubscribed"
    }
    assert not ConsentBatch.objects.exists()


@pytest.mark.any_database
def test_the_rest_of_an_import_waits_while_the_address_fails(bot, webhook, server):
    load(bot, many(110))
    server.status = 503
    assert len(told(server)) == 100 and actions.waiting(webhook) == 110

    server.status = 200
    actions.retry(webhook, webhook.calls.all(), OPERATOR)
    assert len(told(server)) == 110 and actions.waiting(webhook) == 0


@pytest.mark.postgresql_only
def test_a_change_that_commits_late_is_not_missed(bot, webhook, server):
    def overtake():
        hear(bot, 3, "/stop")
        found = told(server)
        connection.close()
        return found

    ids = list(bot.subscribers.exclude(chat_id=3).values_list("pk", flat=True))
    with transaction.atomic(), ThreadPoolExecutor() as pool:
        consent.unsubscribe_many(ids, consent.Cause.now(Route.ADMIN))
        assert pool.submit(overtake).result() == [(3, "unsubscribed", "bot")]
    assert told(server) == [(1, "unsubscribed", "admin"), (2, "unsubscribed", "admin")]
