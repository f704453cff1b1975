"""The drills that are quick enough for every change. They assert counts, and never times."""

import pytest

from tests.drills.judge import hurry, promise, under_way, unknown
from tests.drills.workers import FAULTY, kill_busy_children

pytestmark = pytest.mark.race


@pytest.mark.parametrize("fault", ["kill the worker", "kill a child", "deploy"])
def test_the_promise_holds(db, install, fault):
    worker = install.worker()
    bot, run = under_way(400)

    if fault == "kill a child":
        kill_busy_children(worker, install)
    else:
        worker.stop() if fault == "deploy" else worker.kill()
        install.worker()
    assert bot.telegram.count() < 400
    hurry(bot)

    finding = promise(bot, run)
    assert finding.holds, finding.text
    assert unknown(run) <= (0 if fault == "deploy" else 31)  # a second's worth may be in flight


@pytest.mark.any_database
@pytest.mark.slow
def test_the_judge_catches_an_engine_that_sends_again(db, install):
    worker = install.worker(app=FAULTY, FAULT="forgetful")
    bot, run = under_way(60, latency=0.5)
    kill_busy_children(worker, install)

    finding = promise(bot, run)

    assert not finding.holds and not finding.text.startswith("0 duplicates")
