import sqlite3
from contextlib import closing
from queue import Empty

import pytest
from kombu import Connection

from config.celery import EMBEDDED
from tests.harness.at_once import at_once

pytestmark = [
    pytest.mark.any_database,
    pytest.mark.skipif(not EMBEDDED, reason="Another broker is in use"),
]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "broker.sqlite3"


def _channel(file):
    return Connection(f"sqla+sqlite:///{file}?timeout=30").channel()


def _all_in(channel, queue):
    taken = []
    while True:
        try:
            taken.append(channel._get(queue))
        except Empty:
            return taken


def test_each_queue_gives_its_own_messages_in_order(file):
    channel = _channel(file)
    for queue, text in [("send", "é"), ("slow", "other"), ("send", "李"), ("fast", "gone")]:
        channel._put(queue, {"body": text})

    assert (channel._size("send"), channel._purge("fast"), channel._size("unknown")) == (2, 1, 0)
    assert _all_in(channel, "send") == [{"body": "é"}, {"body": "李"}]
    assert _all_in(channel, "slow") == [{"body": "other"}]
    with closing(sqlite3.connect(file)) as stored:
        assert stored.execute("SELECT count(*) FROM kombu_message").fetchone() == (0,)


def test_each_message_goes_to_one_of_several_takers(db, file):
    for number in range(300):
        _channel(file)._put("send", number)

    taken = at_once(*[lambda: _all_in(_channel(file), "send")] * 4)

    assert sorted(number for some in taken for number in some) == list(range(300))
