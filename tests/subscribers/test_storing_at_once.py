from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from subscribers import consent
from subscribers.importing import batch_store
from subscribers.importing.batch import Batch, Record
from subscribers.models import Route
from tests.harness.data import add_people, make_bot

pytestmark = pytest.mark.race

IDS = range(1000, 3000)
NAMES = [f"n{n}" for n in range(400)]


def store(bot, chat_ids, names):
    batch = Batch({chat_id: Record(0, set(), {"last_name": "New"}) for chat_id in chat_ids})
    batch.records[chat_ids[0]].tags = names
    batch.records[chat_ids[0]].attributes = dict.fromkeys(names, "x")
    return batch_store.store(bot, batch, [], consent.Cause.now(Route.API))


@pytest.mark.parametrize(
    ("present", "first", "second", "names"),
    [
        pytest.param([], IDS, IDS[::-1], [], id="new people"),
        pytest.param(IDS[::2], IDS, IDS[::-1], [], id="some known"),
        pytest.param([], IDS[:1], IDS[1:2], NAMES, id="new names"),
    ],
)
@pytest.mark.postgresql_only
def test_opposite_orders_act_as_calls_made_in_turn(db, present, first, second, names):
    bot, together = make_bot(), Barrier(2)
    add_people(bot, present)
    meeting = "_attribute" if names else "_subscriber"

    def call(chat_ids, names):
        has_met = connection.vendor == "sqlite"  # which lets in one at a time

        def meet(execute, sql, *rest):
            # Both have read before either writes, unless one is already waiting for the other.
            nonlocal has_met
            if not has_met and meeting in sql and (names or present or sql.startswith("INSERT")):
                has_met = True
                together.wait(30)
            return execute(sql, *rest)

        try:
            with connection.execute_wrapper(meet):
                return store(bot, chat_ids, names)
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        counts = sum(pool.map(call, [first, second], [names, names[::-1]]), Counter())

    everyone = len({*first, *second})
    assert counts["new"] == everyone - len(present)
    assert counts.total() == len(first) + len(second)
    assert bot.subscribers.filter(last_name="New").count() == everyone
    assert bot.tags.count() == bot.attributes.count() == len(names)


def test_people_are_numbered_in_the_order_given(db):
    bot = make_bot()

    store(bot, [30, 10, 20], [])

    assert [person.chat_id for person in bot.subscribers.order_by("pk")] == [30, 10, 20]
