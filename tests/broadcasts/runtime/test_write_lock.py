import sqlite3
import threading
from contextlib import closing

import pytest
from django.db import OperationalError, connection, transaction

from broadcasts.runtime import write_lock
from subscribers.models import Bot
from tests.harness.data import fresh

pytestmark = [
    pytest.mark.any_database,
    pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL queues for its locks"),
]


@pytest.fixture
def other_writer(bot):
    path = connection.settings_dict["NAME"]
    with closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield other


def _busy_timeout():
    with connection.cursor() as cursor:
        return cursor.execute("PRAGMA busy_timeout").fetchone()


def test_a_sender_waits_for_another_writer(bot, other_writer):
    before = _busy_timeout()
    threading.Timer(0.3, other_writer.commit).start()

    with write_lock.first_in_line(), transaction.atomic():
        Bot.objects.update(rate=7)

    assert (fresh(bot).rate, _busy_timeout()) == (7, before)


def test_it_gives_up_as_any_writer_does(other_writer, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.1)
        with pytest.raises(OperationalError, match="locked"), write_lock.first_in_line():
            Bot.objects.update(rate=7)
    connection.close()  # so that the next test has the usual patience
