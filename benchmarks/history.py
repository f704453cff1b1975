"""A million subscribers with five million deliveries behind them, written by SQL."""

import os
from contextlib import contextmanager

from django.db import connection
from django.db.models import F

from benchmarks.measuring import TEXT, bench_bot
from broadcasts.features.overview import counting
from broadcasts.maintenance import statistics
from broadcasts.models import Run
from broadcasts.sending import lifecycle
from subscribers import name_index
from tests.harness.data import fresh, send

PEOPLE = int(os.environ.get("PEOPLE", 1_000_000))  # fewer, to try a case quickly
RUNS = 5


def sql(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return cursor.fetchone()[0] if cursor.description else cursor.rowcount


def days_ago(days):
    """SQL for that time. `days` is SQL too."""
    if connection.vendor == "sqlite":
        return f"datetime(julianday('now') - ({days}))"
    return f"(now() - interval '1 day' * ({days}))"


@contextmanager
def writing_in_bulk(most):
    """Foreign keys go unchecked, and the table `numbers` counts its column `n` up to `most`."""
    is_sqlite = connection.vendor == "sqlite"
    if is_sqlite:
        for setting in ("foreign_keys = OFF", "synchronous = OFF", "journal_mode = OFF"):
            sql(f"PRAGMA {setting}")
        sql("PRAGMA cache_size = -500000")
    else:
        sql("SET session_replication_role = replica")
        sql("SET work_mem = '200MB'")
        sql(f"DROP INDEX IF EXISTS {name_index.NAME}")  # which is quicker to build afterwards
    sql("CREATE TEMPORARY TABLE numbers (n integer PRIMARY KEY)")
    sql(
        "INSERT INTO numbers WITH RECURSIVE counted (n) AS "
        f"(SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {most}) SELECT n FROM counted"
    )
    yield
    connection.close()  # and with it those settings
    if is_sqlite:
        statistics.refresh()
    else:
        sql("VACUUM ANALYZE")
        sql("CHECKPOINT")


def large_bot(runs=RUNS):
    bot = bench_bot(0, 1000)
    sql("SET session_replication_role = replica")  # skips checking millions of foreign keys
    sql(f"DROP INDEX {name_index.NAME}")  # which is quicker to build afterwards
    sql(
        "INSERT INTO subscribers_subscriber (bot_id, chat_id, chat_type, first_name, last_name, "
        "username, language, time_zone, source, attributes, subscribed, reachability, joined_at, "
        "joined_by) SELECT %s, n, 'private', (ARRAY['Ada', 'Chen', 'Farah', 'Émile'])[1 + n %% 4], "
        "CASE n %% 3 WHEN 0 THEN '' ELSE 'Sample' || n %% 5000 END, 'user_' || n || 'x', 'en', '', "
        "'', '{\"points\": \"12\"}', true, 'reachable', now(), 'import' "
        "FROM generate_series(1, %s) n",
        bot.pk,
        PEOPLE,
    )
    for _ in range(runs):
        _add_finished_run(bot)
    sql("SET session_replication_role = DEFAULT")
    name_index.install()
    sql("ANALYZE")
    counting.catch_up()  # or a worker would count them all while the case is measured
    sql("VACUUM ANALYZE")
    sql("CHECKPOINT")
    return bot


def mark_sent(run, how_many):
    """Leaves the dead index entries that sending them would, with no vacuum in between."""
    marked = sql(
        "UPDATE broadcasts_delivery SET state = 'sent', at = now(), attempts = 1, "
        "message_ids = '[1]' WHERE id IN (SELECT id FROM broadcasts_delivery "
        "WHERE run_id = %s AND state = 'pending' ORDER BY due_at, id LIMIT %s)",
        run.pk,
        how_many,
    )
    Run.objects.filter(pk=run.pk).update(sent=F("sent") + marked)


def _add_finished_run(bot):
    run = fresh(send(bot, TEXT))
    mark_sent(run, PEOPLE)
    sql(
        "INSERT INTO broadcasts_delivery "
        "(run_id, subscriber_id, chat_id, due_at, state, at, attempts, message_ids) "
        "SELECT %s, id, chat_id, now(), 'sent', now(), 1, '[1]' FROM subscribers_subscriber "
        "ON CONFLICT DO NOTHING",
        run.pk,
    )
    Run.objects.filter(pk=run.pk).update(planned=True, recipients=PEOPLE, sent=PEOPLE)
    lifecycle.end_if_done(fresh(run))
