import pytest
from django.db import connection

from broadcasts.maintenance import cleanup, statistics
from tests.harness import lists
from tests.harness.data import add_people, make_bot


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL keeps its own")
def test_the_clean_up_measures_only_large_tables(db, monkeypatch):
    monkeypatch.setattr(statistics, "_FEWEST_ROWS", 1000)
    make_bot(people=1001)

    cleanup.clean_up(lambda: False)

    with connection.cursor() as cursor:
        measured = cursor.execute("SELECT DISTINCT tbl FROM sqlite_stat1").fetchall()
        cursor.execute("DELETE FROM sqlite_stat1")  # which later tests would go by
    connection.close()
    assert measured == [("subscribers_subscriber",)]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="It is about PostgreSQL's planner")
@pytest.mark.postgresql_only
@pytest.mark.parametrize("is_imported", [True, False])
def test_people_of_a_new_bot_are_found_without_reading_them_all(db, is_imported):
    make_bot(people=1000)
    connection.cursor().execute("ANALYZE subscribers_subscriber")
    bot = make_bot()
    if is_imported:
        lists.load(bot, "\n".join(["chat_id", *map(str, range(5_000_000_001, 5_000_002_101))]))
    else:
        add_people(bot, range(1, 2101))
        cleanup.clean_up(lambda: False)

    assert "one_per_chat" in bot.subscribers.filter(chat_id__in=range(1, 9)).explain()
