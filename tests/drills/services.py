import signal
import subprocess
import tarfile
import time

from django.db import connection
from redis import Redis

from broadcasts import runs
from broadcasts.actors import OPERATOR
from tests.drills.judge import at_most, promise, under_way, unknown
from tests.harness.data import make_bot, make_campaign
from tests.harness.staff import Staff
from tests.harness.table import Finding


def redis(install):
    server = install.broker
    faults = {
        "stopped": (server.stop, server.start),
        "frozen": (
            lambda: server.process.signal_all(signal.SIGSTOP),
            lambda: server.process.signal_all(signal.SIGCONT),
        ),
        "flushed": (Redis.from_url(server.url).flushall, Redis.from_url(server.url).flushall),
    }
    install.worker()
    install.beat()
    install.web()
    for name, (cause, mend) in faults.items():
        first, second = under_way(750), make_bot(30)
        press_send = Staff(install).confirmation(make_campaign(second))
        cause()
        # Past a hand-over, so that no task is left to notice the run, and Send must publish.
        time.sleep(20 if name != "flushed" else 0)
        began = time.monotonic()
        started_meanwhile = press_send()
        yield at_most(f"{name}: Send answered in", time.monotonic() - began, 5, " s")
        mend()
        yield promise(*first)
        yield promise(second, started_meanwhile)


def postgres(install):
    install.worker()
    install.beat()
    bot, run = under_way(450)
    install.database.stop()
    time.sleep(8)  # longer than a lease
    install.database.start()
    connection.close()
    yield promise(bot, run)
    yield at_most("answers forgotten", unknown(run), 0)


def beat(install):
    install.worker()
    beats = [install.beat(), install.beat()]
    bot, run = under_way(1100)
    time.sleep(18)
    for process in beats:
        process.kill()
    yield promise(bot, run)
    yield at_most("unknown and 429s", unknown(run) + bot.telegram.counts()["429"], 0)


def restore(install):
    worker = install.worker()
    bot, run = under_way(900)
    install.command("backup", install.home / "backup.tar.gz").check_returncode()
    bot.telegram.wait_for(bot.telegram.count() + 30)
    worker.kill()

    with tarfile.open(install.home / "backup.tar.gz") as archive:
        archive.extract("telecast.pgdump", install.home, filter="data")
    load = [install.database.tool("pg_restore"), "--clean", "-d", install.database.url]
    subprocess.run([*load, install.home / "telecast.pgdump"], check=True)
    install.command("restored").check_returncode()
    before = bot.telegram.count()
    install.worker()
    time.sleep(10)

    yield promise(bot, run, "paused")
    runs.resume(run, OPERATOR)
    yield promise(bot, run)
    yield Finding("nothing went out after the restore", bot.telegram.count() == before)
