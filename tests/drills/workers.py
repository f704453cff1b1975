import random
import signal
import time
from contextlib import suppress

import psutil
from django.db import connection

from broadcasts.models import Run
from tests.drills.judge import at_most, hurry, promise, seconds_until_sending, under_way, unknown
from tests.harness.data import fresh, make_bot, send, settled
from tests.harness.processes import wait_for
from tests.harness.table import Finding

FAULTY = "tests.drills.faulty_app"


def kill_busy_children(worker, install):
    """Those that are talking to the simulator, or else all."""
    children, busy = worker.family()[1:], []
    for child in children:
        with suppress(psutil.Error):
            ports = [link.raddr.port for link in child.net_connections() if link.raddr]
            busy += [child] * (install.simulator_port in ports)
    for child in busy or children:
        with suppress(psutil.NoSuchProcess):
            child.kill()


def _worker_as_under_up(install):
    if install.backend == "sqlite":
        return install.spawn("worker", "config.small_worker")
    return install.worker()


def kills(install, times=20):
    seeded, worker = random.Random(7), _worker_as_under_up(install)
    install.beat()
    bot = make_bot(20_000, limit=30, rate=30, latency=0.05)
    run, pauses, losses, while_planning = send(bot), [], [], 0
    for _ in range(times):
        cursor, before = fresh(run).plan_cursor, unknown(run)
        if run.planned or while_planning == 4:
            wait_for(lambda: fresh(run).planned)
            time.sleep(seeded.uniform(0.3, 2))
        else:
            wait_for(lambda cursor=cursor: fresh(run).plan_cursor > cursor, every=0.01)
        killed_at, is_planning = time.monotonic(), not fresh(run).planned
        while_planning += is_planning
        if is_planning or seeded.random() < 0.5:
            worker.kill()
            worker = _worker_as_under_up(install)
        else:
            kill_busy_children(worker, install)
        pauses.append(seconds_until_sending(bot, killed_at))
        losses.append(unknown(run) - before)
    hurry(bot)
    yield promise(bot, run)
    yield Finding(f"{times} kills, {while_planning} while planning", while_planning > 0)
    yield at_most("longest pause", max(pauses), 15, " s")
    yield at_most("most unknown from one kill", max(losses), 10)


def sigterm(install):
    worker, exits = _worker_as_under_up(install), []
    bot, run = under_way(900)
    for stop in (lambda w: w.popen.terminate(), lambda w: w.signal_all(signal.SIGTERM)) * 2:
        began = time.monotonic()
        stop(worker)
        worker.popen.wait(60)
        exits.append(time.monotonic() - began)
        worker = _worker_as_under_up(install)
        seconds_until_sending(bot, began)
    hurry(bot)
    yield promise(bot, run)
    yield at_most("unknown", unknown(run), 0)
    yield at_most("slowest exit", max(exits), 10, " s")


def freeze(install):
    frozen = install.worker()
    bot, run = under_way(2400)

    def caught_holding_the_pace():
        frozen.signal_all(signal.SIGSTOP)
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM broadcasts_pace FOR UPDATE SKIP LOCKED")
            if not cursor.fetchone():
                return True
        frozen.signal_all(signal.SIGCONT)

    wait_for(caught_holding_the_pace, every=0.013)
    began = time.monotonic()
    install.worker()
    pause = seconds_until_sending(bot, began)
    time.sleep(60 - pause)
    frozen.signal_all(signal.SIGCONT)
    yield promise(bot, run)
    yield at_most("until another took over", pause, 15, " s")


def poison(install):
    install.worker(app=FAULTY, FAULT="poison")
    bot, run = under_way(600)
    victim = make_bot(100)
    poisonous = settled(send(victim, "Poison"), 120)
    yield Finding(
        f"paused because of: {poisonous.pause_reason}", poisonous.pause_reason == "crashes"
    )
    yield promise(victim, poisonous, "paused")
    yield promise(bot, run)


def twice(install):
    install.worker(app=FAULTY, FAULT="twice")
    install.beat(app=FAULTY, FAULT="twice")
    bot, run = under_way(2500)
    time.sleep(20)  # past a hand-over
    throttled = bot.telegram.counts()["429"]
    hurry(bot)
    yield promise(bot, run)
    yield at_most(
        "unknown, 429s and further runs", unknown(run) + throttled + Run.objects.count() - 1, 0
    )


def solo(install):
    worker = install.worker("--pool=solo")
    bot, run = under_way(2500)
    worker.kill()
    install.worker("--pool=solo")
    seconds_until_sending(bot, 0)
    hurry(bot)
    yield promise(bot, run)
    yield at_most("unknown after a kill", unknown(run), 10)
