import re
import signal
import subprocess
import tarfile
import time
from datetime import timedelta
from zoneinfo import ZoneInfo

from django.db import connection
from redis import Redis

from broadcasts.campaigns import runs
from broadcasts.models import AuditEntry, Run, Schedule
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.drills.judge import at_most, promise, under_way, unknown
from tests.harness import fuzzing
from tests.harness.data import make_bot, make_campaign
from tests.harness.processes import wait_for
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


def restore_from(install, backup):
    with tarfile.open(backup) as archive:
        archive.extract("telecast.pgdump", install.home, filter="data")
    load = [install.database.tool("pg_restore"), "--clean", "-d", install.database.url]
    subprocess.run([*load, install.home / "telecast.pgdump"], check=True)
    install.command("migrate").check_returncode()  # as `up` and Compose begin


def restore(install):
    worker = install.worker()
    bot, run = under_way(900)
    install.command("backup", install.home / "backup.tar.gz").check_returncode()
    bot.telegram.wait_for(bot.telegram.count() + 30)
    worker.kill()

    restore_from(install, install.home / "backup.tar.gz")
    before = bot.telegram.count()
    install.worker()
    time.sleep(10)

    yield promise(bot, run, "paused")
    runs.resume(run, OPERATOR)
    yield promise(bot, run)
    yield Finding("nothing went out after the restore", bot.telegram.count() == before)


def due_without_broker(install):
    install.worker()
    install.beat()
    bot = make_bot(60)
    due = clock.now() + timedelta(seconds=8)
    schedule = Schedule(campaign=make_campaign(bot))
    schedules.save(schedule, Rule(ZoneInfo("UTC"), at=due), OPERATOR)
    install.broker.stop()
    time.sleep(15)
    install.broker.start()
    began = time.monotonic()
    run = wait_for(Run.objects.first, 90)
    yield at_most("started after the broker's return", time.monotonic() - began, 30, " s")
    yield promise(bot, run)
    yield at_most("runs", Run.objects.count(), 1)


def generated_requests(install):
    install.web()
    result = fuzzing.generated_requests(install, make_bot(3), "--max-examples=40")
    count = re.search(r"\d+ generated", result.stdout)
    yield Finding(f"{count[0]} requests", bool(AuditEntry.objects.filter(route="api")))
    yield Finding(
        "no server error" * (not result.returncode) or result.stdout, not result.returncode
    )
