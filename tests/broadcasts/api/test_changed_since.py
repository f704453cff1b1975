import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from broadcasts.runtime.admin_urls import address
from broadcasts.sending import supergroups
from subscribers import bulk, consent, tagging
from subscribers.models import BulkChange, Reachability, Route
from tests.harness.api import caller
from tests.harness.data import add_people


class Copy:
    """What a shop keeps, by asking only for changes."""

    def __init__(self, bot):
        self.call, self.since, self.people = caller(bot), "1970-01-01T00:00:00Z", {}

    def catch_up(self):
        query = f"GET ~/subscribers?limit=2&changed_since={self.since}"
        page = self.call(query).json()
        self.since, items = page["next_since"], page["items"]
        while page["next"]:
            page = self.call(f"{query}&after={page['next']}").json()
            assert page["next_since"] is None
            items += page["items"]
        self.people |= {item["chat_id"]: item for item in items}
        return [item["chat_id"] for item in items]

    def is_current(self):
        listed = self.call("GET ~/subscribers").json()["items"]
        return all(self.people[item["chat_id"]] == item for item in listed)


def test_every_change_is_listed_and_nobody_else(bot, admin):
    add_people(bot, [-5], chat_type="group")
    copy, cause = Copy(bot), consent.Cause.now(Route.BOT)
    call, person = copy.call, lambda chat_id: bot.subscribers.get(chat_id=chat_id)
    tag = bot.tags.create(name="vip")
    assert copy.catch_up() == [1, 2, 3, -5]

    def store(**fields):
        rows = [{"chat_id": 1, **fields}, {"chat_id": 2}]
        return lambda: call("POST ~/subscribers", {"subscribers": rows})

    def in_bulk(action, *chat_ids):
        selection = {"ids": [person(chat_id).pk for chat_id in chat_ids]}
        job = BulkChange(bot=bot, action=action, tag=tag, selection=selection, state="working")
        return lambda: (job.save(), bulk.work_on(job.pk, lambda: False))

    def retag(**change):
        return lambda: call("POST ~/subscribers/2/tags", change)

    profile = {"first_name": "New", "chat_type": "private"}
    steps = [
        (store(first_name="Ann"), [1]),
        (store(first_name="Ann"), []),
        (store(attributes={"plan": "pro"}), [1]),
        (store(tags=["vip"]), [1]),
        (store(tags=["vip"], attributes={"plan": "pro"}), []),
        (store(tags=["other"], last_name="Lee"), [1]),
        (lambda: call("PUT ~/subscribers/9", {"tags": ["vip"]}), [9]),
        (retag(add=["vip"]), [2]),
        (retag(add=["vip"], remove=["other"]), []),
        (retag(remove=["vip"]), [2]),
        (in_bulk("tag", 1, 3), [3]),
        (lambda: call(f"PATCH /tags/{tag.pk}", {"name": "Gold"}), [1, 3, 9]),
        (lambda: admin.post(address(tag), {"name": "Gold"}), []),
        (lambda: admin.post(address(tag), {"name": "Silver"}), [1, 3, 9]),
        (in_bulk("untag", 2, 3), [3]),
        (lambda: consent.choose_topic(person(2), tag, True, cause), [2]),
        (lambda: consent.choose_language(person(3), "de", cause), [3]),
        (lambda: consent.set_reachability(person(3), Reachability.BLOCKED, cause), [3]),
        (lambda: call("POST ~/subscribers/3/unsubscribe"), [3]),
        (in_bulk("unsubscribe", 1, 3), [1]),
        (lambda: admin.post(address(person(3)), profile), [3]),
        (lambda: supergroups.migrate(bot, -5, -1005), [-1005]),
        (lambda: admin.post(address(tag, "delete")), [1, 2, 9]),
    ]

    for number, (step, expected) in enumerate(steps):
        step()
        assert (copy.catch_up(), copy.is_current()) == (expected, True), number


@pytest.mark.parametrize("what", ["profile", "tag"])
def test_a_change_that_is_committed_late_is_not_missed(bot, what, monkeypatch):
    copy, tag, person = Copy(bot), bot.tags.create(name="vip"), bot.subscribers.get(chat_id=2)
    copy.catch_up()
    is_written, may_commit = threading.Event(), threading.Event()

    def slow_transaction():
        with transaction.atomic():
            if what == "tag":
                tagging.change(add=[(person.pk, tag.pk)])
            else:
                bot.subscribers.filter(pk=person.pk).update(first_name="Late")
            is_written.set()
            assert may_commit.wait(30)
        connection.close()

    def release_at_the_lock(execute, sql, *rest):
        """On SQLite the reader waits for the writer, who would otherwise wait for the reader."""
        if sql.startswith("BEGIN"):
            may_commit.set()
        return execute(sql, *rest)

    monkeypatch.setattr("broadcasts.api.rate_limit.count_call", lambda key, now: None)
    with ThreadPoolExecutor(1) as other:
        writer = other.submit(slow_transaction)
        assert is_written.wait(30)
        with connection.execute_wrapper(release_at_the_lock):
            seen = copy.catch_up()
        may_commit.set()
        writer.result()

    assert 2 in seen + copy.catch_up() and copy.is_current()
