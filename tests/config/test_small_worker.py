"""The worker of `up` with the SQLite broker."""

import signal

import psutil
import pytest
from celery import current_app

from tests.drills.judge import hurry, promise, under_way, unknown
from tests.harness.data import send, settled
from tests.harness.processes import outliving, wait_for

pytestmark = [pytest.mark.any_database, pytest.mark.slow]

WITH_A_TASK_THAT_WAITS = """
import os, pathlib, runpy, time
from config.celery import app

@app.task(name="wait")
def wait(folder, name):
    pathlib.Path(folder, f"{name}.{os.getpid()}.began").touch()
    while not pathlib.Path(folder, "go").exists():
        time.sleep(0.05)

runpy.run_module("config.small_worker", run_name="__main__")
"""


@pytest.fixture
def small_worker(db, install, tmp_path):
    if install.backend != "sqlite":
        pytest.skip("It is for the SQLite broker.")
    (tmp_path / "waiting.py").write_text(WITH_A_TASK_THAT_WAITS)
    return install.spawn("worker", "waiting", may_fork=False, PYTHONPATH=str(tmp_path))


def test_each_queue_has_its_own_processes_while_it_has_work(small_worker, tmp_path):
    def publish(queue, times=1, name="", **options):
        for number in range(times):
            arguments = [str(tmp_path), f"{name or queue}{number}"]
            current_app.send_task("wait", arguments, queue=queue, ignore_result=True, **options)

    def begun(name):
        return [int(path.name.split(".")[1]) for path in tmp_path.glob(f"{name}*.began")]

    publish("slow", 20)
    publish("send", 5)
    publish("fast", 2)
    wait_for(lambda: [len(begun(queue)) for queue in ("slow", "send", "fast")] == [1, 3, 2], 60)
    slow, fast = (psutil.Process(begun(queue)[0]) for queue in ("slow", "fast"))
    assert slow.nice() == 19 > fast.nice()

    publish("fast", name="limited", time_limit=1)
    wait_for(lambda: "Hard time limit" in small_worker.log.read_text(), 30)
    assert not outliving([p for p in small_worker.family() if p.pid in begun("limited")], 10)

    (tmp_path / "go").touch()
    wait_for(lambda: (len(begun("slow")), len(begun("send"))) == (20, 5), 30)
    wait_for(lambda: len(small_worker.family()) == 2, 40)  # the parent, and one for the sweep


def test_it_stops_in_mid_run_with_nothing_unknown(small_worker, install):
    bot, run = under_way(300)
    family = small_worker.family()

    assert small_worker.stop(signal.SIGTERM) == 0

    assert not outliving(family, 5) and bot.telegram.count() < 300
    install.worker()
    hurry(bot)
    assert promise(bot, run).holds and unknown(run) == 0


@pytest.mark.parametrize("is_small", [True, False])
def test_work_goes_on_after_idle_processes_were_killed(bot, install, request, is_small):
    """One of them holds the lock on the pool's pipe while it waits."""
    worker = request.getfixturevalue("small_worker") if is_small else install.worker()
    settled(send(bot))

    for child in worker.family()[1:]:
        child.kill()

    assert settled(send(bot), 30).sent == 3
