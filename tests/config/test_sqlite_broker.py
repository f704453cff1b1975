import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from queue import Empty

import pytest
from kombu import Connection

from config.celery import EMBEDDED
from tests.harness.at_once import at_once
from tests.harness.processes import ROOT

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


def _remove_all(file):
    for path in file.parent.glob(f"{file.name}*"):
        path.unlink()


@pytest.mark.parametrize(
    "lose", [_remove_all, Path.unlink, lambda file: file.write_text("damaged " * 1000)]
)
def test_processes_find_each_other_again_after_the_file_is_lost(file, lose):
    channel = _channel(file)
    channel._put("fast", "lost")

    lose(file)

    other = (
        "import kombu.transport, sys;"
        "kombu.transport.TRANSPORT_ALIASES['sqla'] = 'config.sqlite_broker:Transport';"
        "kombu.Connection(sys.argv[1]).channel()._put('fast', 'later')"
    )
    subprocess.run([sys.executable, "-c", other, f"sqla+sqlite:///{file}"], cwd=ROOT, check=True)
    assert _all_in(channel, "fast") == ["later"]


def test_the_database_cannot_be_the_brokers_file_too(install):
    address = f"sqla+sqlite:///{install.home}/telecast.sqlite3"

    assert "a file of its own" in install.command("doctor", CELERY_BROKER_URL=address).stderr
