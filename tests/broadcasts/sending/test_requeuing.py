import pytest

from broadcasts.campaigns import amendments, runs
from broadcasts.maintenance import restored_backups
from broadcasts.models import Requeue
from broadcasts.sending import lifecycle, planning
from broadcasts.team.actors import OPERATOR
from subscribers import batches, clock
from tests.harness.by_hand import drained
from tests.harness.data import fresh, make_bot, send, totals


@pytest.fixture
def ended_as(db, monkeypatch):
    """A run of three and a half batches."""
    monkeypatch.setattr(batches, "size", lambda: 10)

    def ended(state):
        planning.complete(run := fresh(send(make_bot(people=35))))
        run.deliveries.update(state=state, reason="refused", at=clock.now())
        lifecycle.end_if_done(fresh(run))
        return fresh(run)

    return ended


@pytest.mark.parametrize("state", ["failed", "unknown"])
def test_the_request_puts_back_one_batch_and_a_task_the_rest(ended_as, state):
    run, seen_at = ended_as(state), clock.now()

    def ask():
        if state == "failed":
            return runs.retry(run, OPERATOR)
        return runs.resend_unknown(run, OPERATOR, seen_at)

    assert (ask(), ask()) == (35, 0)

    assert totals(run) == {"pending": 10, state: 25}
    assert totals(drained(run)) == {"sent": 35}
    assert set(run.deliveries.values_list("attempts", flat=True)) == {1}


@pytest.mark.parametrize(("stop", "failed"), [("recall", 35), ("restore", 25)])
def test_the_rest_is_not_put_back_after(ended_as, stop, failed):
    run = ended_as("failed")
    runs.retry(run, OPERATOR)

    if stop == "recall":
        amendments.recall(run, "key", OPERATOR)
    else:
        restored_backups.make_safe()
    planning.work_on(run.pk, seconds=60)

    assert (totals(run)["failed"], Requeue.objects.count()) == (failed, 0)
