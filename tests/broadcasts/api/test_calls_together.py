"""Calls that share a transaction are answered as if each had come alone."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import connection
from django.test import Client

from broadcasts.composing import links
from broadcasts.maintenance import person_erasure
from broadcasts.models import AuditEntry, Click, ConsentBatch, Webhook, WebhookCall
from broadcasts.runtime import group_commit
from broadcasts.team.actors import OPERATOR
from tests.harness.api import caller
from tests.harness.data import fresh, make_bot, send
from tests.harness.direct import published
from tests.harness.processes import wait_for


@pytest.fixture
def together(monkeypatch):
    """Makes the first call alone, and all the others in this order while that one is stored."""
    store, is_storing, may_go_on = group_commit._results, threading.Event(), threading.Event()

    def held_up(*arguments):
        is_storing.set()
        may_go_on.wait()
        return store(*arguments)

    def make(call):
        try:
            return call()
        finally:
            connection.close()

    def waiting():
        return sum(len(batch.items) for batch in list(group_commit._open.values()))

    def run(first, *others):
        with monkeypatch.context() as patch, ThreadPoolExecutor(1 + len(others)) as threads:
            patch.setattr(group_commit, "_results", held_up)
            try:
                made = [threads.submit(make, first)]
                wait_for(is_storing.is_set, every=0.002)
                for call in others:
                    made.append(threads.submit(make, call))
                    wait_for(lambda: waiting() == len(made) - 1, every=0.002)
            finally:
                may_go_on.set()
        is_storing.clear(), may_go_on.clear()
        return [each.result() for each in made]

    return run


def statuses(responses):
    return [response.status_code for response in responses]


@pytest.mark.any_database
def test_those_that_come_meanwhile_form_one_batch(together):
    def store(items):
        batches.append(items)
        return [-item for item in items]

    batches = []
    assert together(*(partial(group_commit.run, "g", n, store) for n in (1, 2, 3))) == [-1, -2, -3]
    assert batches == [[1], [2, 3]] and not group_commit._last


@pytest.mark.any_database
def test_a_batch_waits_for_as_many_calls_as_were_just_answered(together, monkeypatch):
    def store(items):
        batches.append(items)
        return items

    def call(*items):
        return lambda: [group_commit.run("g", item, store) for item in items]

    batches = []
    monkeypatch.setattr(group_commit, "_answered", group_commit._Answered())
    monkeypatch.setattr(group_commit, "_GATHERING_SECONDS", 10)
    together(call(1, 4), call(2), call(3))
    assert batches == [[1], [2, 3, 4]]


def test_upserts(bot, together):
    Webhook.objects.create(bot=bot, url="http://127.0.0.1:9/", topics=["consent"])
    person_erasure.erase(bot.subscribers.get(chat_id=3), OPERATOR)
    WebhookCall.objects.all().delete()
    call = caller(bot)

    def put(chat_id, **body):
        return partial(call, f"PUT ~/subscribers/{chat_id}", body)

    answers = together(
        put(1, external_id="taken"),
        put(10, tags=["b", "a"]),
        put(11, note="Calls on Mondays"),
        put(10, first_name="Ada"),
        put(3, first_name="Erased"),
    )
    assert statuses(answers) == [200, 201, 201, 200, 409]
    people = [answer.json() for answer in answers[1:4]]
    assert [(each["tags"], each["note"], each["first_name"]) for each in people] == [
        (["a", "b"], "", ""),
        ([], "Calls on Mondays", ""),
        (["a", "b"], "", "Ada"),
    ]
    edits = AuditEntry.objects.filter(action="edit").order_by("pk")
    assert [entry.detail for entry in edits] == ["External id", "First name"]
    assert (WebhookCall.objects.count(), ConsentBatch.objects.count()) == (2, 0)

    answers = together(put(1), put(20), put(21, external_id="taken"), put(22))
    assert statuses(answers) == [200, 201, 409, 201]
    assert [each.chat_id for each in bot.subscribers.filter(chat_id__gte=20).order_by("pk")] == [
        20,
        22,
    ]


def test_events_and_messages(bot, together):
    call, receipt = caller(bot), published(bot)

    def event(chat_id, key):
        return partial(call, "POST ~/events", {"chat_id": chat_id, "name": "purchase"}, key)

    def message(key, by=call, **data):
        return partial(
            by, f"POST /campaigns/{receipt.pk}/messages", {"chat_id": 1, "data": data}, key
        )

    answers = together(event(1, "a"), event(2, "b"), event(9, "c"), event(2, "b"), event(3, "b"))
    assert statuses(answers) == [201, 201, 404, 200, 409]
    assert answers[1].json() == answers[3].json()

    answers = together(*(message(key, order=1) for key in "abb"), message("c"))
    assert statuses(answers) == [201, 201, 200, 422]
    outsiders = [message("x", by, order=1) for by in (caller(bot, ["read"]), caller(make_bot()))]
    answers = together(message("d", order=1), message("e", order=1), *outsiders)
    assert statuses(answers) == [201, 201, 403, 404]
    assert receipt.runs.get().deliveries.count() == 4


def test_clicks_are_stored_before_they_are_redirected(bot, together):
    link = send(bot).links.create(address="https://example.org/")
    first, second, erased = bot.subscribers.order_by("pk")
    paths = [f"/go/{links.sign('click', link.pk, p.pk)}/" for p in (first, second, second, erased)]
    person_erasure.erase(erased, OPERATOR)

    answers = together(*(partial(Client().get, path) for path in [*paths, paths[0]]))

    assert statuses(answers) == [302] * 5
    mine, theirs = Click.objects.order_by("pk")
    assert [(c.subscriber, c.count) for c in (mine, theirs)] == [(first, 2), (second, 2)]
    assert mine.first_at < theirs.first_at == fresh(second).clicked_at == second.active_at
