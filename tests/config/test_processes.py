"""How Telecast's processes start and end."""

import signal
import subprocess
import sys

import pytest

from tests.drills.judge import hurry, promise, under_way, unknown
from tests.harness.data import make_bot, send, settled
from tests.harness.processes import ROOT, outliving, wait_for
from tests.harness.telegram import direct

pytestmark = [pytest.mark.any_database, pytest.mark.slow]

AS_ON_MACOS = """
import multiprocessing, os, billiard

def refuse():
    raise SystemError("A fork is unsafe here")

billiard.set_start_method("spawn")
multiprocessing.set_start_method("spawn")
os.fork = refuse
"""


@pytest.fixture
def without_forks(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(AS_ON_MACOS)
    return {"PYTHONPATH": str(tmp_path)}


def test_a_sender_that_loses_its_parent_finishes_its_requests(db, install):
    worker = install.worker()
    bot, run = under_way(300, latency=0.5)
    children = worker.family()[1:]

    worker.stop(signal.SIGKILL)

    wait_for(lambda: not run.deliveries.filter(state="sending").exists(), 15)
    assert run.deliveries.filter(state="sent").count() == bot.telegram.count() < 300
    assert not outliving(children, 45)


def test_up_polls_while_its_output_goes_to_a_file(db, install):
    install.up()
    bot = make_bot(updates="poll")

    assert "subscribed" in bot.telegram.ask(7, text="/start")["text"]
    assert "Traceback" not in (install.home / "logs/beat-and-poll.log").read_text()


def test_up_works_without_forking(db, install, without_forks):
    def fast_workers():
        return up.members_named("fast@")

    up = install.up(**without_forks)
    assert "Password:" in up.log.read_text()
    bot = make_bot(3, updates="poll")
    assert settled(send(bot), 120).sent == 3

    (first,) = fast_workers()
    first.kill()
    wait_for(lambda: fast_workers() not in ([], [first]))
    assert "subscribed" in bot.telegram.ask(7, text="/start")["text"]

    bot, run = under_way(300)
    family = up.family()
    up.stop(signal.SIGKILL)
    assert not outliving(family, 45)
    assert bot.telegram.count() < 300
    install.worker()
    hurry(bot)
    assert promise(bot, run).holds and unknown(run) == 0


def test_the_demo_works_without_forking(db, install, without_forks):
    demo = install.up("demo", **without_forks)
    assert "Password:" in demo.log.read_text()
    assert direct.open(f"{install.url}/admin/login/").status == 200
    family = demo.family()

    assert demo.stop(signal.SIGINT) == 0
    assert not outliving(family, 10)


def test_an_sqlite_that_is_too_old_is_refused_by_its_version(install):
    old = "import sqlite3; sqlite3.sqlite_version_info = (3, 34, 1); import config.settings"

    result = subprocess.run(
        [sys.executable, "-c", old], cwd=ROOT, env=install.environment(), capture_output=True
    )

    assert result.returncode == 1
    assert b"SQLite 3.35" in result.stderr and b"3.34.1" in result.stderr


def test_a_worker_starts_without_importing_the_api(install):
    code = """
import sys
from config.celery import app
app.loader.import_default_modules()
print(*sys.modules)
"""
    command = [sys.executable, "-c", code]

    imported = subprocess.check_output(command, cwd=ROOT, env=install.environment(), text=True)

    assert "broadcasts.features.automations.tasks" in imported.split()
    assert "broadcasts.api" not in imported.split()
