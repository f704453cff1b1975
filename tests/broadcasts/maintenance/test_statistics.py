import pytest
from django.db import connection

from broadcasts.maintenance import cleanup, statistics
from tests.harness.data import make_bot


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
