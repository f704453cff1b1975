from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from django.db import connection, transaction
from django.db.models import F

from broadcasts.maintenance import person_erasure, sweep
from broadcasts.models import Delivery, Run
from broadcasts.sending import delivery_claims, pace, planning, progress, senders
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.data import fresh, make_bot, send, settled, totals
from tests.harness.processes import wait_for

pytestmark = pytest.mark.usefixtures("db")
ROWS_READ = (
    "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables "
    "WHERE relname = 'broadcasts_delivery'"
)


def planned(bot):
    planning.complete(run := fresh(send(bot)))
    return fresh(run)


@pytest.mark.skipif(connection.vendor != "postgresql", reason="It is about PostgreSQL's planner")
@pytest.mark.postgresql_only
def test_a_run_newer_than_the_statistics_is_not_read_whole():
    bot, cursor = make_bot(people=20_000), connection.cursor()
    bot.subscribers.filter(chat_id__gt=15_000).update(active_at=clock.now())
    planned(bot)
    Delivery.objects.update(state="sent")
    Run.objects.update(state="finished", ended_at=clock.now())
    cursor.execute("VACUUM (FULL, ANALYZE) broadcasts_delivery")
    run = planned(bot)

    with transaction.atomic():
        before = cursor.execute(ROWS_READ).fetchone()[0]
        sweep.sweep()
        due = {run: run.next_due for run in senders.runs_due(clock.now())}
        claimed = delivery_claims.Claim(
            pace.lock(bot.pk), due, uuid4(), clock.Running(), 0, 0.1
        ).take()
        counted = progress.totals(run)
        read = cursor.execute(ROWS_READ).fetchone()[0] - before

    assert len(claimed) == 1
    assert counted == [("pending", "", 19_999), ("sending", "", 1)]
    assert read < 100


@pytest.mark.usefixtures("worker")
def test_live_totals_equal_a_count_of_the_ledger():
    bot = make_bot(people=60)
    # By request and not by chat, because a message that misses its slot goes after later ones.
    bot.telegram.configure(
        faults=[
            {"after": 1, "status": 403, "description": "Forbidden: bot was blocked by the user"},
            {"after": 1, "status": 502},
            {"after": 5, "status": 400, "description": "FLOODSKIP_NOT_ALLOWED"},
        ]
    )

    run = settled(send(bot))

    assert run.state == "paused"
    assert {row[0] for row in progress.totals(run)} == {"sent", "failed", "unknown", "pending"}
    assert progress.totals(run) == progress.count_ledger(run)


def test_the_first_chunk_is_planned_at_once_however_high_the_ids_begin(bot):
    bot.subscribers.update(id=F("id") + 10_000_000)

    assert totals(send(bot)) == {"pending": 3}


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")
@pytest.mark.postgresql_only
def test_an_erasure_waits_for_the_chunk_that_is_being_planned(bot):
    run, leaver = send(bot), bot.subscribers.get(chat_id=1)
    run.deliveries.filter(chat_id=1).delete()
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted"

    with ThreadPoolExecutor() as pool, transaction.atomic():
        run.deliveries.create(subscriber=leaver, chat_id=1, due_at=clock.now())
        connection.check_constraints()
        erasure = pool.submit(lambda: (person_erasure.erase(leaver, OPERATOR), connection.close()))
        wait_for(lambda: connection.cursor().execute(waiting).fetchone())

    erasure.result()
    assert set(run.deliveries.values_list("chat_id", flat=True)) == {None, 2, 3}
